/*
 * Reads any number of CTF 1.8 and CTF 2 traces as one sequence of events in time order.
 *
 * Memory follows the metadata and the number of streams, never the length of a trace. Once open, a
 * reader does not fail: what it cannot read it reports as damage, and steps over.
 * One thread per reader; parallel/parallel.h reads on several.
 *
 *	TRY(ctf_reader_open(&options, &reader));
 *	for (const struct ctf_event *event; (event = ctf_reader_next(reader));)
 *		total += event->values[size_field_of_class[event->class->index]->slot].u;
 */
#pragma once

#include "ctf/metadata/metadata.h"

struct ctf_reader;

/** One folder with a metadata file, or several with the same UUID (rotation chunks, snapshots). */
struct ctf_trace {
	const char *path; /* absolute; of the first folder */
	const char *name; /* as babeltrace2 has it: host name, and path below the one given */
	const struct ctf_metadata *metadata;
	const char *recording_path; /* of the recording that it lies in; or NULL */
};

/**
 * A folder of traces whose writer says more about them than CTF can. The reader's caller finds
 * these and keeps them up to date, through the options. Each chunk and snapshot is one.
 */
struct ctf_recording {
	bool is_live;	      /* its files may grow */
	uint64_t complete_ns; /* while live, all is written up to this value of the clock */
	knot_vector knots;    /* its alignment, if it was streamed */
	uint64_t stamp;	      /* changes when it is rotated or cleared */

	/* The reader sets the rest. */
	const char *path;
	const struct ctf_trace *trace; /* one of those in it; NULL if there is none yet */
	bool is_settled;	       /* an archived chunk, which is listed only once */
	bool is_aligned;
	int alignment_notices;
};

struct ctf_stream {
	const struct ctf_trace *trace;
	const struct ctf_stream_class *class;
	uint64_t id;
	const char *path; /* of its earliest file */
	uint32_t index;	  /* 0, 1, 2... across the reader's traces */
};

struct ctf_event {
	const struct ctf_event_class *class;
	const struct ctf_stream *stream;
	int64_t time_ns; /* from the clock's origin; 0 if the stream has no clock */
	uint64_t cycles;
	/*
	 * By slot, for the packet's context and the event's contexts and payload. At least 32
	 * readable bytes follow any text.
	 */
	const struct ctf_value *values;
};

enum ctf_notice_kind {
	CTF_LOST_EVENTS,  /* the tracer discarded them */
	CTF_LOST_PACKETS, /* a gap in the sequence numbers */
	CTF_DAMAGE,	  /* something could not be read */
	CTF_CAVEAT,	  /* all was read, but the user should know this */
};

struct ctf_notice {
	enum ctf_notice_kind kind;
	const struct ctf_stream *stream; /* NULL if it concerns none in particular */
	const char *message;		 /* of damage or a caveat: file, place and cause */

	/* Of a loss, which is told in time order with the events, where it begins. */
	uint64_t count; /* 0 if it is not known */
	bool has_times;
	int64_t begin_ns, end_ns;
};

struct ctf_reader_options {
	const char *const *paths; /* folders, each searched for traces at any depth */
	size_t path_count;
	int64_t clock_offset_s, clock_offset_ns; /* added to every clock */
	bool force_correlate;			 /* take all clocks to share one origin */
	bool stream_intersection; /* of each trace, only the time in which all its streams run */
	bool follow;		  /* see ctf_reader_refresh() */

	/*
	 * Any of these may be NULL. None may move the reader, and all can run during its opening.
	 */
	void (*notify)(void *context, const struct ctf_notice *notice);
	/* Asked once for each class, before its first event: the time to look its fields up. */
	enum ctf_want (*meet_class)(void *context, const struct ctf_event_class *class);
	/* Called every so many bytes, even if no event is wanted: the time to show progress. */
	void (*tick)(void *context);
	void *context;

	/* Set all or none. The first makes one in the arena, or gives NULL. */
	struct ctf_recording *(*find_recording)(const char *folder, struct arena *arena,
						struct ctf_reader *reader);
	/* Called at each scan, before the recording's files are measured. */
	void (*update_recording)(struct ctf_recording *recording, struct ctf_reader *reader);
	/* Whether no rotation or clearing has been under way since that call. */
	bool (*is_recording_steady)(const struct ctf_recording *recording);
};

/**
 * How often the system has refused any reader of this process a trace's file or folder. That is
 * told as damage, but the next reading may not meet it.
 */
uint64_t ctf_failed_reads(void);

/** Fails if a path holds no trace, or if no trace has usable metadata. */
struct error *ctf_reader_open(const struct ctf_reader_options *options, struct ctf_reader **out);
void ctf_reader_close(struct ctf_reader *reader);
DEFINE_AUTO(ctf_reader_close, struct ctf_reader *)

/**
 * The next event, valid until the next call; ties go to the same stream as in babeltrace2.
 * NULL at the end or, when following, at the end of what is complete so far.
 */
const struct ctf_event *ctf_reader_next(struct ctf_reader *reader);

/**
 * For a caller that has much to do with each event: once a finished trace proves long, have another
 * thread read ahead, if there is a CPU for it. All else is as before, and the callbacks still run
 * in the caller's thread. `batch_bytes` is 0, unless a test wants that thread early and always.
 */
void ctf_reader_read_ahead(struct ctf_reader *reader, size_t batch_bytes);

/**
 * Start again, and give only the events from begin_ns to end_ns inclusive. Packets outside that
 * range are not read. Losses in the range are told again; damage is not.
 */
void ctf_reader_seek(struct ctf_reader *reader, int64_t begin_ns, int64_t end_ns);

/**
 * After ctf_reader_next() gave NULL: take in what has been written since. False if nothing more can
 * come, which is always so without `follow`. It does not wait, so pause between calls.
 * Only a recording can say that it is finished; other traces are followed for ever.
 */
bool ctf_reader_refresh(struct ctf_reader *reader);

/**
 * When the earliest packet begins. False if nothing has a time. Call it before reading or seeking.
 */
bool ctf_reader_start_time(struct ctf_reader *reader, int64_t *time_ns);

/** Likewise, when the latest packet ends. */
bool ctf_reader_end_time(struct ctf_reader *reader, int64_t *time_ns);

/** The same on the packets' word, so it is quick even where an old tracer made that inexact. */
bool ctf_reader_stated_end(struct ctf_reader *reader, int64_t *time_ns);

/** When following a recording, the time up to which it is complete; otherwise INT64_MAX. */
int64_t ctf_reader_horizon(const struct ctf_reader *reader);

/** Where the event at hand lies, as a hash that is the same in any reader of the same paths. */
uint64_t ctf_reader_place(const struct ctf_reader *reader);

/** The size of all the stream files. */
uint64_t ctf_reader_bytes(const struct ctf_reader *reader);

/** How much of the stream files is behind, from 0 to 1. */
double ctf_reader_progress(const struct ctf_reader *reader);

/** By position from 0; NULL after the last. They live as long as the reader. */
const struct ctf_trace *ctf_reader_trace(const struct ctf_reader *reader, size_t index);
const struct ctf_stream *ctf_reader_stream(const struct ctf_reader *reader, size_t index);
const struct ctf_recording *ctf_reader_recording(const struct ctf_reader *reader, size_t index);

/** For the options' two functions on recordings: pass a caveat on to `notify`. */
void ctf_reader_warn(struct ctf_reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);
