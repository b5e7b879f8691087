/*
 * In the kernel, a clause only records the values that its actions need. The interpreter carries
 * out those actions in user space, and hands the outputs over as a struct firing.
 */
#pragma once

#include "record/dlang/run/aggregation_reader.h"
#include "record/dlang/run/records.h"
#include "record/dlang/run/script_run.h"
#include "record/dlang/run/stack_chunks.h"
#include "symbols/kernel_symbols.h"

struct interpreter {
	const struct script *script;
	const struct run_settings *settings;
	struct aggregation_reader aggregations;
	struct arena *kernel_names; /* NULL until a name is wanted */
	extent_vector kernel_functions;
	uint32_t own_namespace;
	struct stack_chunks chunks;
	struct map stacks; /* each distinct one, so that it is named once, and only if need be */
	size_t stacks_size;

	/* These hold the firing that is being put together. */
	struct firing firing;
	struct stack_copy stack;
	VECTOR(struct output) outputs;
	VECTOR(struct value) values;
	VECTOR(void *) owned;
};

void interpreter_init(struct interpreter *interpreter, const struct loaded_script *loaded,
		      const struct run_settings *settings);
void interpreter_fini(struct interpreter *interpreter);

/**
 * Returns false, having done nothing, if the record ends an epoch that is not yet before
 * `quiet_epoch`. Try it again later.
 */
bool interpret_record(struct interpreter *interpreter, const struct script_record *record,
		      uint32_t quiet_epoch);

/** Name the stacks that aggregations have as keys, and empty `stacks`. */
void interpreter_forget_stacks(struct interpreter *interpreter);

/** Hand over the aggregations that printa() has not printed. */
void interpret_unprinted(struct interpreter *interpreter);
