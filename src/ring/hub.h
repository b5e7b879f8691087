/*
 * The hub is where programs and a recorder meet: one file in shared memory that holds the channels,
 * their rules, and the catalog of event classes with their enable flags. The recorder makes and
 * removes it; programs map it at load. Each channel's rings are a second file beside it.
 *
 * Either side may die or stop at any instruction, and neither trusts what the other writes.
 * docs/architecture.md has the whole protocol.
 */
#pragma once

#include "ring/layout.h"

#include <stdbool.h>
#include <stddef.h>

/* Part of the file's name, so a recorder can offer one hub for each released layout. */
#define HUB_SUFFIX ".v1"
#define HUB_MAGIC 0x31425548544c5254ULL

/* Colon-separated paths, without the suffix, of the hubs of every `record` above a process. */
#define HUB_VARIABLE "TRACELIGHT_HUBS"
#define HUBS_PER_PROCESS 4

#define HUB_SIZE (16U << 20)
#define HUB_CHANNELS 16
#define HUB_BUCKETS 4096
#define HUB_HEAP_ALIGNMENT 32

/* A multiple of every page size, so that files divide the same way on all machines. */
#define HUB_PAGE (64U << 10)

enum hub_clock {
	HUB_CLOCK_MONOTONIC,
	HUB_CLOCK_TSC,
};

enum channel_flags {
	CHANNEL_BLOCKING = 1 << 0,
	CHANNEL_WITH_CALLER = 1 << 1, /* slots keep their first 8 bytes */
	CHANNEL_WITH_IDS = 1 << 2,    /* announcements have the whole of struct identity */
	CHANNEL_WITH_NAMESPACES = 1 << 3,
	CHANNEL_FRUGAL =
		1 << 4, /* the recorder frees the memory of each sub-buffer that it drains */
};

/*
 * A channel has one ring for each CPU, written under rseq, and then its lanes, which are rings that
 * a portable writer locks for one record.
 */
struct ring_geometry {
	uint32_t subbuf_shift;
	uint32_t count_shift;
	uint32_t cpu_count;
	uint32_t lane_count;
};

struct hub_channel {
	uint32_t is_open;
	uint32_t flags;
	struct ring_geometry geometry;
	uint32_t rules; /* in the heap: patterns, each with its NUL */
	uint32_t rules_size;
	uint64_t lost; /* events that reached no ring */
	uint64_t reserved[3];
};

struct hub {
	uint64_t magic;
	uint32_t clock;
	/* A robust futex: the recorder's thread id, which the kernel clears if it dies. */
	uint32_t recorder;
	/* A futex that the recorder sleeps on; 1 while it does. */
	uint32_t doorbell;
	uint32_t heap_end;
	uint32_t class_count;
	uint32_t program_count;
	uint32_t reserved[8];
	struct hub_channel channels[HUB_CHANNELS];
	/* Chains of struct catalog_entry, by hash. Like all places in the heap, offsets from
	 * `magic`. */
	uint32_t buckets[HUB_BUCKETS];
};

/* What follows an announcement from a program. */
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
#define IDENTITY_NAMESPACES(each)                                                         \
	each(0, cgroup) each(1, ipc) each(2, mnt) each(3, net) each(4, pid) each(5, time) \
		each(6, user) each(7, uts)

#define SUBBUF_SHIFT_MIN 12
#define SUBBUF_SHIFT_MAX 30
#define RING_SHIFT_MAX 36

static inline bool geometry_is_valid(const struct ring_geometry *geometry)
{
	return geometry->subbuf_shift >= SUBBUF_SHIFT_MIN &&
	       geometry->subbuf_shift <= SUBBUF_SHIFT_MAX && geometry->count_shift >= 1 &&
	       geometry->count_shift <= RING_SHIFT_MAX - geometry->subbuf_shift &&
	       geometry->cpu_count >= 1 && geometry->cpu_count < geometry->lane_count &&
	       geometry->lane_count <= UINT16_MAX;
}

static inline uint64_t geometry_subbuf_size(const struct ring_geometry *geometry)
{
	return 1ULL << geometry->subbuf_shift;
}

static inline uint64_t geometry_ring_size(const struct ring_geometry *geometry)
{
	return 1ULL << (geometry->subbuf_shift + geometry->count_shift);
}

static inline uint32_t geometry_ring_count(const struct ring_geometry *geometry)
{
	return geometry->cpu_count + geometry->lane_count;
}

/* Where a ring's bytes start in the channel's file, after every struct ring. */
static inline uint64_t geometry_data_offset(const struct ring_geometry *geometry, uint32_t ring)
{
	uint64_t headers = geometry_ring_count(geometry) * sizeof(struct ring);
	return (headers + HUB_PAGE - 1) / HUB_PAGE * HUB_PAGE + ring * geometry_ring_size(geometry);
}

/* Lanes beyond one for each CPU are used only while others are held, so they keep no memory. */
static inline bool geometry_is_spare(const struct ring_geometry *geometry, uint32_t ring)
{
	return ring >= 2 * geometry->cpu_count;
}

/** `size` zeroed bytes in the heap, with memory behind them. 0 if there is no room. */
uint32_t hub_allocate(struct hub *hub, size_t size);

/** The bytes at an offset, or NULL unless all of them have been allocated. */
void *hub_at(struct hub *hub, uint32_t offset, size_t size);

bool hub_has_recorder(const struct hub *hub);

/** Wake the recorder if it sleeps. */
void hub_ring_doorbell(struct hub *hub);

/**
 * Put memory behind part of a shared file, where touching it could raise SIGBUS. False if the file
 * system is full.
 */
bool shared_memory_back(void *start, size_t size);

/** Sleep while the word has this value, for at most a second. */
void futex_wait(uint32_t *word, uint32_t value, uint64_t timeout_ns);
void futex_wake(uint32_t *word);
