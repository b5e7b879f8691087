/*
 * A viewer is a writer of the file format of another timeline program: Perfetto or Chrome. This is
 * the interface that they share, in the terms that both formats use: threads, slices (spans of
 * time), instants, counters and context switches. viewer_export.h drives one from a trace.
 */
#pragma once

#include "analysis/model/model.h"
#include "base/format/sink.h"

/** A thread as the exported file shows it. Its ids stay as they were at its first use. */
struct viewer_thread {
	uint64_t serial;
	int32_t pid, tid;
};

struct viewer_argument {
	const char *name;
	const struct ctf_field *field;
	const struct ctf_value *values;
};

/** A slice, or an instant at begin_ns. */
struct viewer_item {
	const struct viewer_thread *thread;
	const char *category, *name;
	int64_t begin_ns, end_ns;
	enum span_pairing pairing;
	uint32_t depth; /* among spans of its pairing */
	bool is_call;
	bool may_cross_spans; /* an instrument's record, or a call whose true end is missing */

	const struct viewer_argument *arguments;
	size_t argument_count;
	const char *file, *outcome; /* arguments too; either may be NULL */
};

#define FILE_ARGUMENT "fd_file"
#define OUTCOME_ARGUMENT "span_outcome"

struct viewer_counter {
	const struct viewer_thread *thread; /* it is shown in that one's process */
	const char *name;
	int64_t time_ns;
	double value; /* finite */
};

/** A thread as the scheduler names it. The id 0 is none that the export shows. */
struct viewer_task {
	int32_t tid, priority;
	char name[THREAD_NAME_BYTES];
};

/** On each CPU, `prev` is always the `next` of the switch before. */
struct viewer_switch {
	uint32_t cpu;
	int64_t time_ns, prev_since_ns;
	struct viewer_task prev, next;
	int64_t prev_state; /* the kernel's bits: 0 if it is still runnable */
};

struct viewer_wake {
	uint32_t cpu;
	int64_t time_ns;
	int32_t waker_tid;
	struct viewer_task woken;
};

/** The first member of each format's writer. Items come in the order in which they end. */
struct viewer {
	/* No time is earlier than `start_ns`. */
	void (*start)(struct viewer *viewer, int64_t start_ns);
	/*
	 * Called before a thread's first item, and after its last with its final names, which may
	 * be empty.
	 */
	void (*thread)(struct viewer *viewer, const struct viewer_thread *thread, const char *name,
		       const char *process_name, bool is_last);
	void (*slice)(struct viewer *viewer, const struct viewer_item *slice);
	void (*instant)(struct viewer *viewer, const struct viewer_item *instant);
	void (*counter)(struct viewer *viewer, const struct viewer_counter *counter);
	void (*context_switch)(struct viewer *viewer, const struct viewer_switch *change);
	void (*wake)(struct viewer *viewer, const struct viewer_wake *wake); /* NULL for instants */
	void (*finish)(struct viewer *viewer);				     /* may be NULL */
	void (*free)(struct viewer *viewer);
};

NEVER_NULL struct viewer *perfetto_new(struct sink *sink);
NEVER_NULL struct viewer *chrome_new(struct sink *sink);

/*
 * Each host's ids are moved up by its own multiple of HOST_ID_STEP, so that hosts do not clash. The
 * other two are ids that no real process has, for rows of our own.
 */
enum {
	HOST_ID_STEP = 10000000,
	NO_THREAD_ID = HOST_ID_STEP - 1,
	CPUS_ID = HOST_ID_STEP - 2,
};
