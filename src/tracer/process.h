/*
 * The library's state in a process. A program may hold several copies of the library, as plugins
 * linked statically do; each then works alone, on the same shared memory.
 */
#pragma once

#include "ring/writer.h"

#include <pthread.h>

#if defined(__x86_64__)
#define LARGEST_PAGE 4096
#else
#define LARGEST_PAGE 65536
#endif

#pragma GCC visibility push(hidden)

/* Zero in the child of any kind of fork. */
struct incarnation {
	/* Changes when what threads know about themselves may be stale. 0 until first asked for. */
	uint64_t epoch;
	/* Guards attaching, and the lists of linkage.c. Taken only by constructors and destructors.
	 */
	pthread_mutex_t lock;
} __attribute__((aligned(LARGEST_PAGE)));

extern struct incarnation incarnation;

/* One hub, mapped for the life of the process. */
struct attachment {
	struct hub *hub;
	struct ring_writer channels[HUB_CHANNELS];
};

extern struct attachment attachments[HUBS_PER_PROCESS];
extern int attachment_count;

/* The union of the flags of every channel. */
extern uint32_t attached_flags;

/** Take incarnation.lock, and map the hubs if that is still to do. Returns errno, for leaving. */
int library_enter(void);
void library_leave(int saved_errno);

#pragma GCC visibility pop
