#include "ctf/plan.h"

#include "ctf/metadata_build.h"

/* Keeps a run's offsets well inside 32 bits. */
#define MAX_RUN_BITS (1U << 24)

struct compiler {
	struct arena *arena;
	bool loads_values;
	VECTOR(struct ctf_op) ops;
	bool is_byte_aligned; /* known to be so, after the steps so far */
	bool has_open_run;
	size_t run; /* its position among the steps */
};

static const struct ctf_op *compile_plan(struct arena *arena, const struct ctf_field *const *fields,
					 size_t count, bool loads_values);

static void close_run(struct compiler *compiler, bool is_byte_aligned)
{
	compiler->has_open_run = false;
	compiler->is_byte_aligned = is_byte_aligned;
}

/* Add `bits` to the open run or to a new one. False if their place in a byte is not known. */
static bool extend_run(struct compiler *compiler, uint32_t alignment, uint32_t bits,
		       uint32_t *offset)
{
	if (!compiler->has_open_run || alignment - 1 > compiler->ops.items[compiler->run].mask ||
	    compiler->ops.items[compiler->run].size > MAX_RUN_BITS) {
		if (alignment < 8 && !compiler->is_byte_aligned) {
			close_run(compiler, false);
			return false;
		}
		compiler->has_open_run = true;
		compiler->run = compiler->ops.count;
		vector_push(&compiler->ops,
			    (struct ctf_op){ .code = CTF_OP_RUN, .mask = MAX(alignment, 8) - 1 });
	}
	struct ctf_op *run = &compiler->ops.items[compiler->run];
	*offset = ALIGN_UP(run->size, alignment);
	run->size = *offset + bits;
	compiler->is_byte_aligned = run->size % 8 == 0;
	return true;
}

static void emit_for_field(struct compiler *compiler, enum ctf_opcode code,
			   const struct ctf_field *field, uint32_t offset)
{
	vector_push(&compiler->ops,
		    (struct ctf_op){
			    .code = code, .slot = field->slot, .offset = offset, .field = field });
}

/* Whether its value is its bits, in a form that one little-endian load gives. */
static bool is_plain_load(const struct ctf_field *field, uint32_t offset)
{
	bool is_within_byte = offset % 8 == 0 && field->length == 8;
	return field->extent == CTF_FIXED && !field->is_reversed &&
	       (field->byte_order == CTF_LITTLE_ENDIAN || is_within_byte) &&
	       offset % 8 + field->length <= 64 &&
	       (field->kind != CTF_FLOAT || (field->length == 64 && field->exponent_bits == 11));
}

static void compile_number(struct compiler *compiler, const struct ctf_field *field)
{
	uint32_t offset;
	if (field->extent != CTF_FIXED ||
	    !extend_run(compiler, field->alignment, field->length, &offset)) {
		emit_for_field(compiler, CTF_OP_FIELD, field, 0);
		close_run(compiler, field->extent != CTF_FIXED);
	} else if (!compiler->loads_values && !field->is_key && !field->roles) {
		return;
	} else if (is_plain_load(field, offset)) {
		vector_push(&compiler->ops,
			    (struct ctf_op){
				    .code = CTF_OP_LOAD,
				    .slot = field->slot,
				    .offset = offset / 8,
				    .shift = offset % 8,
				    .mask = ctf_low_bits(field->length),
				    .sign_bit = (uint64_t)field->is_signed << (field->length - 1),
			    });
	} else {
		emit_for_field(compiler, CTF_OP_LOAD_SCALAR, field, offset);
	}
	if (field->roles)
		emit_for_field(compiler, CTF_OP_ROLES, field, 0);
}

static void compile_bytes(struct compiler *compiler, const struct ctf_field *field)
{
	bool is_utf8 = field->kind == CTF_TEXT && field->unit_bytes == 1;
	uint32_t offset;
	if (is_utf8 && field->extent == CTF_FIXED && field->length < MAX_RUN_BITS / 8 &&
	    extend_run(compiler, 8, field->length * 8, &offset)) {
		if (compiler->loads_values)
			vector_push(&compiler->ops, (struct ctf_op){ .code = CTF_OP_LOAD_TEXT,
								     .slot = field->slot,
								     .offset = offset / 8,
								     .size = field->length });
		return;
	}
	bool is_string = is_utf8 && field->extent == CTF_TERMINATED;
	emit_for_field(compiler, is_string ? CTF_OP_STRING : CTF_OP_FIELD, field, 0);
	close_run(compiler, true);
}

static void compile_branches(struct compiler *compiler, const struct ctf_field *field)
{
	const struct ctf_field *first = field->members;
	close_run(compiler, false);
	if (field->kind == CTF_ARRAY && first->kind <= CTF_FLOAT && first->extent == CTF_FIXED &&
	    !first->roles) {
		emit_for_field(compiler, compiler->loads_values ? CTF_OP_FIELD : CTF_OP_SKIP_ARRAY,
			       field, 0);
		return;
	}
	const struct ctf_op **branches =
		ARENA_ARRAY(compiler->arena, const struct ctf_op *, field->member_count);
	for (uint32_t i = 0; i < field->member_count; i++)
		branches[i] =
			compile_plan(compiler->arena, &(const struct ctf_field *){ first + i }, 1,
				     compiler->loads_values);
	emit_for_field(compiler, CTF_OP_FIELD, field, 0);
	compiler->ops.items[compiler->ops.count - 1].branches = branches;
}

static void compile_field(struct compiler *compiler, const struct ctf_field *field)
{
	uint32_t offset;
	switch (field->kind) {
	case CTF_STRUCT:
		if (field->alignment > 1 && !extend_run(compiler, field->alignment, 0, &offset))
			vector_push(&compiler->ops,
				    (struct ctf_op){ .code = CTF_OP_RUN,
						     .mask = field->alignment - 1 });
		for (uint32_t i = 0; i < field->member_count; i++)
			compile_field(compiler, &field->members[i]);
		break;
	case CTF_TEXT:
	case CTF_BLOB:
		compile_bytes(compiler, field);
		break;
	case CTF_ARRAY:
	case CTF_VARIANT:
	case CTF_OPTIONAL:
		compile_branches(compiler, field);
		break;
	default:
		compile_number(compiler, field);
	}
}

static const struct ctf_op *compile_plan(struct arena *arena, const struct ctf_field *const *fields,
					 size_t count, bool loads_values)
{
	struct compiler compiler = { .arena = arena, .loads_values = loads_values };
	for (size_t i = 0; i < count; i++)
		if (fields[i])
			compile_field(&compiler, fields[i]);
	vector_push(&compiler.ops, (struct ctf_op){ .code = CTF_OP_END });

	const struct ctf_op *plan =
		arena_copy(arena, compiler.ops.items, compiler.ops.count * sizeof(*plan));
	vector_fini(&compiler.ops);
	return plan;
}

static bool has_only_role(const struct ctf_field *field, enum ctf_role role)
{
	return field->roles == CTF_ROLE_BIT(role) && !field->is_signed &&
	       field->byte_order == CTF_LITTLE_ENDIAN && is_plain_load(field, 0);
}

/* struct { id; variant <id> { struct { timestamp; } for ids from 0; ... } } */
static struct ctf_short_header find_short_header(const struct ctf_field *header)
{
	const struct ctf_short_header none = { 0 };
	if (!header || header->member_count != 2 || header->alignment < 8)
		return none;
	const struct ctf_field *id = &header->members[0], *variant = &header->members[1];
	if (!has_only_role(id, CTF_ROLE_EVENT_ID) || variant->kind != CTF_VARIANT ||
	    variant->link->field != id || !variant->member_count)
		return none;
	const struct ctf_field *option = &variant->members[0], *time = option->members;
	if (option->kind != CTF_STRUCT || option->member_count != 1 ||
	    !has_only_role(time, CTF_ROLE_CLOCK) || time->is_key ||
	    option->alignment > header->alignment || option->selected_by.count != 1 ||
	    option->selected_by.items[0].low != 0)
		return none;

	uint64_t time_shift = ALIGN_UP(id->length, option->alignment);
	if (time_shift + time->length > 64)
		return none;
	return (struct ctf_short_header){ .bits = time_shift + time->length,
					  .time_shift = time_shift,
					  .alignment_mask = header->alignment - 1,
					  .id_mask = ctf_low_bits(id->length),
					  .last_id = option->selected_by.items[0].high,
					  .time_mask = ctf_low_bits(time->length),
					  .id_slot = id->slot };
}

const struct ctf_op *ctf_plan_packet_header(struct ctf_metadata *metadata)
{
	if (!metadata->packet_header_plan)
		metadata->packet_header_plan =
			compile_plan(metadata->arena, &metadata->packet_header, 1, true);
	return metadata->packet_header_plan;
}

const struct ctf_stream_plans *ctf_plan_stream(struct ctf_metadata *metadata,
					       struct ctf_stream_class *class)
{
	if (!class->plans) {
		struct arena *arena = metadata->arena;
		struct ctf_stream_plans *plans = ARENA_NEW(arena, struct ctf_stream_plans);
		plans->short_header = find_short_header(class->scopes[CTF_EVENT_HEADER]);
		plans->event_header =
			compile_plan(arena, &class->scopes[CTF_EVENT_HEADER], 1, true);
		plans->packet_context =
			compile_plan(arena, &class->scopes[CTF_PACKET_CONTEXT], 1, true);
		class->plans = plans;
	}
	return class->plans;
}

const struct ctf_op *ctf_plan_event(struct ctf_metadata *metadata,
				    const struct ctf_event_class *class, bool loads_values)
{
	return compile_plan(metadata->arena, &class->scopes[CTF_COMMON_CONTEXT],
			    CTF_SCOPE_COUNT - CTF_COMMON_CONTEXT, loads_values);
}
