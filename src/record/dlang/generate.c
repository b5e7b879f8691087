/* Generates each hook's function from its clauses, and the code that follows a fault. */
#include "record/dlang/generate.h"

#define STORAGE_LIMIT (512 << 10)
#define POOL_LIMIT 40

struct fault_exit {
	label entry;
	uint32_t statement, line;
};

typedef VECTOR(struct fault_exit) fault_exit_vector;

struct place temporary(struct generator *generator, uint32_t size)
{
	struct place place = { LOCALS, generator->top };
	// Past the limit the script is refused, and the places do not matter.
	generator->top = MIN(generator->top + RECORD_STEP(size), STORAGE_LIMIT + 1);
	generator->highest = MAX(generator->highest, generator->top);
	return place;
}

struct place keep(struct generator *generator)
{
	struct place place = temporary(generator, sizeof(uint64_t));
	emit_store(generator->code, place, R0, sizeof(uint64_t));
	return place;
}

struct operand number_operand(struct generator *generator, const struct node *node)
{
	if (node->is_constant)
		return NUMBER(node->number);
	generate_number(generator, node);
	return VALUE_AT(keep(generator));
}

struct operand string_operand(struct generator *generator, const struct node *node)
{
	struct place place = temporary(generator, node->capacity);
	generate_string(generator, node, place);
	return ADDRESS_OF(place);
}

void load_operand(struct generator *generator, enum reg to, struct operand operand)
{
	if (operand.kind == OPERAND_NUMBER)
		emit_number(generator->code, to, operand.number);
	else if (operand.kind == OPERAND_VALUE)
		emit_load(generator->code, to, operand.place, sizeof(uint64_t));
	else
		emit_address(generator->code, to, operand.place);
}

void load_operands(struct generator *generator, const struct operand *operands, size_t count)
{
	for (size_t i = 0; i < count; i++)
		load_operand(generator, R1 + i, operands[i]);
}

void generate_copy(struct generator *generator, struct place to, struct place from,
		   uint32_t capacity)
{
	LOAD_ARGUMENTS(generator, ADDRESS_OF(to), NUMBER(capacity), ADDRESS_OF(from));
	emit_helper(generator->code, BPF_FUNC_probe_read_kernel_str);
}

void generate_fault(struct generator *generator, enum fault fault)
{
	emit_store_number(generator->code, IN_WORKSPACE(fault), fault, sizeof(uint32_t));
	emit_store_number(generator->code, IN_WORKSPACE(site.value), 0, sizeof(uint64_t));
	emit_jump(generator->code, generator->fault);
}

const char *pool_for(struct script *script, struct pool shape)
{
	vector_foreach(pool, &script->pools)
		if (pool->is_for_aggregations == shape.is_for_aggregations &&
		    pool->key_size == shape.key_size && pool->value_size == shape.value_size)
			return pool->name;
	shape.name = arena_printf(script->arena, "pool%zu", script->pools.count);
	vector_push(&script->pools, shape);
	return shape.name;
}

static void begin_statement(struct generator *generator, fault_exit_vector *exits,
			    const struct node *node, uint32_t number)
{
	generator->top = generator->script->locals_size;
	generator->fault = label_new(generator->code);
	vector_push(exits, (struct fault_exit){ generator->fault, number, node->position.line });
}

static void load_record_names(struct generator *generator)
{
	emit_move(generator->code, R1, WORKSPACE);
	emit_load(generator->code, R2, IN_PROBE(index), sizeof(uint32_t));
	emit_number(generator->code, R3, generator->clause->index);
}

/* A clause with no statements shows just that its probe fired. */
static void submit_record(struct generator *generator, label done)
{
	struct code *code = generator->code;
	const struct clause *clause = generator->clause;
	if (clause->body->count) {
		struct place flags = place_plus(IN_WORKSPACE(record), sizeof(struct firing_header));
		emit_number(code, R0, 0);
		for (uint32_t i = 0; i < clause->actions.count; i += sizeof(uint64_t)) {
			emit_load(code, R1, place_plus(flags, i), sizeof(uint64_t));
			emit_operation(code, BPF_OR, R0, R1);
		}
		emit_jump_if_number(code, R0, BPF_JEQ, 0, done);
	}
	load_record_names(generator);
	emit_call(code, "record_submit");
}

static void generate_fault_exits(struct generator *generator, const fault_exit_vector *exits)
{
	struct code *code = generator->code;
	label common = label_new(code);
	vector_foreach(exit, exits) {
		label_put(code, exit->entry);
		emit_store_number(code, IN_WORKSPACE(site.statement), exit->statement,
				  sizeof(uint32_t));
		emit_store_number(code, IN_WORKSPACE(site.line), exit->line, sizeof(uint32_t));
		emit_jump(code, common);
	}
	label_put(code, common);
	load_record_names(generator);
	emit_call(code, "record_fault");
	if (generator->hook == HOOK_ERROR || !(generator->script->hooks & HOOK_BIT(HOOK_ERROR)))
		return;
	emit_move(code, R1, CONTEXT);
	emit_move(code, R2, WORKSPACE);
	emit_call(code, "run_error_clauses");
}

static void generate_clause(struct generator *generator, const struct clause *clause)
{
	struct code *code = generator->code;
	AUTO_VECTOR fault_exit_vector exits = { 0 };
	label done = label_new(code);
	generator->clause = clause;
	emit_load(code, R0, place_plus(IN_PROBE(clauses), clause->index / 8), 1);
	emit_operation_with(code, BPF_AND, R0, 1 << clause->index % 8);
	emit_jump_if_number(code, R0, BPF_JEQ, 0, done);
	if (clause->predicate) {
		begin_statement(generator, &exits, clause->predicate, 0);
		generate_branch(generator, clause->predicate, false, done);
	}

	bool records = clause->actions.count || !clause->body->count;
	if (records)
		emit_store_number(code, IN_WORKSPACE(record_size), clause->slots_end,
				  sizeof(uint32_t));
	for (uint32_t i = 0; i < clause->actions.count; i += sizeof(uint64_t))
		emit_store_number(
			code, place_plus(IN_WORKSPACE(record), sizeof(struct firing_header) + i), 0,
			sizeof(uint64_t));
	for (uint32_t i = 0; i < clause->body->count; i++) {
		begin_statement(generator, &exits, clause->body->operands[i], i + 1);
		generate_effect(generator, clause->body->operands[i]);
	}
	if (records)
		submit_record(generator, done);
	emit_jump(code, done);
	generate_fault_exits(generator, &exits);
	label_put(code, done);
}

static void return_if_exited(struct code *code)
{
	label go_on = label_new(code);
	emit_load(code, R0, IN_WORKSPACE(has_exited), sizeof(uint32_t));
	emit_jump_if_number(code, R0, BPF_JEQ, 0, go_on);
	emit_return(code);
	label_put(code, go_on);
}

static void find_error_probe(struct generator *generator)
{
	struct code *code = generator->code;
	label found = label_new(code);
	emit_map(code, R1, "probes");
	emit_map_value(code, R2, ".data.script",
		       offsetof(struct script_state, hook_probes[HOOK_ERROR]));
	emit_helper(code, BPF_FUNC_map_lookup_elem);
	emit_jump_if_number(code, R0, BPF_JNE, 0, found);
	emit_return(code);
	label_put(code, found);
	emit_move(code, PROBE, R0);
}

/* The arguments are those of run_clauses() and run_error_clauses(). */
static void generate_prologue(struct generator *generator)
{
	struct code *code = generator->code;
	emit_move(code, CONTEXT, R1);
	emit_move(code, WORKSPACE, R2);
	emit_address(code, LOCALS, (struct place){ R2, sizeof(struct workspace) });
	if (generator->hook == HOOK_ERROR) {
		find_error_probe(generator);
		return;
	}
	emit_move(code, PROBE, R3);
	map_foreach(entry, &generator->script->variables[SCOPE_CLAUSE]) {
		const struct variable *variable = entry->value;
		emit_store_number(code, (struct place){ LOCALS, variable->offset }, 0,
				  sizeof(uint64_t));
	}
}

static struct error *too_large(const struct clause *clause, const char *what)
{
	return error_at(clause->descriptions.items[0].position, E_LIMIT, "%s", what);
}

static struct error *generate_hook(struct generator *generator, enum hook hook)
{
	struct script *script = generator->script;
	const struct clause *largest = NULL;
	size_t largest_size = 0;
	generator->hook = hook;
	generator->code = &script->code[hook];
	generate_prologue(generator);
	vector_foreach(clause, &script->clauses) {
		if (!((*clause)->hooks & HOOK_BIT(hook)))
			continue;
		size_t before = generator->code->instructions.count;
		generate_clause(generator, *clause);
		if ((*clause)->has_exit && hook != HOOK_END)
			return_if_exited(generator->code);
		if (generator->code->instructions.count - before > largest_size) {
			largest_size = generator->code->instructions.count - before;
			largest = *clause;
		}
		if (MAX(generator->highest, script->globals_size) > STORAGE_LIMIT)
			return too_large(
				*clause,
				"the variables and strings take over 512 KiB; lower strsize");
		if (script->pools.count > POOL_LIMIT)
			return too_large(*clause, "there are too many different shapes of key");
	}
	emit_return(generator->code);
	return code_finish(generator->code) || !largest
		       ? NULL
		       : too_large(largest, "this clause is too long for BPF; split it");
}

static uint32_t lay_out_variables(struct script *script, enum scope scope)
{
	uint64_t size = 0;
	map_foreach(entry, &script->variables[scope]) {
		struct variable *variable = entry->value;
		variable->offset = size;
		if (!variable->keys.count)
			size = MIN(size + variable_size(script, variable), STORAGE_LIMIT + 1);
	}
	return size;
}

struct error *generate_script(struct script *script)
{
	script->globals_size = lay_out_variables(script, SCOPE_GLOBAL);
	script->locals_size = lay_out_variables(script, SCOPE_CLAUSE);
	struct generator generator = { .script = script, .highest = script->locals_size };
	for (enum hook hook = 0; hook < HOOK_COUNT; hook++)
		if (script->hooks & HOOK_BIT(hook))
			TRY(generate_hook(&generator, hook));
	script->workspace_size =
		ALIGN_UP(sizeof(struct workspace) + generator.highest + sizeof(struct string), 64);
	return NULL;
}
