/*
 * DLight's idiom for stacks. A record's STKIDX field numbers the thread's next stack, which the
 * script takes later with raise(29). A STKIDXMAP record then says which stack that number meant.
 *
 * We number the stacks and write the STKIDXMAP records ourselves. A record that comes before its
 * stack gets a placeholder id, which becomes an alias of the stack once that is taken.
 */
#pragma once

#include "base/id_map.h"
#include "record/collectors/host.h"

/* A zeroed one is ready for use. */
struct stack_indexes {
	uint32_t count;
	struct id_map awaited; /* by thread: a STKIDX whose stack is yet to be taken */
};

/** Emit the STKIDXMAP record of a stack that the thread has just taken. Returns its STKIDX. */
uint32_t stack_index_add(struct stack_indexes *indexes, struct collector_host *host,
			 const struct collected_origin *origin, int32_t tid, uint64_t stack);

/** The STKIDX that the thread's next stack will have. */
uint32_t stack_index_next(struct stack_indexes *indexes, int32_t tid);

/** The id that stands for a stack which is yet to be taken. */
uint64_t stack_index_placeholder(const struct dtracelet *instrument, uint32_t index);
