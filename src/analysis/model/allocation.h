/*
 * The calls of a memory allocator, and the blocks that they make, as the model emits them. An
 * observer that follows which blocks are live uses live_blocks.h.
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

/** A block of memory, once it is released or its heap has ended. */
struct heap_block {
	const struct thread *thread; /* as it was at the allocation */
	int64_t begin_ns, end_ns;    /* the same, unless it was released */
	uint64_t address, size;
	uint64_t leaked_bytes;	   /* what exec discards is not leaked */
	const struct stack *stack; /* may be NULL */
	enum memory_kind kind;
	bool is_released;
};
