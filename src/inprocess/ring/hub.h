/*
 * A hub is where programs and recorders meet: one file in shared memory, with the catalog of event
 * classes and their enable flags, and a slot for each open channel. Programs map it at load.
 *
 * Each user has a hub for each home, which sessions use; whoever comes first creates it, and
 * whoever finds it unused removes it. `record` makes a private one for its command.
 *
 * Either side may die or stop at any instruction. docs/architecture.md has the whole protocol.
 */
#pragma once

#include "base/compiler.h"
#include "inprocess/ring/region.h"

#include <sys/types.h>

/* The layout's version is part of the file's name, so that no release misreads another's. */
#define HUB_SUFFIX ".v3"
#define HUB_PREFIX SHARED_MEMORY "/tracelight-"
#define HUB_PATH_LIMIT 128

/* Colon-separated paths, without the suffix, of the hubs of every `record` above a process. */
#define HUB_VARIABLE "TRACELIGHT_HUBS"
#define PRIVATE_HUB_LIMIT 4

/* Without that variable, a program looks among its ancestors for processes of this name. */
#define RECORDER_NAME "tracelight"

/*
 * A program that cannot open its home's hub makes an inaccessible shared mapping of this many
 * pages, which recorders look for in /proc. The mapping has no name, since sandboxes that hide
 * /dev/shm often kill a process for calling memfd_create().
 */
#define HUBLESS_MARKER_PAGES 13

#define HUB_CHANNELS 24
#define HUB_BUCKETS 4096

struct hub_slot {
	/*
	 * This is 0 while the slot is free. The high half is the channel's generation, a random
	 * number that names its file. The low half counts changes to which processes it records. A
	 * program that sees a new revision looks at the channel afresh.
	 */
	uint64_t revision;
	uint64_t lost; /* events that reached no ring */
	/* A robust futex: the recorder's thread id, which the kernel clears if it dies. */
	uint64_t robust_link;
	uint32_t recorder;
	/* The recorder has stopped polling. The next writer clears this, and rings the doorbell. */
	uint32_t is_dozing;
	uint32_t reserved[8];
};

#define REVISION_GENERATION(revision) ((uint32_t)((revision) >> 32))

struct hub {
	struct region region;
	uint32_t doorbell; /* a futex that recorders sleep on; odd while armed, and a ring adds 1 */
	uint32_t class_count;
	uint32_t load_count; /* of programs, and of libraries into them */
	uint32_t heartbeat;  /* the recorder keeps adding to this while it runs */
	uint64_t stalled_ns; /* how long writers have waited, in all, while it did not */
	uint64_t waited_ns;  /* how long they have waited for room, summed over threads */
	uint32_t reserved[6];
	struct hub_slot slots[HUB_CHANNELS];
	uint32_t buckets[HUB_BUCKETS]; /* chains of struct catalog_entry, by hash */
};

/* A recorder whose heartbeat stays the same for this long is taken to be stopped. */
#define HEARTBEAT_SILENCE_NS (200 * NS_PER_MS)

/** For a recorder, which maps the whole of a hub. */
static inline struct region_view hub_view(struct hub *hub)
{
	return (struct region_view){ &hub->region, REGION_SIZE };
}

/* Which thread wrote the records. It follows each announcement (layout.h) in a program's ring. */
struct identity {
	int32_t pid;
	int32_t tid;
	char name[16];
	uint64_t pthread_id;
	/* Only for channels that ask. */
	uint32_t uids[3], gids[3]; /* real, effective, saved */
	uint32_t namespaces[8];	   /* in the order of IDENTITY_NAMESPACES */
};

#define IDENTITY_SHORT_SIZE offsetof(struct identity, uids)
#define IDENTITY_PID_NAMESPACE 4
#define IDENTITY_NAMESPACES(each)                                                         \
	each(0, cgroup) each(1, ipc) each(2, mnt) each(3, net) each(4, pid) each(5, time) \
		each(6, user) each(7, uts)

struct hub_path {
	char text[HUB_PATH_LIMIT + 16];
};

/** The hub of the home that TRACELIGHT_HOME names. `user` is a uid, or "*" to make a pattern. */
struct hub_path home_hub_path(const char *user);

/**
 * Open a home's hub, or create it if `owner` is this user. The descriptor, and then any mapping of
 * it, holds a lock that says that it is in use. Returns -1 with errno set; EPERM if it is not the
 * owner's alone.
 */
int home_hub_open(const char *path, uid_t owner);

/** Make a hub's file as long as it may be. False if that is too short, with errno set. */
bool hub_grow(int fd);

/** Remove a hub, unless a process has it mapped or a channel in it awaits recovery. */
bool home_hub_remove_if_unused(const char *path);

/** The path of a channel's file. Safe in signal handlers. */
struct hub_path channel_path(const char *hub_path, uint32_t generation);

bool slot_has_recorder(const struct hub_slot *slot);

/** Returns the value to sleep on, which any later ring changes, whoever else arms the bell again.
 */
static inline uint32_t hub_arm_doorbell(struct hub *hub)
{
	return __atomic_or_fetch(&hub->doorbell, 1, __ATOMIC_SEQ_CST);
}

/** Wake the recorder if it sleeps. */
void hub_ring_doorbell(struct hub *hub);
