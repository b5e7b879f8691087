/*
 * The library's state in a process. A program may hold several copies of the library, as plugins
 * linked statically do; each then works alone, on the same shared memory.
 */
#pragma once

#include "inprocess/ring/writer.h"
#include "inprocess/tracer/mapping.h"

#include <pthread.h>
#include <sys/stat.h>

/* The home's hub, and those of `record`. */
#define ATTACHMENT_LIMIT (1 + PRIVATE_HUB_LIMIT)

#pragma GCC visibility push(hidden)

/* What the library knows of this process. The kernel zeroes it in the child of any fork. */
struct process_state {
	/* Changes when what threads know about themselves may be stale. 0 until first asked for. */
	uint64_t epoch;
	/* A process that finds another here is a child of vfork. 0 until first asked for. */
	pid_t pid;
	uint32_t pid_namespace; /* 0 until first asked for */
	/* Guards attaching, registering, and linkage.c's lists. No tracepoint takes it. */
	pthread_mutex_t lock;
	/* What tracking.c last found for each channel. */
	uint64_t admissions[ATTACHMENT_LIMIT][HUB_CHANNELS];
} __attribute__((aligned(ARCH_LARGEST_PAGE)));

extern struct process_state process_state;

/* An attachment is one hub, mapped for the life of the process. */
struct attachment {
	struct hub *hub; /* its header */
	struct window catalog;
	const struct ring_writer *writers[HUB_CHANNELS]; /* the latest for each slot, or NULL */
	bool is_private; /* it is a `record`'s, whose rules never change */
	uid_t owner;
};

extern struct attachment attachments[ATTACHMENT_LIMIT];
extern int attachment_count;

/* The processes that this one was forked from, the latest first, with no exec since. */
#define FORK_PARENT_LIMIT 4
extern pid_t fork_parents[FORK_PARENT_LIMIT];

/** The id of the process that owns this memory. In a child of vfork, that is the parent. */
pid_t process_id(void);

/** Take process_state.lock, and map the hubs if that is still to do. Returns errno, for leaving. */
int library_enter(void);
void library_leave(int saved_errno);

/* One revision of a channel, as it is mapped. Events point to these, so none is freed. */
struct mapped_channel {
	struct ring_writer writer;
	struct window rules;
	struct mapped rings;
	uint64_t retired_ns;
	struct mapped_channel *next_retired;
};

/** The window on the region of a writer's channel. */
static inline struct window *writer_rules(const struct ring_writer *writer)
{
	return &((struct mapped_channel *)writer)->rules;
}

const struct ring_writer *attachment_renew_writer(struct attachment *attachment, int slot,
						  bool is_loading);

/**
 * The writer for what is in the slot now, mapping its rings if need be. NULL if the slot is free or
 * its rules cannot be mapped. Unless `is_loading`, safe in signal handlers; may change errno.
 */
static inline const struct ring_writer *attachment_writer(struct attachment *attachment, int slot,
							  bool is_loading)
{
	// Pairs with the release in attachment_renew_writer().
	const struct ring_writer *writer =
		__atomic_load_n(&attachment->writers[slot], __ATOMIC_ACQUIRE);
	return likely(writer && ring_writer_is_current(writer))
		       ? writer
		       : attachment_renew_writer(attachment, slot, is_loading);
}

#pragma GCC visibility pop
