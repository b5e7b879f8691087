/*
 * A report is an observer that sums the facts in a scope, and gives the sums as tables (cells.h).
 * Each kind is one file, which defines a `struct report_kind`, and one row of the list below. The
 * command, the server, the page, `diff` and `check` all work from those.
 */
#pragma once

#include "analysis/reports/batches.h"
#include "analysis/reports/cells.h"

/*
 * Each row has a name, and its lines in the help of `report` and of `diff`. The page opens on the
 * first that a trace has data for.
 */
#define FOR_EACH_REPORT(X)                                                                         \
	X(cpu, "The functions with the most CPU time, their own and with what they call",          \
	  "A row for each function; FIGURE is self or total")                                      \
	X(heap, "Memory at the peak and left at the end, by the stack that allocated it",          \
	  "For each function; allocated, count, peak or leaked")                                   \
	X(locks, "Waits for each lock, with who waited and who held it",                           \
	  "For each lock waited for; total or count")                                              \
	X(spans, "Count and times of each span: X_begin to X_end, X_entry to X_exit, functions",   \
	  "For each span; p50 or any percentile, total, count, mean or max")                       \
	X(syscalls, "Count, errors and times of each system call, and the slowest with arguments", \
	  "For each system call; count, total, mean, max or any percentile")                       \
	X(io, "Reads, writes and syncs: their bytes and times by file and by stack",               \
	  "For each file; time, calls, reads, writes, syncs, read_bytes or written_bytes")         \
	X(sched, "Each thread's time and microstates; wake-up latency; who woke whom",             \
	  "For the threads of each name; running, cpu_wait, blocked or runs")

/** The options that go with some reports only. */
enum report_option {
	REPORT_TAKES_SPAN_NAMES = 1 << 0,
	REPORT_TAKES_GROWTH = 1 << 1,
	REPORT_TAKES_FLEET = 1 << 2,
};

/** What it points to must outlive the report. Only the scope is needed. */
struct report_options {
	const struct report_scope *scope;
	string_vector span_names; /* if any, only these */
	bool has_span_rules, wants_growth;
	struct batcher *batcher; /* for a comparison */
};

enum unit {
	UNIT_COUNT,
	UNIT_NS,
	UNIT_BYTES,
};

extern const char *const unit_names[];

/** A figure is a sum unless it is a mean or a percentile. */
enum figure_trait {
	FIGURE_MEAN = 1 << 0,
	FIGURE_PERCENTILE = 1 << 1,
	FIGURE_OVERLAPS = 1 << 2,  /* the rows cannot be added up */
	FIGURE_ESTIMATED = 1 << 3, /* one run only estimates it */
	FIGURE_VARIES = 1 << 4,	   /* between runs as a time does, though it is none */
	FIGURE_MAY_FALL = 1 << 5,  /* a missing event can make it too high */

	/* The least noise that a sum has, whatever its batches show. */
	FIGURE_BY_CHANCE = 1 << 6, /* its parts come as in a Poisson process */
	FIGURE_OF_DURATIONS =
		1 << 7, /* the program decides how many parts it has, but not their size */
	FIGURE_OF_CPU_TIME = 1 << 8, /* as if it had been sampled, however it was cut into parts */
};

/** A number in each row of a report, which `diff` and `check` can compare. */
struct figure {
	const char *name, *title;
	enum unit unit;
	unsigned traits;
	unsigned series; /* what the batches hold; figures of one series share a report */
	double percent;	 /* of a percentile */
};

/** A part of one row's figure. Those with the same name are added up. */
struct amount {
	const char *name; /* the same in every run */
	uint64_t value;
	uint64_t parts; /* how many durations that is the sum of */
	struct batch_sums *batches;
	uint64_t unseen_ns; /* time that may belong to it, though the trace does not show that */

	/* Only for spans and calls. */
	const struct distribution *durations;
	const struct subsample *subsample;
	uint64_t unfinished, ids_reused, longest_unfinished_ns;
};

typedef VECTOR(struct amount) amount_vector;

struct report_comparison {
	const struct figure *figures; /* the usual one first; the last has no name */
	const char *row_title, *row_noun;
	const char *with_unseen; /* how a figure is introduced that includes `unseen_ns` */
	fact_set facts;		 /* that it needs, if the report's will not all do */
	bool has_paths;		 /* its rows' names have slashes */
	bool yields_to_spans;	 /* with a span's figure, a rule that has its name is of a span */

	/* The names may be put in the arena. */
	void (*list_amounts)(const void *sums, const struct figure *figure, struct arena *arena,
			     amount_vector *out);
};

/** `sums` is the report's own structure, of `size` bytes, which starts zeroed. */
struct report_kind {
	const char *name, *title;
	enum topic topic;	    /* which gaps in the coverage bear on it */
	fact_set facts;		    /* a trace has data for it if it has any of these */
	const char *instruments[2]; /* `record` suggests it after one of these */
	const char *advice; /* may be NULL: what else to try on a trace with no data for it */
	unsigned options;

	size_t size;
	struct model_observer (*start)(void *sums, const struct report_options *options);
	struct error *(*finish)(void *sums);
	void (*fini)(void *sums);

	/* NULL if having no rows is a finding too. */
	bool (*is_empty)(const void *sums);
	/* May be NULL, or return NULL. `figure` is NULL for the whole report. */
	const char *(*warning)(const void *sums, const struct figure *figure);
	cells_fn *fill;
	void (*print)(struct sink *sink, void *sums);
	struct report_comparison comparison;
};

#define DECLARE_REPORT(name, help, diff_help) extern const struct report_kind name##_kind;
FOR_EACH_REPORT(DECLARE_REPORT)

/** In the order of the list, and then NULL. */
extern const struct report_kind *const report_kinds[];

#define foreach_report_kind(kind) \
	for (const struct report_kind *const *kind = report_kinds; *kind; kind++)

/** `name` may be NULL. Fails with ERROR_USAGE. */
struct error *report_kind_find(const char *name, const struct report_kind **out);

/** As in "syscalls and cpu": the names of the reports that take all these options. */
const char *report_kind_names(struct arena *arena, unsigned options);

/** Whether traces have data for a report, or for comparing it, at any time. */
bool report_has_data(const struct report_kind *kind, const struct model_totals *totals,
		     bool is_compared);

/** Give its observer the facts, and call its kind's `finish`. It must not outlive the facts. */
struct report {
	const struct report_kind *kind;
	struct model_observer observer;
	void *sums;
};

struct report report_start(const struct report_kind *kind, const struct report_options *options);
void report_fini(struct report *report);

/** Something to tell beside an answer. */
struct note {
	const char *message;
	const char *footnote; /* or NULL: the same, to stand under a table, so that saved text keeps
				 it */
	bool is_paragraph;    /* a blank line comes before the footnote */
};

typedef VECTOR(struct note) note_vector;

/** A note for each of a trace's gaps. `label` may be NULL. */
void notes_add_gaps(note_vector *notes, struct arena *arena, const char *label,
		    const string_vector *gaps);

/**
 * Why a finished report is empty, and what it could not see; but not the traces' own warnings. A
 * fleet's report has traces that were never opened. Returns whether it has anything to show.
 */
bool report_list_notes(const struct report *report, const struct report_scope *scope,
		       struct trace_set *traces, struct arena *arena, note_vector *notes);

/** Why the traces gave nothing for a report. `joint` goes before a command that is suggested. */
const char *report_why_empty(const struct report_kind *kind, const struct report_scope *scope,
			     struct trace_set *traces, bool has_data, const char *joint,
			     struct arena *arena);
