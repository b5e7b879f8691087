/*
 * The traces of a command that reads them. It prints their warnings, shows a progress bar and gives
 * the exit status. A command either asks them for facts, or makes one pass over their events.
 */
#pragma once

#include "analysis/facts/pass.h"
#include "base/format/sink.h"
#include "base/os/files.h"
#include "cli/command.h"
#include "cli/read/progress_bar.h"
#include "print/time_text.h"
#include "trace/gaps.h"
#include "trace/time_range.h"

struct reading {
	/* The caller may set any of these before opening. */
	struct sink *out; /* flushed before each warning, so that the two keep their order */
	const struct time_style *loss_style; /* if set, each loss is told as babeltrace2 tells it */
	enum ctf_want (*meet_class)(void *context, const struct ctf_event_class *class);
	void (*notify)(void *context, const struct ctf_notice *notice);
	void *context;
	const char *label; /* put before each warning, where several readings go on */
	bool has_no_bar;

	/* The rest start zeroed. */
	struct trace_set traces;
	struct pass *pass;	   /* NULL if only facts are read */
	struct ctf_reader *reader; /* the pass's */
	struct model *model;	   /* likewise; NULL unless added */
	span_rule_vector rules;
	struct arena *arena;
	struct progress_bar bar;
};

#define READING_EXIT_STATUS \
	"0 on success; 3 if a part could not be read; 1 if nothing could; 2 for wrong usage."

#define SPAN_RULE "NAME=BEGIN..END[/FIELD]"
#define SPAN_RULE_HELP "Make spans from two events: nested by thread, or matched by FIELD"
#define TIME_HELP "TIME is [YYYY-MM-DD ]hh:mm[:ss[.nnnnnnnnn]], or seconds"

/** Takes --span into a `struct reading`. */
option_fn take_span_rule;

/** Parse a rule of --span, for the model to use. */
struct error *reading_add_rule(struct reading *reading, const char *spec);

/** Before opening. The model gets the reader's classes and notices; the caller gives it events. */
void reading_add_model(struct reading *reading);

/** Begin the pass. The callbacks in `options` are ignored. */
struct error *reading_open(struct reading *reading, const struct ctf_reader_options *options);

/** In place of that, prepare `traces` for facts_read(). */
struct error *reading_open_facts(struct reading *reading, const struct ctf_reader_options *options);
void reading_fini(struct reading *reading);

/** Before the first event. A point that is not set gives the earliest or latest time of all. */
struct error *reading_resolve_range(struct reading *reading, const struct time_point *begin,
				    const struct time_point *end, bool is_utc, int64_t *begin_ns,
				    int64_t *end_ns);

/** Ask once the events are read, since a live recording adds to it. NULL if no trace is open. */
struct trace_coverage *reading_coverage(struct reading *reading);

/** For a view of every event: warn of the processes that a source missed. */
void reading_tell_misses(struct reading *reading);

/** Open a file to write. A pack is refused, and so is one inside a trace, where it could pass for a
 * stream. */
struct error *reading_open_output(const char *path, struct draft **out);

/** Take the progress bar away, and give the exit status. */
int reading_finish(struct reading *reading);
