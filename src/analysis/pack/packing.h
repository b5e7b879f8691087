/*
 * The state that the files of this folder share while a pack is made.
 *
 * Packing reads the trace up to twice. The first pass (dependencies.c) finds the stacks, symbols
 * and state that the range depends on. If the trace must be cut, the second (cut.c) copies the
 * range's events into new streams. The "members", which are the files that go in the archive, are
 * then listed (members.c) and written (tarball.h).
 */
#pragma once

#include "analysis/facts/pass.h"
#include "analysis/pack/pack.h"
#include "base/id_map.h"

/** What an event class is to a pack. */
struct packed_class {
	enum {
		PLAIN_EVENT,
		STACK_DEFINITION, /* kept from any time, if the range refers to it */
		FRAME_DEFINITION,
		NAME_DEFINITION, /* kept from any time */
		LASTING_STATE,	 /* kept if it is before the range */
	} role;
	const struct ctf_field *id, *frame; /* of a definition */
	const struct ctf_field *function, *return_addresses[2];
	VECTOR(const struct ctf_field *) stacks;
};

struct packing {
	const struct pack_options *options;
	struct pack_summary *summary;
	struct arena *arena;
	const char *root;    /* the trace's folder */
	const char *base;    /* the same or one above, which becomes the pack's top folder */
	const char *staging; /* for the files that are made */
	int64_t begin_ns, end_ns;
	int64_t state_ns; /* the range's beginning, or else the trace's */
	bool is_cut;

	struct trace_set traces;
	struct pass *pass;
	struct ctf_reader *reader; /* the pass's, and so is the model */
	struct model *model;
	VECTOR(struct packed_class) classes; /* by index */
	struct id_map stacks, frames;	     /* the ids in use */
	struct map source_files;	     /* that those frames and the symbols name */
	struct text warnings;		     /* for the pack's readers */
	struct map member_paths;	     /* by name */
	struct cut *cut;		     /* while events are being copied */
};

static inline bool is_in_range(const struct packing *packing, int64_t time_ns)
{
	return time_ns >= packing->begin_ns && time_ns <= packing->end_ns;
}

/** The next event; NULL at the end, or once the user has interrupted. */
static inline const struct ctf_event *packing_next(struct packing *packing)
{
	return *packing->options->is_cancelled ? NULL : ctf_reader_next(packing->reader);
}

/* members.c */
void members_add(struct packing *packing, const char *name, const char *path);
/** The name in the pack of a path at or below the base. It ends in a slash unless it is empty. */
const char *folder_in_pack(const struct packing *packing, const char *path);
/** The same for the folder that holds a trace's side files. */
const char *home_in_pack(const struct packing *packing, const struct ctf_trace *trace);
/** The files of traces, and side files, at any depth below `folder`, which stands for `base`. */
struct error *members_gather(struct packing *packing, const char *base, const char *folder,
			     bool with_streams);
struct error *members_add_source_files(struct packing *packing);
struct error *members_add_rules(struct packing *packing);
struct error *members_add_warnings(struct packing *packing);
void members_list(const struct packing *packing, tarball_member_vector *members);

/* dependencies.c: the first pass */
enum ctf_want dependencies_meet_class(void *context, const struct ctf_event_class *class);
struct error *dependencies_find(struct packing *packing);

/* cut.c: the second pass */
struct error *cut_streams(struct packing *packing);
void cut_take_loss(struct packing *packing, const struct ctf_notice *loss);
