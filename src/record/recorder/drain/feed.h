/*
 * Inside a drain. A feed is one ring together with the CTF stream that its records go into. drain.c
 * decides which bytes of which rings to read, and feed.c turns them into events.
 */
#pragma once

#include "base/lock.h"
#include "base/map.h"
#include "ctf/write/stream_writer.h"
#include "record/recorder/drain/drain.h"

struct duplicate_class {
	uint32_t event_id, empty_texts, id;
};

struct feed {
	struct ring_reader reader;
	struct stream_writer *stream; /* NULL until there is something to write */
	struct tick_line line;	      /* converts times near that of the last event */
	uint64_t floor_ns;	      /* nothing in the stream may be dated earlier */
	uint64_t first_ns;	      /* of the first event since the stream began; else 0 */
	uint64_t counted_lost;	      /* how much of the ring's count is in the stream */
	uint64_t total_lost;
	uint64_t resume_position; /* events before it were written by an earlier recorder */
	uint32_t cpu;
	bool is_held_back;
	bool reaches_window;	/* it has had an event from before the window */
	bool ignores_past_loss; /* until the next announcement */
	struct duplicate_class duplicates[8];
	_Alignas(8) uint8_t identity[IDENTITY_BYTES_LIMIT];
	uint8_t contexts[CONTEXT_BYTES_LIMIT + 16];
	size_t contexts_size;
};

static inline struct stream_journal *feed_journal(const struct feed *feed)
{
	_Static_assert(sizeof(struct stream_journal) <= sizeof(feed->reader.ring->journal), "fits");
	return (struct stream_journal *)feed->reader.ring->journal;
}

struct drain {
	struct drain_settings settings;
	uint32_t channel_id;
	VECTOR(struct feed) feeds;
	VECTOR(struct feed *) waiting; /* those that this pass is to read */
	_Atomic size_t claimed;	       /* how many of them threads have taken */
	struct feed injected;
	uint64_t injection_ns;	   /* the time to give injected events; 0 for now */
	uint64_t counted_unplaced; /* losses that no ring counted, as far as they are written */
	uint64_t cleared_ns;	   /* snapshots leave out what is older */
	bool is_filtering;
	bool is_last_pass; /* no record may hold a feed back */
	/* Each event needs a closer look: for the filter hook, a trigger, or this window. */
	bool inspects_events;
	uint64_t begin_ns, end_ns;

	/* Under drain_lock. */
	struct arena *arena;
	struct copy_steps *
		*steps_by_class; /* by class id; mostly untouched pages; read without the lock */
	struct map duplicate_ids;
	uint32_t *streams_per_cpu;
	struct tick_map ticks;
};

/* Consumers take it for whatever is not one feed's own, and around every hook. */
extern pthread_mutex_t drain_lock;

enum feed_progress {
	FEED_READ,
	FEED_HELD_BACK,
	FEED_CORRUPT,
};

/**
 * Turn records into events, from bytes of one sub-buffer that begin at `position` in the ring. If a
 * record is held back, *size is cut to the bytes before it.
 */
enum feed_progress feed_read(struct drain *drain, struct feed *feed, const uint8_t *bytes,
			     uint64_t position, size_t *size);

/** The event's time is in nanoseconds already. */
void feed_write(struct drain *drain, struct feed *feed, const struct raw_event *event);

struct stream_writer *feed_stream(struct drain *drain, struct feed *feed);
void feed_add_loss(struct drain *drain, struct feed *feed, uint64_t count, uint64_t until_ns);

/** Bring the stream's losses up to the ring's running total. */
void feed_count_loss(struct drain *drain, struct feed *feed, uint64_t total, uint64_t until_ns);
