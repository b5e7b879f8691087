/* Finds the traces under some paths, and sorts their files into streams. Private to the reader. */
#pragma once

#include "ctf/read/decode.h"
#include "ctf/read/reader.h"
#include "ctf/read/source.h"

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
	const char *live_folder;	 /* in which it was last seen being recorded; or NULL */
	size_t shifted_clocks;		 /* how many have the user's offset */
	struct ctf_recording *recording; /* NULL if it lies in none */
	bool is_growing;		 /* so a cut at the end of a file is no damage */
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
	struct ctf_source *source;
	struct trace *trace;
	uint64_t size;
	bool is_sorted; /* it has joined a stream, or was found unreadable */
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
	struct ctf_reader *reader;
	struct arena *arena;
	VECTOR(struct ctf_recording *) recordings;
	VECTOR(struct trace *) traces;
	VECTOR(struct stream_file *) files;
	VECTOR(struct stream *) streams;
	struct map recordings_by_path, traces_by_folder, traces_by_uid, files_by_path,
		files_by_head, streams_by_id;

	/* Shared by the streams. */
	struct ctf_scratch scratch;
	int64_t horizon_ns; /* a later event must wait: an earlier one may yet be written */
	size_t window_bytes;
	uint64_t bytes_read; /* since the last seek */
	int64_t bytes_until_tick;
	uint32_t class_count;
	bool is_muted;

	/* These are 0 except while a slice is cut; see parallel/slices.h. */
	struct ctf_window *kept; /* gets the bytes that the stream at hand passes */
	uint64_t kept_until;	 /* in the file */
	int64_t guess_room;	 /* bytes of packets that may yet be passed on a guess */
};

/** Look for new traces and files, and for growth. Only the first scan can fail. */
struct error *catalog_scan(struct catalog *catalog, bool is_first);
void catalog_fini(struct catalog *catalog);

/** Ask the reader's user about a class, and compile its plan. */
void catalog_meet_class(struct catalog *catalog, struct trace *trace,
			struct ctf_event_class *class);

/** Do now all that reading would otherwise add to the metadata as it goes. */
void catalog_meet_all_classes(struct catalog *catalog);

/** So many more bytes have been read. */
void catalog_tick(struct catalog *catalog, uint64_t bytes);

void catalog_notify(struct catalog *catalog, const struct ctf_notice *notice);
void catalog_tell(struct catalog *catalog, enum ctf_notice_kind kind,
		  const struct ctf_stream *stream, const char *format, ...) PRINTF_LIKE(4, 5);

/**
 * The trace that a folder with a metadata file is, or is a part of. `name` is its path below the
 * one given. It is left NULL if the folder is not ready yet.
 */
struct error *trace_add_folder(struct catalog *catalog, const char *folder, const char *name,
			       struct ctf_recording *recording, struct trace **out);

/** Take in any new metadata. */
struct error *trace_read_metadata(struct trace *trace);

/** Act on its new metadata, and on what its recording now says. */
void trace_update(struct catalog *catalog, struct trace *trace);
