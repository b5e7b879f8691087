/*
 * What the files of `tracelight record` share. Its options are first gathered in one structure, and
 * then turned into the channels and rules of a session, like one that `tracelight session` builds.
 */
#pragma once

#include "cli/record/record_ui.h"
#include "record/recorder/command/foreground.h"

/** The option by which a client has `record` on a host write into a spool of some size. */
#define INTO_SPOOL "into-spool"

struct remote_options {
	string_vector hosts;
	const string_vector *words; /* the options to pass on */
	uint64_t spool_size;
	bool stays_on_host;
};

struct record_options {
	struct session_config *session;
	struct channel buffers; /* the sizes and contexts that every channel starts with */
	string_vector tracepoints, kernel_events, syscalls, instruments;
	const char *filter;
	size_t span_count;
	bool wants_default; /* nothing was named, or -i default was */
	bool wants_all, wants_functions, wants_list;
	bool wants_blocking, wants_flight_recorder, wants_ui;
	const char *directory, *user, *project;
	bool is_linked; /* the project gets a link to the trace */
	struct remote_options remote;
	struct serving serving;
	struct foreground_run run;
};

extern const struct option_row record_option_rows[];
void record_options_fini(struct record_options *options);

/** Add the channels and rules. Where they need a preloaded library, this also sets LD_PRELOAD. */
struct error *record_add_channels(struct record_options *options);

/** The channel of this name, which is added if it is not there yet. */
struct channel *record_channel(struct record_options *options, enum domain_kind domain,
			       const char *name);

/** The same for tracepoints that wait for room even without --blocking. */
struct channel *record_waiting_channel(struct record_options *options, const char *name);

/** Add a copy of `model` for each pattern, as rules that the user did not name. */
void record_imply_rules(struct record_options *options, enum domain_kind domain,
			const char *const *patterns, struct rule model);

/** Load and check what -i names, and add their channels and rules. */
struct error *record_add_instruments(struct record_options *options);

/** Say how to read the trace: with the report of each instrument that was named, if any. */
void record_suggest_next(const struct record_options *options);

/** Print how much was recorded into `place`, and how much was lost. */
void record_tell_totals(const char *place, struct drain_totals totals);

/* record_remote.c */

struct error *record_check_hosts(const struct record_options *options);
struct error *record_on_hosts(const struct record_options *options, int *status);

/** On a host, write the totals beside the trace. The client prints them once it has the trace. */
void record_leave_totals(const char *path, struct drain_totals totals);
