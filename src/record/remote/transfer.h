/*
 * Bringing a trace here: from a spool as it is recorded, or from a folder on the host. Until it is
 * whole, DIR/.tracelight/source says where it comes from, and the sizes of its files say how far it
 * has come. So any process can take it up at any time, even two at once, and no byte comes twice.
 */
#pragma once

#include "base/arena.h"
#include "record/remote/link.h"
#include "trace/clock_file.h"

struct transfer;

/**
 * Start one in a new or empty folder. `source` has either `spool` or `path`, and may have `job`,
 * if the spool's job is to be followed too, or `is_destination`, if its session will be told this
 * folder. The link must outlive the transfer.
 */
struct error *transfer_begin(struct link *link, const char *folder, json_object *source,
			     struct transfer **out);

/** The same members, and `host`. NULL if the folder awaits nothing. The caller frees it. */
json_object *transfer_source(const char *folder);

struct error *transfer_resume(struct link *link, const char *folder, struct transfer **out);

/**
 * Have a spool delivered to another folder than before: the old one in a new place, or else a new
 * one, which gets all that the host still holds.
 */
struct error *transfer_redirect(struct link *link, const char *spool, const char *folder,
				struct transfer **out);

/** Stop waiting for the rest. What has come becomes an ordinary trace, with a warning. */
struct error *transfer_abandon(const char *folder);

/** Add `root` if it awaits anything, and so the folder of each host in a recording of several. */
void transfer_list_awaiting(struct arena *arena, const char *root, string_vector *folders);

/** The same, but it fails if there is none. */
struct error *transfer_find_awaiting(struct arena *arena, const char *root, string_vector *folders);

/** One that is not over can be resumed. */
void transfer_close(struct transfer *transfer);
DEFINE_AUTO(transfer_close, struct transfer *)

/** A descriptor of the folder, which the transfer keeps. */
int transfer_folder(const struct transfer *transfer);

/** Remove the folder, if nothing has come. */
void transfer_discard(struct transfer *transfer);

struct transfer_state {
	const char *folder; /* absolute */
	const char *label;  /* the same, as it was named */
	json_object *source;
	bool is_leader;	     /* it tells readers that the trace is live; only one transfer does */
	bool is_behind;	     /* the host has more already */
	bool is_whole;	     /* all is here, and no more can come */
	bool is_moving;	     /* the last step made progress */
	bool was_cut_short;  /* the host's recorder had not finished */
	json_object *totals; /* once whole, if `record` left any */
	knot_vector knots;
};

const struct transfer_state *transfer_state(const struct transfer *transfer);

/** Bring one batch. */
struct error *transfer_step(struct transfer *transfer);

/** Once it is whole: make it an ordinary trace, and drop the spool. */
struct error *transfer_finish(struct transfer *transfer);

/** Step until nothing waits at the host, and finish if it is then whole. */
struct error *transfer_catch_up(struct transfer *transfer);
