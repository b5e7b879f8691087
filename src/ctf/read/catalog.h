/* Finds the traces under some paths, and sorts their files into streams. Private to the reader. */
#pragma once

#include "ctf/read/decode.h"
#include "ctf/read/reader.h"

/** What `tracelight record` keeps in DIR/.tracelight. */
struct recording {
	const char *path;
	const struct trace *trace; /* one that lies in it; NULL if none does */
	bool is_live;
	bool has_ended;
	uint64_t complete_ns; /* while live: the clock, without its offset, up to which all is
				 written */
	long warnings_offset; /* those before it have been told */
	knot_vector knots;    /* of one that was streamed */
	bool has_bad_knots, is_aligned;
	int alignment_notices; /* one while it is live, and one after */
};

/** Some old tracers put events outside the times that their packet states. */
enum packet_fault {
	PACKETS_ARE_EXACT,
	PACKETS_END_EARLY,
	PACKETS_BEGIN_LATE,
};

struct trace {
	struct ctf_trace public;
	struct ctf_metadata *metadata;
	const char *metadata_path;
	int64_t metadata_size;
	size_t shifted_clocks;	     /* how many have the user's offset */
	struct recording *recording; /* NULL if another tracer wrote it */
	bool is_growing;	     /* so a cut at the end of a file is no damage */
	enum packet_fault packet_fault;
	bool has_told_cut;
	uint64_t next_stream_id;
	int64_t begin_ns, end_ns; /* the limits that --stream-intersection sets */
};

/** A packet's place in its stream. */
struct packet_order {
	uint64_t begin_cycles, sequence;
};

static inline bool packet_order_before(struct packet_order a, struct packet_order b)
{
	return a.begin_cycles != b.begin_cycles ? a.begin_cycles < b.begin_cycles
						: a.sequence < b.sequence;
}

struct stream_file {
	const char *path;
	struct trace *trace;
	uint64_t size;
	bool is_sorted; /* into a stream, or out as unreadable */
	struct packet_order first;

	uint64_t next_offset;
	struct packet_order next; /* never later than that of the packet at next_offset */
	uint64_t search_from;	  /* all before it has been read, so no lost packet starts there */
	bool is_waiting;	  /* for the rest of its last packet */

	uint64_t told_until; /* damage before this offset has been told */
	unsigned damage_count;
	bool has_told_disorder;
};

struct catalog {
	struct ctf_reader_options options;
	struct arena *arena;
	VECTOR(struct recording *) recordings;
	VECTOR(struct trace *) traces;
	VECTOR(struct stream_file *) files;
	VECTOR(struct stream *) streams;
	struct map recordings_by_path, traces_by_folder, traces_by_uid, files_by_path,
		streams_by_id;

	/* Shared by the streams. */
	struct ctf_scratch scratch;
	int64_t horizon_ns; /* a later event must wait: an earlier one may yet be written */
	size_t window_bytes;
	uint32_t class_count;
	bool is_muted;
};

/** Look for new traces and files, and for growth. Only the first scan can fail. */
struct error *catalog_scan(struct catalog *catalog, bool is_first);
void catalog_fini(struct catalog *catalog);

void catalog_notify(struct catalog *catalog, const struct ctf_notice *notice);
void catalog_tell(struct catalog *catalog, enum ctf_notice_kind kind,
		  const struct ctf_stream *stream, const char *format, ...) PRINTF_LIKE(4, 5);

/** The recording kept in `folder`, or NULL. Its state is read anew. */
struct recording *recording_find(struct catalog *catalog, const char *folder);

/** Put a clock of the recording on its receiver's, if it was streamed and is not read alone. */
void recording_align(struct catalog *catalog, struct recording *recording, struct ctf_clock *clock);

/** Say how well that is done, if that is news. */
void recording_tell_alignment(struct catalog *catalog, struct recording *recording);

/** The recording that `folder` is a domain of, such as DIR/kernel; or NULL. */
struct recording *recording_find_above(struct catalog *catalog, const char *folder);

/**
 * The trace that a folder with a metadata file is, or is a part of. `name` is its path below the
 * one given.
 */
struct error *trace_add_folder(struct catalog *catalog, const char *folder, const char *name,
			       struct recording *recording, struct trace **out);

/** Take in new metadata, and what its recording now says. */
void trace_update(struct catalog *catalog, struct trace *trace);
