/*
 * Gives each distinct stack an id, and writes it into the trace once, with its names.
 *
 * Stacks form a tree: each is a frame and the stack of its caller. An id is a hash of addresses in
 * files, so it is known at once, while the names are read in the background and written later. Ids
 * are never 0. One thread uses a store. A space may be NULL if nothing is known of the process.
 */
#pragma once

#include "symbols/address_space.h"

struct collector_host;
struct stack_store;

/** With no host, nothing is written. */
NEVER_NULL struct stack_store *stack_store_new(struct collector_host *host);
void stack_store_free(struct stack_store *store);
DEFINE_AUTO(stack_store_free, struct stack_store *)

/** Unwind a copy of the registers and the stack. Like the next three, it returns the id. */
uint64_t stack_store_add_copy(struct stack_store *store, struct address_space *space,
			      uint64_t time_ns, const struct stack_copy *copy);

/** From return addresses, innermost first. */
uint64_t stack_store_add_addresses(struct stack_store *store, struct address_space *space,
				   uint64_t time_ns, const uint64_t *addresses, size_t count,
				   bool is_cut);

/** From frames, innermost first, which are copied. */
uint64_t stack_store_add_frames(struct stack_store *store, const struct frame *frames, size_t count,
				bool is_cut);

/**
 * Extend a user stack of the store, or 0, with FRAME_KERNEL and then the kernel's frames. The
 * addresses are an instruction and then return addresses, innermost first.
 */
uint64_t stack_store_add_kernel(struct stack_store *store, uint64_t user_stack,
				const uint64_t *addresses, size_t count);

/** Make an id that a helper has used already stand for a stack of the store. */
void stack_store_alias(struct stack_store *store, uint64_t alias, uint64_t id);

/* These two wait for the names. Frames last until the next stack_store_write(). */

/** Innermost first. Returns how many it gave. */
size_t stack_store_frames(struct stack_store *store, uint64_t id, const struct frame **frames,
			  size_t limit);

/** The function that an instruction is in, leaving aside what was inlined. */
NEVER_NULL const struct frame *stack_store_frame_at(struct stack_store *store,
						    struct address_space *space, uint64_t time_ns,
						    uint64_t address);

enum stack_writing {
	WRITE_NO_STACKS,    /* a flight recorder writes them only in snapshots */
	WRITE_NAMED_STACKS, /* the new ones whose names are ready */
	WRITE_NEW_STACKS,   /* waiting for the names */
	WRITE_ALL_STACKS,   /* for a new chunk or snapshot */
};

bool stack_store_is_full(const struct stack_store *store);

/** Call this after each poll. A store that is full is then emptied. */
void stack_store_write(struct stack_store *store, enum stack_writing writing);
