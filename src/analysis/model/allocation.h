/*
 * The calls of a memory allocator, as the model emits them. The model does not track which blocks
 * are live; an observer that needs that uses live_blocks.h.
 */
#pragma once

#include "analysis/model/stacks.h"
#include "analysis/model/threads/thread.h"

enum memory_kind {
	MEMORY_HEAP,   /* from the malloc family or `new` */
	MEMORY_MAPPED, /* anonymous, from mmap */
	MEMORY_KIND_COUNT,
};

/** One call that succeeded. It releases memory, allocates some, or like realloc does both. */
struct allocation {
	const struct thread *thread;
	int64_t time_ns;
	enum memory_kind kind;
	bool is_resizing;
	uint64_t old_address, old_size; /* 0 if it releases nothing; only a mapping has the size */
	uint64_t address, size;		/* 0 if it allocates nothing */
	const struct stack *stack;	/* may be NULL */
};

/** The beginning or end of a process's heap. A new heap begins at each fork and exec. */
struct heap_edge {
	const struct thread *thread;
	int64_t time_ns;
	const char *program; /* NULL at the end */
	bool is_abrupt; /* the process ended without the allocator's last event, as when killed */
};
