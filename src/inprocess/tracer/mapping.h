/*
 * Maps parts of shared files into the program, no larger than it needs, and within its budget
 * (inprocess/ring/map_budget.h).
 */
#pragma once

#include "inprocess/ring/hub.h"

#pragma GCC visibility push(hidden)

struct shared_file {
	int fd;
	dev_t device;
	ino_t inode;
	uint64_t size;
	uid_t owner;
	bool is_loading; /* so another copy of the library's mapping may be reused */
};

/** Describe an open file. False if `fd` is not one. */
bool shared_file_from(int fd, bool is_loading, struct shared_file *file);

struct mapped {
	void *start;
	size_t own_size; /* 0 if it is another copy of the library's */
};

/** `start` is NULL if it fails. Unless the file `is_loading`, safe in signal handlers. */
struct mapped shared_file_map(const struct shared_file *file, uint64_t offset, size_t size);
void mapped_release(struct mapped mapped);

/*
 * A window shows as much of a region as is in use. It is widened by mapping the region afresh, and
 * the old mappings stay, since call sites and other threads point into them.
 */
struct window {
	uintptr_t widest; /* the mapping's address, plus the binary logarithm of its size */
	uint32_t region_size;
	struct mapped first;
	ino_t inode;
	struct hub_path path;
};

#define WINDOW_SHIFT_MASK 63

/** With `room` beyond what is in use, as far as the program can spare it. */
bool window_open(struct window *window, const struct shared_file *file, const struct hub_path *path,
		 uint32_t region_size, size_t room);
void window_close(const struct window *window);

static inline struct region_view window_view(const struct window *window)
{
	uintptr_t widest = __atomic_load_n(&window->widest, __ATOMIC_RELAXED);
	return (struct region_view){ (struct region *)(widest & ~(uintptr_t)WINDOW_SHIFT_MASK),
				     1U << (widest & WINDOW_SHIFT_MASK) };
}

/**
 * Replace *view, which came from this window, by one that has all that is allocated and `room`
 * beyond. False if it had that already, or there is no wider one. Safe in signal handlers.
 */
bool window_widen(struct window *window, struct region_view *view, size_t room);

/** All that has been allocated so far. False if it cannot be mapped. */
bool window_view_all(struct window *window, struct region_view *view);

#pragma GCC visibility pop
