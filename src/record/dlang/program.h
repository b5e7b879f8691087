/*
 * The compiler's model of a script, which the parser, the checker and the generator fill in by
 * turns, and which the reader then consults. It all lies in one arena. script.h defines the terms.
 */
#pragma once

#include "base/map.h"
#include "record/bpfgen/assembler.h"
#include "record/dlang/bpf/shared.h"
#include "record/dlang/format.h"
#include "record/dlang/options.h"
#include "record/dlang/syntax/tree.h"

#define KEY_LIMIT 16

/* The keys of an associative array or an aggregation. */
struct tuple {
	uint32_t count;
	const struct type *types[KEY_LIMIT];
	uint32_t sizes[KEY_LIMIT]; /* multiples of 8 */
};

struct variable {
	const char *name;
	enum scope scope;
	const struct type *type;
	struct tuple keys;
	bool is_implicit; /* its type comes from what is assigned to it */
	uint32_t id;
	uint32_t offset; /* among the globals, or the clause-local variables */
};

enum aggregating {
	AGGREGATE_COUNT,
	AGGREGATE_SUM,
	AGGREGATE_AVG,
	AGGREGATE_MIN,
	AGGREGATE_MAX,
	AGGREGATE_QUANTIZE,
	AGGREGATE_LQUANTIZE,
};

struct aggregation {
	const char *name; /* with the @ */
	uint32_t index;
	enum aggregating function;
	struct scale scale; /* no buckets, unless it is a distribution */
	struct tuple keys;
	/* Keys that are stacks or symbols are known only to the reader, so it gets each update. */
	bool is_recorded;
};

enum action_kind {
	ACTION_PRINTF,
	ACTION_SYSTEM,
	ACTION_TRACE,
	ACTION_EXIT,
	ACTION_ATTACH_STACK,
	ACTION_AGGREGATE, /* slots: the keys, the value, its weight */
	/* These end an epoch (see run/aggregation_reader.h), whose number is in their last slot. */
	ACTION_PRINTA,
	ACTION_CLEAR,
	ACTION_TRUNC,
	ACTION_NORMALIZE,
	ACTION_DENORMALIZE,
};

/* Eight bytes of a record: a number, or a struct piece that locates a string or a stack. */
struct slot {
	const struct type *type;
	const struct node *node; /* NULL if the action fills it in by itself */
	uint32_t offset;
};

/* What a clause leaves for the reader to do. */
struct action {
	enum action_kind kind;
	uint32_t index; /* in its clause */
	struct format format;
	struct slot *slots;
	uint32_t slot_count;
	struct aggregation **aggregations;
	uint32_t aggregation_count;
};

struct description {
	struct position position;
	const char *text;
	const char *provider, *module, *function, *name; /* patterns; an empty one matches all */
	bool is_of_processes;
	pid_t pid; /* of that process; 0 for all that are traced */
	bool has_matched;
	bool has_met_stripped_program;
};

struct clause {
	uint32_t index, source_index;
	VECTOR(struct description) descriptions;
	size_t probe_count;
	struct node *predicate; /* or NULL */
	struct node *body;	/* a block */
	uint64_t hooks;		/* a bit for each */
	VECTOR(struct action *) actions;
	uint32_t slots_end; /* in its record */
	bool has_exit;
};

struct probe {
	struct probe_entry entry;
	enum hook hook;
	/*
	 * By its hook: a system call's number, an interval in ns, a tracepoint's id, or a file
	 * offset.
	 */
	uint64_t number;
	const struct type *argument_types[ARGUMENT_LIMIT]; /* for args[] */
	/* The rest is for probes in a process. */
	const struct probed_file *file;
	pid_t pid;
	enum {
		PROBE_STATIC,
		PROBE_ENTRY,
		PROBE_RETURN,
	} kind;
	uint64_t address;	/* in the file, of a static probe or a function */
	uint64_t entry_address; /* of the instruction that each call of that function begins with */
	uint64_t semaphore_offset;
};

/* A hash map for the variables or aggregations that have keys and values of these sizes. */
struct pool {
	const char *name;
	bool is_for_aggregations;
	uint32_t key_size, value_size;
};

struct script {
	struct arena *arena;
	struct script_options options;
	string_vector arguments;
	pid_t target;
	uint32_t source_count; /* parsed so far */

	/* What declarations and assignments have named. */
	struct map types, tags, inlines, variables[SCOPE_COUNT];
	uint32_t variable_count;
	uint32_t globals_size, locals_size;
	VECTOR(struct aggregation *) aggregations;
	VECTOR(struct clause *) clauses;

	VECTOR(struct probe *) probes; /* by index, less one */
	struct map probes_by_place;
	struct map files, searches; /* see providers/process.c */
	bool has_collector, names_user_code, counts_call_depth;
	uint64_t hooks;

	VECTOR(struct pool) pools;
	uint32_t workspace_size;
	struct code code[HOOK_COUNT];
};

#define HOOK_BIT(hook) (1ULL << (hook))

static inline bool probe_has_clause(const struct probe *probe, const struct clause *clause)
{
	return probe->entry.clauses[clause->index / 64] >> clause->index % 64 & 1;
}

static inline uint32_t tuple_size(const struct tuple *tuple)
{
	uint32_t size = 0;
	for (uint32_t i = 0; i < tuple->count; i++)
		size += tuple->sizes[i];
	return size;
}

static inline uint32_t variable_size(const struct script *script, const struct variable *variable)
{
	return variable->type->kind == TYPE_STRING ? RECORD_STEP(script->options.strsize)
						   : sizeof(uint64_t);
}
