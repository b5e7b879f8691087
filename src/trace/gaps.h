/*
 * What the traces being read could not see, from their coverage. Every view asks here, and shows
 * the sentences that it is given, so that all of them say the same.
 */
#pragma once

#include "ctf/read/reader.h"
#include "trace/coverage.h"

/* The coverage of one folder that was read: a recording, a chunk, or another tracer's trace. */
struct recording_coverage {
	const char *path;   /* as the user knows it, which may be inside a pack */
	const char *folder; /* as the reader has it */
	bool is_stated;	    /* false for other tracers, and for Tracelight before it kept one */
	const char *damage; /* file, place and cause; NULL if it was read whole */
	struct coverage coverage; /* with its times as the reader gives those of events */
};

/* An instrument whose events of one name are spans. */
struct span_source {
	const char *instrument, *span;
};

struct trace_coverage {
	/* In the order of ctf_reader_recording(), and then other tracers' traces. */
	VECTOR(struct recording_coverage) recordings;
	struct arena *arena;			 /* also holds the text of the gaps */
	VECTOR(struct span_source) span_sources; /* empty until coverage_read_span_sources() */
	bool has_span_sources;
};

/** As it stands now. It does not need the reader afterwards. */
NEVER_NULL struct trace_coverage *trace_coverage_read(const struct ctf_reader *reader);
void trace_coverage_free(struct trace_coverage *all);
DEFINE_AUTO(trace_coverage_free, struct trace_coverage *)

/** Read the definitions of the instruments that were on, unless that has been done. */
void coverage_read_span_sources(struct trace_coverage *all);

/** The instrument that was on and makes the spans of this name, or NULL. `all` may be NULL. */
const char *coverage_span_instrument(struct trace_coverage *all, const char *span);

/** When a period of the coverage ends; INT64_MAX for one that the recorder did not close. */
int64_t coverage_period_end_ns(const struct coverage *coverage,
			       const struct coverage_period *period);

/** Whether every event of this name was recorded in the period, with no filter. */
bool coverage_period_has_all(const struct coverage_period *period, const char *source,
			     const char *name);

/* What a view is about. */
enum topic {
	TOPIC_EVENTS, /* whatever was recorded */
	TOPIC_CPU,
	TOPIC_SPANS,
	TOPIC_SYSCALLS,
	TOPIC_SCHED,
	TOPIC_IO,
	TOPIC_HEAP,
	TOPIC_LOCKS,
	TOPIC_SLEEPS,
	TOPIC_COUNT,
};

struct topic_words {
	const char *noun;	    /* in the plural: "system calls" */
	const char *record_options; /* that capture it */
};

const struct topic_words *topic_words(enum topic topic);

struct coverage_question {
	enum topic topic;
	const char *name; /* of one system call or tracepoint; NULL for all */
	const char
		*instrument; /* the one source that is asked about; NULL for all of the topic's */
	int64_t begin_ns, end_ns;
	const int32_t *pids; /* with none, every process */
	size_t pid_count;
};

#define WHOLE_TRACE_QUESTION(about)   \
	(&(struct coverage_question){ \
		.topic = (about), .begin_ns = INT64_MIN, .end_ns = INT64_MAX })

enum coverage_gap_kind {
	/* These two matter only where nothing was found: what is there was evidently recorded. */
	COVERAGE_UNSTATED = 1 << 0, /* the trace does not say what was on */
	COVERAGE_ABSENT = 1 << 1,   /* it was never on */

	COVERAGE_PARTIAL = 1 << 2,    /* some processes or some of the time are left out */
	COVERAGE_SOME_NAMES = 1 << 3, /* only some system calls were on */
	COVERAGE_FILTERED = 1 << 4,
	COVERAGE_CAUTION = 1 << 5, /* a known bias, or a pause that the user made */
};

/* The kinds that qualify an answer which is not empty. */
#define COVERAGE_QUALIFIES \
	(COVERAGE_PARTIAL | COVERAGE_SOME_NAMES | COVERAGE_FILTERED | COVERAGE_CAUTION)

/**
 * Add a clause for each gap of these kinds, unless `texts` has it already. Returns the kinds that
 * were found. `all` may be NULL, and then has no gaps; `texts` may be NULL too.
 */
unsigned coverage_find_gaps(struct trace_coverage *all, const struct coverage_question *question,
			    unsigned kinds, string_vector *texts);

/** For a recorder, which has no reader: a clause for each reason why processes were missed. */
void coverage_describe_misses(const struct coverage *coverage, struct arena *arena,
			      string_vector *texts);

/** As in "read, write and 3 more". */
const char *coverage_list_names(struct arena *arena, const string_vector *names);
