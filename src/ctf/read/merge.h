/* The merge of all streams into one sequence: the reader's own state. Private to the reader. */
#pragma once

#include "ctf/read/stream.h"
#include "ctf/read/tournament.h"

struct ctf_reader {
	/* While a thread reads ahead, the caller's looks at these alone, and so they lie apart. */
	struct ahead *ahead;
	bool waits_to_read_ahead;
	char apart[128];

	size_t batch_bytes; /* for reading ahead; 0 if that was not asked for */
	struct tournament tournament;
	VECTOR(struct stream *) players; /* in the order that breaks ties */
	VECTOR(const void *) next_bytes; /* by player: roughly where its next event is in memory */
	struct stream *taken;		 /* the winner, if its event has been handed out */
	bool is_started;
	bool is_finished; /* the last scan found every trace complete */
	bool has_told_clocks;
	int64_t begin_ns, end_ns;
	struct catalog catalog;
};

/** Bring new and drained streams to their next event, and start the merge. */
void merge_gather_streams(struct ctf_reader *reader);

/** Hold the tournament anew, among the players as they stand. */
void merge_start(struct ctf_reader *reader);

/** As ctf_reader_next(), in the calling thread. The event is `taken`'s, and may lack its values. */
bool merge_next_undecoded(struct ctf_reader *reader);

/** As ctf_reader_progress(), of the streams as they stand. */
double merge_progress(const struct ctf_reader *reader);

/** Free all but the reader itself. */
void ctf_reader_fini(struct ctf_reader *reader);
