/* Carrying out the actions in a clause's record. */
#pragma once

#include "record/dlang/run/aggregation_reader.h"
#include "record/dlang/run/records.h"
#include "record/dlang/run/script_run.h"
#include "symbols/kernel_symbols.h"

struct interpreter {
	const struct script *script;
	const struct run_settings *settings;
	struct harvest harvest;
	struct arena *kernel_names; /* NULL until a name is wanted */
	extent_vector kernel_functions;
	uint32_t own_namespace;

	/* Of the firing being put together. */
	struct firing firing;
	struct stack_copy stack;
	VECTOR(struct output) outputs;
	VECTOR(struct value) values;
	VECTOR(void *) owned;
};

void interpreter_init(struct interpreter *interpreter, const struct loaded_script *loaded,
		      const struct run_settings *settings);
void interpreter_fini(struct interpreter *interpreter);

/** False, having done nothing, if it needs an epoch that is not before `quiet_epoch`. */
bool interpret_record(struct interpreter *interpreter, const struct script_record *record,
		      uint32_t quiet_epoch);

/** Hand over the tallies that printa() has not printed. */
void interpret_leftovers(struct interpreter *interpreter);
