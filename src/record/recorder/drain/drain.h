/*
 * A drain turns the records of one channel's rings into CTF streams, one for each ring that is ever
 * used. It checks every record, converts its time to nanoseconds, and expands its writer's identity
 * into contexts. This is the recorder's hot path.
 *
 * A record's class says which event it is. The drain asks its source to describe each class when it
 * first meets it. A record's body is any contexts that change with each event, then its fields of
 * fixed size, called slots, and then its strings and sequences, called pieces.
 */
#pragma once

#include "inprocess/ring/reader.h"
#include "inprocess/ring/tick_map.h"
#include "record/kernel/events/event_type.h"
#include "record/recorder/config.h"
#include "record/recorder/drain/contexts.h"
#include "record/recorder/folder.h"

struct drain;

/* A record, as the hooks below see it. */
struct raw_event {
	uint32_t class_id;
	uint32_t cpu;
	uint64_t time;
	const uint8_t *identity;
	const uint8_t *body;
	size_t body_size;
};

enum repair_outcome {
	REPAIR_DONE,
	REPAIR_LATER, /* hold this ring back, and ask again */
	REPAIR_IMPOSSIBLE,
};

/* Hooks are called one at a time, though perhaps on a consumer's thread. */
struct drain_settings {
	const struct session_config *session;
	const struct channel *channel;
	struct folder *folder;
	struct trace_writer *trace;
	struct context_set contexts;
	uint32_t cpu_count;
	uint32_t class_limit;
	bool uses_ticks;
	bool is_recoverable; /* the rings outlive the recorder */

	void *owner;
	/** Describe a class, in the arena. False if there is no such class. */
	bool (*describe)(void *owner, struct arena *arena, uint32_t class_id,
			 struct event_type *type);
	/** For a record whose sizes do not add up: point `body` at a better one. May be NULL. */
	enum repair_outcome (*repair)(void *owner, struct raw_event *event, bool can_wait);
	/** After drain_set_filtering(): whether to keep an event, whose body has been checked. */
	bool (*filter)(void *owner, const struct raw_event *event);
};

struct drain_totals {
	uint64_t events; /* that went into files */
	uint64_t lost;
	uint64_t unplaced_lost; /* of those: the ones that never came as far as a ring */
	uint64_t bytes;
	bool has_misses;   /* of a whole recorder: the coverage names what `lost` cannot count */
	bool is_cut_short; /* likewise: a write failed, and what came after is in neither count */
};

struct drain *drain_new(const struct drain_settings *settings);
void drain_free(struct drain *drain);

/** `cpu` is the one to name if the ring only ever loses events. */
void drain_add_ring(struct drain *drain, struct ring_reader reader, uint32_t cpu);

/** Go on from where the recorder that last had these rings got to in the folder `old_trace`. */
void drain_resume(struct drain *drain, const char *old_trace, bool may_repair);

/** Put a class in the metadata now, rather than with its first event. */
void drain_declare(struct drain *drain, uint32_t class_id);
void drain_set_filtering(struct drain *drain, bool is_on);

/**
 * Write an event that came through no ring, such as one of a state dump, in a stream kept for
 * those. Its time is set here. The identity has IDENTITY_BYTES_LIMIT bytes.
 */
void drain_inject(struct drain *drain, const struct raw_event *event);

/* A ring gets this full only if the recorder is short of CPU time. */
#define PRESSED_PERMILLE 100

/* What waits in a drain's rings. */
struct drain_backlog {
	uint64_t bytes;
	uint32_t rings; /* that have any */
	uint32_t pressed_rings;
	uint32_t fullest_permille;
	bool awaits_disk; /* a ring gets sub-buffers back when a write has ended */
};

/** Calibrate the TSC. Needed before each pass, and now and then while rings are left to wrap. */
void drain_calibrate(struct drain *drain);

/** Begin a pass over the rings. In the last, no record may be held back for a later one. */
struct drain_backlog drain_survey(struct drain *drain, bool is_last);

/** Read the rings in which the survey found something. Threads that call this share them out. */
void drain_read(struct drain *drain);

/** After a pass: whether some committed records are still to be read. */
bool drain_is_held_back(const struct drain *drain);

/** A whole pass, on this thread. */
void drain_pass(struct drain *drain, bool is_last);

/**
 * Send what has been read to the files, with the losses so far. `unplaced_lost` is the running
 * total of those that no ring counted. Unless `complete_ns` is 0, no later event will be dated
 * before it. Returns that time, or an earlier one if the files have everything only up to there.
 */
uint64_t drain_flush(struct drain *drain, uint64_t complete_ns, uint64_t unplaced_lost);

/** Wait until the files have all that was flushed. */
void drain_wait(struct drain *drain);

/** Which part of the rings drain_copy() takes. */
struct drain_window {
	uint64_t begin_ns, end_ns;
	uint64_t bytes_per_ring;
};

/**
 * Start the streams afresh and read the rings without consuming them, while writers go on. Injected
 * events are dated at the window's start until the next flush. False if older events are missing.
 */
bool drain_copy(struct drain *drain, const struct drain_window *window);

/** Forget what the rings hold now. */
void drain_skip(struct drain *drain);

/** After a flush and a wait: the trace has moved to a new folder, so each stream begins a new file.
 */
void drain_restart_files(struct drain *drain);

struct tick_map *drain_ticks(struct drain *drain);
size_t drain_rings_in_use(const struct drain *drain);
struct drain_totals drain_totals(const struct drain *drain);
