/* The variables that tell of the firing: its probe, its arguments, its thread and its time. */
#include "record/dlang/builtins/builtin.h"
#include "record/dlang/providers/provider.h"

#include <string.h>

static void generate_field(struct generator *generator, const struct node *node, struct place to)
{
	(void)to;
	emit_load(generator->code, R0, (struct place){ WORKSPACE, node->builtin->detail },
		  node->type->size);
}

static void generate_id(struct generator *generator, const struct node *node, struct place to)
{
	(void)to;
	emit_load(generator->code, R0, IN_PROBE(id), node->type->size);
}

static struct error *check_execname(struct checker *checker, struct node *node)
{
	(void)checker;
	node->capacity = sizeof(((struct workspace *)0)->name);
	return NULL;
}

/* The kernel pads it with zeros. */
static void generate_execname(struct generator *generator, const struct node *node, struct place to)
{
	for (uint32_t at = 0; at < node->capacity; at += sizeof(uint64_t)) {
		emit_load(generator->code, R0, place_plus(IN_WORKSPACE(name), at),
			  sizeof(uint64_t));
		emit_store(generator->code, place_plus(to, at), R0, sizeof(uint64_t));
	}
}

/* A key costs by its size, so it is only as long as this clause's probes need. */
static struct error *check_probe_name(struct checker *checker, struct node *node)
{
	node->capacity = 1;
	if (checker->clause->hooks & HOOK_BIT(HOOK_USER))
		node->capacity = sizeof(((struct probe_names *)0)->function);
	vector_foreach(probe, &checker->script->probes) {
		const char *name = (const char *)&(*probe)->entry.names + node->builtin->detail;
		if (probe_has_clause(*probe, checker->clause))
			node->capacity = MAX(node->capacity, strlen(name) + 1);
	}
	return NULL;
}

static void generate_probe_name(struct generator *generator, const struct node *node,
				struct place to)
{
	generate_copy(generator, to, place_plus(IN_PROBE(names), node->builtin->detail),
		      node->capacity);
}

static void load_argument(struct generator *generator, uint32_t index)
{
	struct place place = generator->hook == HOOK_ERROR ? IN_WORKSPACE(error_arguments)
							   : IN_WORKSPACE(arguments);
	place = place_plus(place, index * sizeof(uint64_t));
	// Where each probe has them somewhere else, only those that are used are read.
	if (generator->hook == HOOK_USER || generator->hook == HOOK_TRACEPOINT)
		CALL_OR_FAULT(generator, "read_argument", ADDRESS_OF(place),
			      ADDRESS_OF(place_plus(IN_PROBE(arguments),
						    index * sizeof(struct argument_place))));
	emit_load(generator->code, R0, place, sizeof(uint64_t));
}

static void generate_argument(struct generator *generator, const struct node *node, struct place to)
{
	(void)to;
	load_argument(generator, node->builtin->detail);
}

static struct error *check_args(struct checker *checker, struct node *node)
{
	uint64_t index = node->operands[0]->number;
	if (index >= ARGUMENT_LIMIT)
		return error_at(node->position, E_ARGUMENTS, "args[] goes from 0 to %d",
				ARGUMENT_LIMIT - 1);
	const struct type *type = checker->clause->hooks & HOOK_BIT(HOOK_USER) ? &type_long : NULL;
	vector_foreach(probe, &checker->script->probes) {
		if (!probe_has_clause(*probe, checker->clause))
			continue;
		const struct type *own = (*probe)->argument_types[index];
		if (!own)
			return error_at(node->position, E_ARGUMENTS, "%s has no args[%ju]",
					probe_full_name(*probe).text, (uintmax_t)index);
		if (type && own != type &&
		    !(own->kind == TYPE_INTEGER && type->kind == TYPE_INTEGER))
			return error_at(
				node->position, E_TYPE,
				"args[%ju] is of type %s in %s, but of type %s in another of this clause's probes",
				(uintmax_t)index, own->name, probe_full_name(*probe).text,
				type->name);
		type = type && own != type ? &type_long : own;
	}
	node->type = type ?: &type_long;
	return NULL;
}

static void generate_args(struct generator *generator, const struct node *node, struct place to)
{
	load_argument(generator, node->operands[0]->number);
	if (node->type->kind != TYPE_STRING) {
		generate_conversion(generator, &type_long, node->type);
		return;
	}
	struct place address = keep(generator);
	CALL_OR_FAULT(generator, "read_string", ADDRESS_OF(to), VALUE_AT(address),
		      NUMBER(node->capacity));
}

static void generate_reading(struct generator *generator, const struct node *node, struct place to)
{
	(void)to;
	CALL(generator, node->builtin->runtime, THE_WORKSPACE);
}

static struct error *check_vtimestamp(struct checker *checker, struct node *node)
{
	(void)node;
	checker->script->hooks |= HOOK_BIT(HOOK_THREAD_CLOCK);
	return NULL;
}

static struct error *check_ustackdepth(struct checker *checker, struct node *node)
{
	checker->script->counts_call_depth = true;
	return checker->clause->hooks & ~HOOK_BIT(HOOK_USER)
		       ? error_at(node->position, E_UNSUPPORTED,
				  "ustackdepth is supported only in a process's own probes")
		       : NULL;
}

static void generate_uregs(struct generator *generator, const struct node *node, struct place to)
{
	struct operand index = number_operand(generator, node->operands[0]);
	to = temporary(generator, sizeof(uint64_t));
	CALL_OR_FAULT(generator, "read_user_register", ADDRESS_OF(to), index);
	emit_load(generator->code, R0, to, sizeof(uint64_t));
}

#define FIELD(name, type, member)                                                            \
	{                                                                                    \
		name, "", type, generate_field, .detail = offsetof(struct workspace, member) \
	}
#define NAME(name, member)                                                     \
	{                                                                      \
		name, "", &type_string, generate_probe_name, check_probe_name, \
			.detail = offsetof(struct probe_names, member)         \
	}
#define ARGUMENT(index)                                                            \
	{                                                                          \
		"arg" #index, "", &type_long, generate_argument, .detail = (index) \
	}

static const struct type type_task = { TYPE_STRUCT, .name = "struct task_struct" };
static const struct type type_task_pointer = { TYPE_POINTER, "struct task_struct *", 8, 8,
					       .element = &type_task };

const struct builtin context_variables[] = {
	FIELD("pid", &type_int, pid),
	FIELD("tid", &type_int, tid),
	FIELD("cpu", &type_int, cpu),
	FIELD("errno", &type_int, error_number),
	FIELD("curthread", &type_task_pointer, task),
	{ "execname", "", &type_string, generate_execname, .check = check_execname },
	{ "id", "", &type_uint, .generate = generate_id },
	NAME("probeprov", provider),
	NAME("probemod", module),
	NAME("probefunc", function),
	NAME("probename", name),
	ARGUMENT(0),
	ARGUMENT(1),
	ARGUMENT(2),
	ARGUMENT(3),
	ARGUMENT(4),
	ARGUMENT(5),
	ARGUMENT(6),
	ARGUMENT(7),
	ARGUMENT(8),
	ARGUMENT(9),
	{ "args", "c", NULL, generate_args, .check = check_args },
	{ "uregs", "n", &type_ulong, .generate = generate_uregs },
	{ "ustackdepth", "", &type_uint, generate_field, check_ustackdepth,
	  .detail = offsetof(struct workspace, call_depth) },
	{ "timestamp", "", &type_ulong, generate_reading, .runtime = "firing_time" },
	{ "walltimestamp", "", &type_long, generate_reading, .runtime = "wall_time" },
	{ "vtimestamp", "", &type_ulong, generate_reading, check_vtimestamp,
	  .runtime = "thread_time" },
	{ 0 },
};
