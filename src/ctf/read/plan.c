#include "ctf/read/plan.h"

#include "arch/byte_block.h"
#include "ctf/metadata/metadata_build.h"

/* Keeps a run's offsets well inside 32 bits. */
#define MAX_RUN_BITS (1U << 24)

/* Bounds the table of classes by id. */
#define MAX_QUICK_ID 8191

typedef VECTOR(struct ctf_load) load_vector;

struct compiler {
	struct arena *arena;
	bool loads_values;
	bool is_byte_aligned; /* the fields so far are known to end on a byte */
	VECTOR(struct ctf_step) steps;
	struct ctf_step open;
	load_vector numbers, texts;
};

static const struct ctf_step *compile_plan(struct arena *arena,
					   const struct ctf_field *const *fields, size_t count,
					   size_t loaded_count);

static void keep_loads(struct compiler *compiler, struct ctf_step *step)
{
	load_vector *loads = &compiler->numbers;
	size_t number_count = loads->count;
	vector_append(loads, compiler->texts.items, compiler->texts.count);
	if (!loads->count)
		return;
	step->loads =
		arena_copy(compiler->arena, loads->items, loads->count * sizeof(*step->loads));
	step->numbers_end = step->loads + number_count;
	step->texts_end = step->loads + loads->count;
	loads->count = compiler->texts.count = 0;
}

static struct ctf_step *close_step(struct compiler *compiler, enum ctf_tail tail,
				   const struct ctf_field *field)
{
	struct ctf_step step = compiler->open;
	keep_loads(compiler, &step);
	step.tail = tail;
	step.field = field;
	step.slot = field ? field->slot : 0;
	vector_push(&compiler->steps, step);

	compiler->open = (struct ctf_step){ 0 };

	return &compiler->steps.items[compiler->steps.count - 1];
}

/* Add `bits` to the open run or to a new one, and return the bit of the run at which they start. */
static uint64_t extend_run(struct compiler *compiler, uint64_t alignment, uint64_t bits)
{
	struct ctf_step *run = &compiler->open;
	if (compiler->is_byte_aligned)
		alignment = MAX(alignment, 8);
	if (run->bits && (alignment - 1 > run->alignment_mask || run->bits > MAX_RUN_BITS))
		close_step(compiler, CTF_TAIL_NONE, NULL);
	run->alignment_mask |= alignment - 1;
	uint64_t start = ALIGN_UP(run->bits, alignment);
	run->bits = start + bits;
	compiler->is_byte_aligned = alignment >= 8 && bits % 8 == 0;
	return start;
}

/* Whether its value is its bits, in a form that one little-endian load gives. */
static bool is_plain_load(const struct ctf_field *field)
{
	return field->extent == CTF_FIXED && !field->is_reversed && field->length <= 64 &&
	       (field->byte_order == CTF_LITTLE_ENDIAN || field->length == 8) &&
	       (field->kind != CTF_FLOAT || (field->length == 64 && field->exponent_bits == 11));
}

static void compile_number(struct compiler *compiler, const struct ctf_field *field)
{
	bool starts_on_byte = compiler->is_byte_aligned || field->alignment >= 8;
	if (field->extent == CTF_FIXED && !compiler->loads_values && !field->is_key &&
	    !field->roles) {
		extend_run(compiler, field->alignment, field->length);
	} else if (starts_on_byte && is_plain_load(field)) {
		uint64_t start = extend_run(compiler, field->alignment, field->length);
		vector_push(&compiler->numbers,
			    (struct ctf_load){
				    .offset = start / 8,
				    .value_offset = field->slot * sizeof(struct ctf_value),
				    .mask = ctf_low_bits(field->length),
				    .sign_bit = (uint64_t)field->is_signed << (field->length - 1),
			    });
	} else {
		close_step(compiler, CTF_TAIL_FIELD, field);
		compiler->is_byte_aligned = starts_on_byte && field->length % 8 == 0;
	}
	if (field->roles)
		close_step(compiler, CTF_TAIL_ROLES, field);
}

static void compile_bytes(struct compiler *compiler, const struct ctf_field *field)
{
	bool is_utf8 = field->kind == CTF_TEXT && field->unit_bytes == 1;
	if (is_utf8 && field->extent == CTF_FIXED && field->length < MAX_RUN_BITS / 8) {
		uint64_t start = extend_run(compiler, 8, field->length * 8);
		if (compiler->loads_values)
			vector_push(&compiler->texts,
				    (struct ctf_load){
					    .offset = start / 8,
					    .value_offset = field->slot * sizeof(struct ctf_value),
					    .text_bytes = field->length,
					    .end_bit = field->length <= sizeof(byte_block)
							       ? 1U << field->length
							       : 0,
				    });
		return;
	}
	bool is_string = is_utf8 && field->extent == CTF_TERMINATED;
	close_step(compiler, is_string ? CTF_TAIL_STRING : CTF_TAIL_FIELD, field);
	compiler->is_byte_aligned = true;
}

static void compile_branches(struct compiler *compiler, const struct ctf_field *field)
{
	const struct ctf_field *first = field->members;
	compiler->is_byte_aligned = false;
	if (field->kind == CTF_ARRAY && first->kind <= CTF_FLOAT && first->extent == CTF_FIXED &&
	    !first->roles) {
		close_step(compiler, compiler->loads_values ? CTF_TAIL_FIELD : CTF_TAIL_SKIP_ARRAY,
			   field);
		return;
	}
	const struct ctf_step **branches =
		ARENA_ARRAY(compiler->arena, const struct ctf_step *, field->member_count);
	for (uint32_t i = 0; i < field->member_count; i++)
		branches[i] =
			compile_plan(compiler->arena, &(const struct ctf_field *){ first + i }, 1,
				     compiler->loads_values);
	close_step(compiler, CTF_TAIL_FIELD, field)->branches = branches;
}

static void compile_field(struct compiler *compiler, const struct ctf_field *field)
{
	switch (field->kind) {
	case CTF_STRUCT:
		extend_run(compiler, field->alignment, 0);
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

static const struct ctf_step *compile_plan(struct arena *arena,
					   const struct ctf_field *const *fields, size_t count,
					   size_t loaded_count)
{
	struct compiler compiler = { .arena = arena };
	for (size_t i = 0; i < count; i++) {
		compiler.loads_values = i < loaded_count;
		if (fields[i])
			compile_field(&compiler, fields[i]);
	}
	close_step(&compiler, CTF_TAIL_END, NULL);

	const struct ctf_step *plan =
		arena_copy(arena, compiler.steps.items, compiler.steps.count * sizeof(*plan));
	vector_fini(&compiler.steps);
	vector_fini(&compiler.numbers);
	vector_fini(&compiler.texts);
	return plan;
}

static bool is_plain_role(const struct ctf_field *field, enum ctf_role role)
{
	return field->roles == CTF_ROLE_BIT(role) && !field->is_signed &&
	       field->byte_order == CTF_LITTLE_ENDIAN && is_plain_load(field);
}

static bool is_option(const struct ctf_field *header, const struct ctf_field *option,
		      uint32_t member_count, uint64_t low, uint64_t high)
{
	return option->kind == CTF_STRUCT && option->member_count == member_count &&
	       option->alignment <= header->alignment && option->selected_by.count == 1 &&
	       option->selected_by.items->low == low && option->selected_by.items->high == high;
}

/*
 * struct { id; variant <id> { struct { timestamp; } compact; struct { id; timestamp; } extended; }
 * }
 */
static struct ctf_lttng_header find_lttng_header(const struct ctf_field *header)
{
	const struct ctf_lttng_header none = { 0 };
	if (!header || header->member_count != 2 || header->alignment < 8)
		return none;
	const struct ctf_field *id = &header->members[0], *variant = &header->members[1];
	if (!is_plain_role(id, CTF_ROLE_EVENT_ID) || variant->kind != CTF_VARIANT ||
	    variant->link->field != id || variant->member_count != 2)
		return none;
	const struct ctf_field *compact = &variant->members[0], *extended = &variant->members[1];
	uint64_t escape = ctf_low_bits(id->length);
	if (!is_option(header, compact, 1, 0, escape - 1) ||
	    !is_option(header, extended, 2, escape, escape))
		return none;

	const struct ctf_field *time = compact->members, *long_id = &extended->members[0],
			       *long_time = &extended->members[1];
	uint64_t time_shift = ALIGN_UP(id->length, compact->alignment);
	uint64_t long_id_bit = ALIGN_UP(id->length, extended->alignment);
	uint64_t long_time_bit = ALIGN_UP(long_id_bit + 32, long_time->alignment);
	if (!is_plain_role(time, CTF_ROLE_CLOCK) || time_shift + time->length > 64 ||
	    !is_plain_role(long_id, CTF_ROLE_EVENT_ID) || long_id->length != 32 ||
	    long_id_bit % 8 || !is_plain_role(long_time, CTF_ROLE_CLOCK) || long_time->length != 64)
		return none;
	return (struct ctf_lttng_header){ .alignment_mask = header->alignment - 1,
					  .id_mask = escape,
					  .time_shift = time_shift,
					  .time_mask = ctf_low_bits(time->length),
					  .short_bits = time_shift + time->length,
					  .long_bits = long_time_bit + 64,
					  .long_id_offset = long_id_bit / 8,
					  .long_time_offset = long_time_bit / 8 };
}

const struct ctf_step *ctf_plan_packet_header(struct ctf_metadata *metadata)
{
	if (!metadata->packet_header_plan)
		metadata->packet_header_plan =
			compile_plan(metadata->arena, &metadata->packet_header, 1, 1);
	return metadata->packet_header_plan;
}

struct ctf_stream_plans *ctf_plan_stream(struct ctf_metadata *metadata,
					 struct ctf_stream_class *class)
{
	if (!class->plans) {
		struct arena *arena = metadata->arena;
		struct ctf_stream_plans *plans = ARENA_NEW(arena, struct ctf_stream_plans);
		plans->lttng_header = find_lttng_header(class->scopes[CTF_EVENT_HEADER]);
		plans->event_header = compile_plan(arena, &class->scopes[CTF_EVENT_HEADER], 1, 1);
		plans->packet_context =
			compile_plan(arena, &class->scopes[CTF_PACKET_CONTEXT], 1, 1);
		class->plans = plans;
	}
	return class->plans;
}

static bool is_packed(const struct ctf_step *step)
{
	for (; step->alignment_mask < 8 && step->bits % 8 == 0; step++)
		if (step->tail != CTF_TAIL_STRING)
			return step->tail == CTF_TAIL_END;
	return false;
}

void ctf_plan_event(struct ctf_metadata *metadata, struct ctf_event_class *class)
{
	enum ctf_scope last_loaded = class->want == CTF_WANT_FIELDS	? CTF_PAYLOAD
				     : class->want == CTF_WANT_CONTEXTS ? CTF_SPECIFIC_CONTEXT
									: CTF_EVENT_HEADER;
	class->plan =
		compile_plan(metadata->arena, &class->scopes[CTF_COMMON_CONTEXT],
			     CTF_SCOPE_COUNT - CTF_COMMON_CONTEXT, last_loaded - CTF_EVENT_HEADER);
	class->has_packed_plan = is_packed(class->plan);

	struct ctf_stream_plans *plans = class->stream_class->plans;
	plans->most_slots = MAX(plans->most_slots, class->slot_count);
	// That shortcut stores none of the header's values.
	if (!plans->lttng_header.short_bits || class->id > MAX_QUICK_ID ||
	    class->scopes[CTF_EVENT_HEADER]->is_key)
		return;
	if (class->id >= plans->quick_class_count) {
		uint64_t count = 2 * class->id + 1;
		const struct ctf_event_class **classes =
			ARENA_ARRAY(metadata->arena, const struct ctf_event_class *, count);
		struct ctf_outline *outlines =
			ARENA_ARRAY(metadata->arena, struct ctf_outline, count);
		for (uint64_t id = 0; id < plans->quick_class_count; id++) {
			classes[id] = plans->quick_classes[id];
			outlines[id] = plans->outlines[id];
		}
		plans->outlines = outlines;
		plans->quick_classes = classes;
		plans->quick_class_count = count;
	}
	plans->quick_classes[class->id] = class;
	plans->outlines[class->id] = (struct ctf_outline){
		.is_packed = class->has_packed_plan,
		.first_bytes = class->plan->bits / 8,
		.after_string = class->plan->tail == CTF_TAIL_STRING ? class->plan + 1 : NULL
	};
}
