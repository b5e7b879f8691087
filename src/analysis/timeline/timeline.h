/*
 * A timeline is a trace arranged for drawing. It is a list of lanes, such as one thread's system
 * calls or one CPU's threads. A lane has one or more rows, and a row keeps its items (slices, marks
 * or values) in a track (tracks/track.h), which can summarize them at any zoom.
 *
 * A loader thread reads the trace once and fills the tracks, following the trace if it is still
 * being recorded. A finished timeline is cached, and opens again without reading the trace. Times
 * are in nanoseconds from the first event. Members commented as "texts" are numbers in `dict`.
 *
 * Hold the lock, with HOLD_TIMELINE(), to read anything here unless its comment says otherwise.
 */
#pragma once

#include "analysis/facts/trace_set.h"
#include "analysis/timeline/dict.h"
#include "analysis/timeline/tracks/track.h"
#include "base/id_map.h"
#include "base/lock.h"
#include "ctf/read/reader.h"

enum {
	TIMELINE_LANE_LIMIT = 100000,
	TIMELINE_ROW_LIMIT = 128, /* in a lane */
	TIMELINE_WARNING_LIMIT = 100,
	ACTIVITY_CELLS = 256,
};

enum timeline_state {
	TIMELINE_WAITING, /* for its first event */
	TIMELINE_READING,
	TIMELINE_LIVE,
	TIMELINE_READY,
	TIMELINE_FAILED,
};

/* In the order in which the lanes of one thread are shown. */
enum lane_kind {
	LANE_STATES,
	LANE_SPANS,
	LANE_FUNCTIONS,
	LANE_CALLS,
	LANE_EVENTS,
	THREAD_LANE_KINDS,
	LANE_COUNTER = THREAD_LANE_KINDS,
	LANE_ASYNC,
	LANE_CPU,
	LANE_INSTRUMENT,
	LANE_LOSS,
	LANE_KIND_COUNT,
};

/* How a lane is drawn. Items up to DISPLAY_LOSS have lengths, and from DISPLAY_BARS values. */
enum display {
	DISPLAY_STATES,
	DISPLAY_SLICES,
	DISPLAY_LOSS,
	DISPLAY_MARKS,
	DISPLAY_STACKS,
	DISPLAY_BARS,
	DISPLAY_PLOT,
};

/** The vertical axis of a row of values. */
struct scale {
	uint32_t name, color; /* texts */
	double low, high;
	double top; /* a fixed maximum, or 0 to fit the values */
};

struct row {
	struct track track;
	uint64_t open_in_round; /* see row_open_item() */
	struct item open_item;
	struct scale scale;
	double latest; /* in a stacked plot, its last value before stacking */
};

struct lane_description {
	uint32_t kind, display;
	uint32_t host;		    /* a text, unique to the host; 0 if the lane is of all hosts */
	uint32_t thread;	    /* its thread, or a thread of its process; 0 for none */
	uint32_t name;		    /* a text; 0 to use the thread's name */
	uint32_t instrument, title; /* texts: the id and the name of its dtracelet */
	uint8_t is_stacked, has_stacks; /* its plots are stacked; its labels are stacks */
	uint8_t has_durations;		/* its bars have widths */
	/*
	 * Set in a profiler's lane. Each item's value is then the sample's period, negated if
	 * Java's samples replace it.
	 */
	uint8_t has_periods;
	int64_t order; /* sorts lanes of one kind: a CPU's or graph's number */
};

struct lane {
	VECTOR(struct row) rows;
	uint32_t id;
	struct lane_description info;
};

struct timeline_thread {
	int64_t process;  /* tells processes apart, across containers too */
	int32_t tid, pid; /* as shown; NO_ID if unknown */
	int32_t kernel_tid;
	uint32_t name;
	uint32_t host; /* a text, as in a lane's description */
	uint32_t is_bystander;
	uint64_t host_hash; /* of host_key() */
	int64_t until_ns;   /* from when its ids may be another thread's */
};

/** How many events there are in each cell of 2^shift ns, from time 0. */
struct activity {
	uint64_t shift;
	uint64_t counts[ACTIVITY_CELLS];
};

struct timeline_totals {
	int64_t origin_ns; /* the time of the first event */
	int64_t end_ns, read_to_ns;
	uint64_t events, discarded;
	/* Grows when the list of lanes changes, so that the page knows to fetch it again. */
	uint64_t lanes_version;
	struct model_totals facts; /* which kinds the trace has */
	struct activity activity;
};

struct timeline {
	/* These never change. */
	const char *path;
	string_vector span_rules;

	enum timeline_state state;
	struct error *failure;
	double progress;
	struct timeline_totals totals;
	string_vector warnings;

	VECTOR(struct lane *) lanes;		/* id 1 is the first */
	VECTOR(struct timeline_thread) threads; /* likewise */
	struct dict dict;
	struct id_map stacks; /* from the trace's stack ids to numbers in `dict` */
	struct store store;
	uint64_t round; /* counts calls of builder_publish(), which each replace all open items */

	pthread_mutex_t lock;
	pthread_mutex_t turnstile; /* held while waiting for `lock`, so that all get their turn */
	struct loader *loader;
};

struct timeline_input {
	const char *path;
	bool is_awaited;	  /* a recorder is about to make the folder */
	string_vector span_rules; /* as --span takes them; they must outlive the timeline */
};

struct error *timeline_open(const struct timeline_input *input, struct timeline **out);

/** Stop waiting for the trace's folder, because its recorder has ended. Needs no lock. */
void timeline_stop_waiting(struct timeline *timeline);
void timeline_close(struct timeline *timeline);
DEFINE_AUTO(timeline_close, struct timeline *)

/** False if reading failed, or if the trace has changed since it was read. Takes the lock. */
bool timeline_is_current(struct timeline *timeline);

/**
 * Options for asking about its trace, with its span rules. The facts then come from the timeline's
 * own pass while that is under way. Hold no lock while asking.
 */
struct trace_set_options timeline_traces(struct timeline *timeline);

pthread_mutex_t *timeline_lock(struct timeline *timeline);

#define HOLD_TIMELINE(timeline)                                                \
	__attribute__((cleanup(auto_unlock), unused)) pthread_mutex_t *held_ = \
		timeline_lock(timeline)

/** Fails if any write or read of the store has failed, since answers may then lack items. */
struct error *timeline_check_store(const struct timeline *timeline);

/** NULL if there is none with that id. */
const struct lane *timeline_lane(const struct timeline *timeline, uint64_t id);

/** Returns NULL if the lane belongs to no thread. */
const struct timeline_thread *lane_thread(const struct timeline *timeline, const struct lane *lane);

/** Convert a time on the trace's clock to the timeline's, clamped to what a track can hold. */
static inline int64_t timeline_offset(int64_t origin_ns, int64_t time_ns)
{
	uint64_t offset_ns = time_ns > origin_ns ? (uint64_t)time_ns - (uint64_t)origin_ns : 0;
	return (int64_t)MIN(offset_ns, (uint64_t)TRACK_TIME_LIMIT - 1);
}

typedef VECTOR(uint32_t) frame_number_vector;

/** Replace `frames` with a stack's frames, innermost first; with none if it is not defined. */
void timeline_stack_frames(const struct timeline *timeline, uint64_t id,
			   frame_number_vector *frames);

/** Whether a frame of some stack is in this source file. */
bool timeline_has_source_file(const struct timeline *timeline, const char *file);

/** The item that had begun and not ended when the timeline was last published, or NULL. */
const struct item *row_open_item(const struct timeline *timeline, const struct row *row);

/**
 * Replace `cells` with the row's items in a range whose ends are multiples of 2^shift, merged into
 * cells that wide. The cell before the range comes first if it reaches into it, or in a plot.
 */
void row_cells(struct timeline *timeline, const struct lane *lane, const struct row *row,
	       int64_t from_ns, int64_t to_ns, int shift, cell_vector *cells);

/**
 * Find the item that a click on the range means: the longest or highest that touches it. In a plot
 * with no item there, that is the last one before the range.
 */
bool row_pick(struct timeline *timeline, const struct lane *lane, const struct row *row,
	      int64_t from_ns, int64_t to_ns, struct item *item);

/** Find the item that covers a time. */
bool row_item_at(struct timeline *timeline, const struct row *row, int64_t time_ns,
		 struct item *item);
