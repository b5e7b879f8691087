/*
 * Turns the records of one channel's rings into CTF streams, one for each ring that is ever used.
 * It checks every record, converts its time, and expands its writer's identity into contexts.
 */
#pragma once

#include "kernel/event_type.h"
#include "ring/reader.h"
#include "session/contexts.h"
#include "session/folder.h"

struct drain;

enum mending {
	MENDING_DONE,
	MENDING_LATER, /* hold this ring back, and ask again */
	MENDING_IMPOSSIBLE,
};

/* A record whose sizes do not add up. Mending points `body` at a better one, valid until the next.
 */
struct damaged_record {
	uint32_t class_id;
	uint64_t time;
	const uint8_t *identity;
	const uint8_t *body;
	size_t body_size;
	bool can_wait;
};

struct drain_settings {
	struct folder *folder;
	struct trace_writer *trace;
	const char *channel_name;
	struct context_set contexts;
	uint32_t cpu_count;
	uint32_t class_limit;
	bool uses_tsc;

	void *owner;
	/** Describe a class, in the arena. False if there is no such class. */
	bool (*describe)(void *owner, struct arena *arena, uint32_t class_id,
			 struct event_type *type);
	/** May be NULL. */
	enum mending (*mend)(void *owner, struct damaged_record *record);
};

struct drain_totals {
	uint64_t events; /* that are in the files */
	uint64_t lost;
	uint64_t bytes;
};

struct drain *drain_new(const struct drain_settings *settings);
void drain_free(struct drain *drain);

/** `cpu` is the one to name if the ring only ever loses events. */
void drain_add_ring(struct drain *drain, struct ring_reader reader, uint32_t cpu);

/** Put a class in the metadata now, rather than with its first event. */
void drain_declare(struct drain *drain, uint32_t class_id);

struct drain_pass {
	uint64_t bytes;
	bool was_held_back; /* some committed records are still to be read */
};

/** Read what is committed, and add to *pass. The last pass waits for nothing. */
void drain_read(struct drain *drain, bool is_last, struct drain_pass *pass);

/**
 * Write out what has been read, with the losses so far. `unplaced_lost` is the running total of
 * those that no ring counted. Unless `complete_ns` is 0, no later event will be dated before it.
 */
void drain_flush(struct drain *drain, uint64_t complete_ns, uint64_t unplaced_lost);

struct drain_totals drain_totals(const struct drain *drain);
