/*
 * Runs a channel's filters on an event, before it goes into a ring. The first event of a class
 * after a change of rules finds each operand among its fields, and stores that binding (binding.h)
 * in the channel for all processes to use.
 */
#include "base/pattern.h"
#include "inprocess/tracer/binding.h"
#include "inprocess/tracer/event.h"
#include "inprocess/tracer/thread.h"

#include <sched.h>
#include <string.h>

struct fetch_context {
	const struct bound_filter *bound;
	const struct event_values *values;
};

// clang-format off
#define CONTEXT(name, member, how, needs) \
	{ name, { FROM_IDENTITY, how, sizeof(((struct identity *)0)->member), needs, offsetof(struct identity, member), 0 } }
#define ID(name, member) CONTEXT(name, member, FILTER_INTEGER, CHANNEL_WITH_IDS)
#define NAMESPACE(index, name) CONTEXT(#name "_ns", namespaces[index], FILTER_INTEGER, CHANNEL_WITH_NAMESPACES),

static const struct {
	char name[12];
	struct operand operand;
} contexts[] = {
	CONTEXT("vpid", pid, FILTER_INTEGER, 0),
	CONTEXT("vtid", tid, FILTER_INTEGER, 0),
	CONTEXT("procname", name, FILTER_TEXT, 0),
	CONTEXT("pthread_id", pthread_id, FILTER_INTEGER, 0),
	ID("vuid", uids[0]), ID("veuid", uids[1]), ID("vsuid", uids[2]),
	ID("vgid", gids[0]), ID("vegid", gids[1]), ID("vsgid", gids[2]),
	IDENTITY_NAMESPACES(NAMESPACE)
	{ "ip", { .origin = FROM_SLOT, .size = CALLER_SIZE } },
	{ "cpu_id", { .origin = FROM_CPU } },
};
// clang-format on

static bool bind_context(const char *name, struct operand *operand)
{
	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++) {
		*operand = contexts[i].operand;
		if (strcmp(contexts[i].name, name) == 0)
			return true;
	}
	return false;
}

static bool bind_to_field(const struct tracelight_abi_field *field,
			  const struct filter_operand *path, struct operand *operand)
{
	bool is_list =
		field->shape == TRACELIGHT_ABI_ARRAY || field->shape == TRACELIGHT_ABI_SEQUENCE;
	bool is_text = field->shape == TRACELIGHT_ABI_STRING || field->flags & TRACELIGHT_ABI_TEXT;
	operand->size = field->size;
	operand->flags = field->flags;
	if (path->part_count == 2 && path->is_index[1]) {
		operand->index = path->parts[1];
		return is_list;
	}
	operand->type = is_text				       ? FILTER_TEXT
			: field->shape == TRACELIGHT_ABI_FLOAT ? FILTER_FLOAT
							       : FILTER_INTEGER;
	return path->part_count == 1 && (is_text || !is_list);
}

static bool bind_field(const struct tracelight_abi_field *fields, const char *name,
		       const struct filter_operand *path, struct operand *operand)
{
	uint32_t offset = CALLER_SIZE, piece = 0;
	for (int round = 0; round <= TRACELIGHT_ABI_UNWRITTEN; round += TRACELIGHT_ABI_UNWRITTEN) {
		for (const struct tracelight_abi_field *field = fields; field->name; field++) {
			if ((field->flags & TRACELIGHT_ABI_UNWRITTEN) != round)
				continue;
			if (strcmp(field->name, name) == 0) {
				operand->origin = field_has_piece(field) ? FROM_PIECE : FROM_SLOT;
				operand->place = field_has_piece(field) ? piece : offset;
				return bind_to_field(field, path, operand);
			}
			offset += field_slot_size(field);
			piece += field_has_piece(field);
		}
	}
	return false;
}

static void find_range(const struct filter *filter, struct bound_filter *bound)
{
	const struct operand *operand = &bound->operands[0];
	if (filter->step_count != 3 || filter->opcodes[0] != FILTER_PUSH_OPERAND ||
	    filter->opcodes[1] != FILTER_PUSH_INTEGER || operand->origin != FROM_SLOT ||
	    operand->type != FILTER_INTEGER || operand->flags & TRACELIGHT_ABI_NETWORK)
		return;
	int64_t constant = (int64_t)filter->arguments[1];
	if (constant == INT64_MIN || constant == INT64_MAX)
		return;
	const struct {
		enum filter_opcode opcode;
		int64_t low, high;
	} ranges[] = {
		{ FILTER_EQUAL, constant, constant },
		{ FILTER_NOT_EQUAL, constant + 1, constant - 1 },
		{ FILTER_LESS, INT64_MIN, constant - 1 },
		{ FILTER_LESS_EQUAL, INT64_MIN, constant },
		{ FILTER_GREATER, constant + 1, INT64_MAX },
		{ FILTER_GREATER_EQUAL, constant, INT64_MAX },
	};
	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		if (ranges[i].opcode == filter->opcodes[2]) {
			bound->shortcut = SHORTCUT_RANGE;
			// Flipping the sign bit adds its weight, which saves extending it.
			bound->sign_bit = operand->flags & TRACELIGHT_ABI_SIGNED
						  ? 1ULL << (8 * operand->size - 1)
						  : 0;
			bound->low = ranges[i].low + bound->sign_bit;
			bound->span = (uint64_t)ranges[i].high - (uint64_t)ranges[i].low;
		}
	}
}

static void find_pattern(const struct filter *filter, struct bound_filter *bound)
{
	if (filter->step_count != 3 || filter->opcodes[0] != FILTER_PUSH_OPERAND ||
	    filter->opcodes[1] != FILTER_PUSH_PATTERN || filter->opcodes[2] < FILTER_EQUAL ||
	    bound->operands[0].origin != FROM_PIECE || bound->operands[0].type != FILTER_TEXT)
		return;
	bound->shortcut = filter->opcodes[2] == FILTER_EQUAL ? SHORTCUT_MATCH : SHORTCUT_MISMATCH;
	bound->low = bound->filter + offsetof(struct filter, text) + (uint32_t)filter->arguments[1];
	char first = filter->text[(uint32_t)filter->arguments[1]];
	bound->initial = first == '*' || first == '\\' ? 0 : first;
}

/* False if the class lacks an operand, which makes the filter false. */
static bool bind_filter(const struct tracelight_abi_event *event, const struct filter *filter,
			struct bound_filter *bound)
{
	for (uint32_t i = 0; i < filter->operand_count && i < FILTER_MAX_OPERANDS; i++) {
		const struct filter_operand *path = &filter->operands[i];
		const char *name = filter_part_name(filter, path, 0);
		struct operand *operand = &bound->operands[i];
		*operand = (struct operand){ 0 };
		if (path->scope == FILTER_PAYLOAD
			    ? !bind_field(event->event_class->fields, name, path, operand)
			    : path->scope != FILTER_CONTEXT || path->part_count != 1 ||
				      !bind_context(name, operand))
			return false;
	}
	find_range(filter, bound);
	find_pattern(filter, bound);
	return true;
}

static COLD uint32_t bind_class(const struct tracelight_abi_event *event,
				const struct ring_writer *writer, uint32_t class_id)
{
	struct binding header = { REVISION_GENERATION(writer->revision),
				  __atomic_load_n(&writer->file->rule_changes, __ATOMIC_ACQUIRE),
				  class_id, 0 };
	struct region_view view;
	if (!window_view_all(writer_rules(writer), &view))
		return 0;
	const struct channel_rule *rule = NULL;
	uint32_t room = 0;
	while ((rule = channel_next_rule(view, rule, event->name, event_level(event))))
		room++;
	size_t size = sizeof(header) + room * sizeof(struct bound_filter);
	uint32_t offset;
	while (!(offset = region_allocate(view, size)) &&
	       window_widen(writer_rules(writer), &view, ALIGN_UP(size, REGION_ALIGNMENT)))
		continue;
	struct binding *binding = region_at(view, offset, size);
	if (!binding)
		return 0;

	while (header.count < room &&
	       (rule = channel_next_rule(view, rule, event->name, event_level(event)))) {
		struct bound_filter *bound = &binding->filters[header.count];
		const struct filter *filter = region_at(view, rule->filter, sizeof(*filter));
		bound->filter = rule->filter;
		header.count += !filter || bind_filter(event, filter, bound);
	}
	*binding = header;
	return offset;
}

static ALWAYS_INLINE uint64_t load_unsigned(const void *bytes, uint8_t size)
{
	uint8_t byte;
	uint16_t half;
	uint32_t word;
	uint64_t value;
	if (likely(size == 4))
		return *(uint32_t *)memcpy(&word, bytes, 4);
	if (likely(size == 8))
		return *(uint64_t *)memcpy(&value, bytes, 8);
	return size == 2 ? *(uint16_t *)memcpy(&half, bytes, 2)
			 : *(uint8_t *)memcpy(&byte, bytes, 1);
}

static int64_t load_integer(const void *bytes, uint8_t size, uint8_t flags)
{
	uint64_t value = load_unsigned(bytes, size);
	int spare_bits = (64 - 8 * size) & 63;
	value = flags & TRACELIGHT_ABI_NETWORK ? __builtin_bswap64(value) : value << spare_bits;
	return flags & TRACELIGHT_ABI_SIGNED ? (int64_t)value >> spare_bits
					     : (int64_t)(value >> spare_bits);
}

static bool fetch(void *context, uint32_t index, struct filter_value *value)
{
	const struct fetch_context *from = context;
	const struct operand *operand = &from->bound->operands[index % FILTER_MAX_OPERANDS];
	const char *bytes = (const char *)from->values->slots + operand->place;
	size_t size = operand->size;
	uint8_t flags = operand->flags;
	value->type = operand->type;
	if (operand->origin == FROM_CPU) {
		value->integer = sched_getcpu();
		return true;
	}
	if (operand->origin == FROM_IDENTITY) {
		bytes = (const char *)thread_as_author(flags).identity + operand->place;
		size = operand->type == FILTER_TEXT ? strnlen(bytes, size) : size;
		flags = 0;
	} else if (flags & TRACELIGHT_ABI_UNWRITTEN && !from->values->has_unwritten) {
		return false;
	} else if (operand->origin == FROM_PIECE) {
		const struct tracelight_abi_piece *piece = &from->values->pieces[operand->place];
		if (operand->type != FILTER_TEXT && operand->index >= piece->size / size)
			return false;
		bytes = (const char *)piece->bytes + operand->index * size;
		size = operand->type == FILTER_TEXT ? piece->size : size;
	}

	float single;
	if (operand->type == FILTER_TEXT) {
		value->text = bytes;
		value->length = size;
	} else if (operand->type == FILTER_INTEGER) {
		value->integer = load_integer(bytes, size, flags);
	} else if (size == sizeof(single)) {
		value->real = *(float *)memcpy(&single, bytes, sizeof(single));
	} else {
		memcpy(&value->real, bytes, sizeof(value->real));
	}
	return true;
}

static ALWAYS_INLINE bool is_in_range(const struct bound_filter *bound, const void *slots)
{
	const struct operand *operand = &bound->operands[0];
	uint64_t value = load_unsigned((const char *)slots + operand->place, operand->size);
	return (value ^ bound->sign_bit) - bound->low <= bound->span;
}

static ALWAYS_INLINE bool initial_differs(const struct bound_filter *bound,
					  const struct tracelight_abi_piece *pieces)
{
	const struct tracelight_abi_piece *text = &pieces[bound->operands[0].place];
	return bound->initial && text->size && *(const char *)text->bytes != bound->initial;
}

static ALWAYS_INLINE bool passes_pattern(const struct region *rules,
					 const struct bound_filter *bound,
					 const struct tracelight_abi_piece *pieces)
{
	const struct tracelight_abi_piece *text = &pieces[bound->operands[0].place];
	bool matches = !initial_differs(bound, pieces) &&
		       pattern_matches((const char *)rules + bound->low, text->bytes, text->size);
	return matches == (bound->shortcut == SHORTCUT_MATCH);
}

static ALWAYS_INLINE bool passes(struct region_view view, const struct bound_filter *bound,
				 const struct event_values *values)
{
	if (bound->shortcut && values->has_unwritten)
		return bound->shortcut == SHORTCUT_RANGE
			       ? is_in_range(bound, values->slots)
			       : passes_pattern(view.region, bound, values->pieces);
	return !bound->filter ||
	       filter_run((const struct filter *)((const char *)view.region + bound->filter), fetch,
			  &(struct fetch_context){ bound, values });
}

/*
 * NULL if there is none yet in the view, or it is from earlier rules or an earlier channel in this
 * slot. Its filters lie before it, so they are in the view too.
 */
static ALWAYS_INLINE const struct binding *binding_find(const struct ring_writer *writer,
							struct region_view view,
							const uint32_t *offset, uint32_t class_id)
{
	const struct channel_file *file = writer->file;
	// Pairs with the release in binding_get().
	const struct binding *binding =
		region_at(view, __atomic_load_n(offset, __ATOMIC_ACQUIRE), sizeof(*binding));
	bool is_current =
		binding && binding->generation == REVISION_GENERATION(writer->revision) &&
		binding->rule_changes == __atomic_load_n(&file->rule_changes, __ATOMIC_RELAXED) &&
		binding->class_id == class_id &&
		(const char *)&binding->filters[binding->count] <=
			(const char *)view.region + view.size;
	return likely(is_current) ? binding : NULL;
}

/*
 * Find or make the class's binding, and return its offset, or 0. Another process may have stored
 * one beyond what this one has mapped.
 */
static COLD uint32_t binding_get(const struct tracelight_abi_event *event, uint32_t *binding_offset,
				 uint32_t class_id, const struct ring_writer *writer)
{
	struct region_view view;
	if (!window_view_all(writer_rules(writer), &view))
		return 0;
	const struct binding *found = binding_find(writer, view, binding_offset, class_id);
	if (found)
		return (const char *)found - (const char *)view.region;
	uint32_t offset = bind_class(event, writer, class_id);
	if (offset)
		__atomic_store_n(binding_offset, offset, __ATOMIC_RELEASE);
	return offset;
}

enum admission filters_admit(const struct tracelight_abi_event *event, uint32_t *binding_offset,
			     uint32_t class_id, const struct ring_writer *writer,
			     const struct event_values *values)
{
	struct region_view view = window_view(writer_rules(writer));
	const struct binding *binding = binding_find(writer, view, binding_offset, class_id);
	if (unlikely(!binding)) {
		uint32_t offset = binding_get(event, binding_offset, class_id, writer);
		if (!offset)
			return UNDECIDABLE;
		view = window_view(writer_rules(writer));
		binding = (const struct binding *)((const char *)view.region + offset);
	}
	for (uint32_t i = 0; i < binding->count; i++)
		if (passes(view, &binding->filters[i], values))
			return ADMITTED;
	return REFUSED;
}

/*
 * The event's filter, if just one channel records it, with just one filter, which is a shortcut.
 * Most of the time goes in loads that wait for one another, so this starts from a remembered
 * writer.
 */
static ALWAYS_INLINE const struct bound_filter *sole_shortcut(const struct event_state *state,
							      const struct region **rules)
{
	// Pairs with the release in emit_if_admitted().
	const struct ring_writer *writer =
		__atomic_load_n(&state->filtering_writer, __ATOMIC_ACQUIRE);
	if (!writer ||
	    __atomic_load_n(state->primary_flag, __ATOMIC_RELAXED) !=
		    (writer->bit | TRACELIGHT_ABI_FILTERED) ||
	    __atomic_load_n(state->other_flag, __ATOMIC_RELAXED) || !ring_writer_is_current(writer))
		return NULL;
	_Static_assert(offsetof(struct catalog_entry, flags.enabled) == 0,
		       "an entry starts with its flag");
	const struct catalog_entry *entry = (const void *)state->primary_flag;
	struct region_view view = window_view(writer_rules(writer));
	const struct binding *binding =
		binding_find(writer, view, &entry->bindings[__builtin_ctz(writer->bit)],
			     state->primary_class_id);
	*rules = view.region;
	return binding && binding->count == 1 && binding->filters[0].shortcut ? binding->filters
									      : NULL;
}

static NOINLINE void emit_if_admitted(struct tracelight_abi_event *event, const void *slots,
				      const struct tracelight_abi_piece *pieces)
{
	event_emit(event, &(struct event_values){
				  .slots = slots, .pieces = pieces, .has_unwritten = true });

	struct event_state *state = event_state(event);
	if (!state->is_registered || state->primary < 0 || !state->primary_class_id)
		return;
	uint32_t channels = __atomic_load_n(state->primary_flag, __ATOMIC_RELAXED) & FLAG_CHANNELS;
	if (!channels || channels & (channels - 1))
		return;
	// Pairs with the release in attachment_renew_writer().
	const struct ring_writer *writer = __atomic_load_n(
		&attachments[state->primary].writers[__builtin_ctz(channels)], __ATOMIC_ACQUIRE);
	if (state->filtering_writer != writer)
		__atomic_store_n(&state->filtering_writer, writer, __ATOMIC_RELEASE);
}

static NOINLINE void emit_if_pattern_passes(struct tracelight_abi_event *event, const void *slots,
					    const struct tracelight_abi_piece *pieces,
					    const struct region *rules,
					    const struct bound_filter *bound)
{
	if (passes_pattern(rules, bound, pieces))
		emit_if_admitted(event, slots, pieces);
}

/* Every call here is a tail call, so that a refusal saves few registers. */
void tracelight_abi_emit_filtered(struct tracelight_abi_event *event, const void *slots,
				  const struct tracelight_abi_piece *pieces)
{
	const struct region *rules;
	const struct bound_filter *bound = sole_shortcut(event_state(event), &rules);
	if (unlikely(!bound))
		return emit_if_admitted(event, slots, pieces);
	if (bound->shortcut == SHORTCUT_RANGE) {
		if (is_in_range(bound, slots))
			emit_if_admitted(event, slots, pieces);
	} else if (bound->shortcut != SHORTCUT_MATCH || !initial_differs(bound, pieces)) {
		emit_if_pattern_passes(event, slots, pieces, rules, bound);
	}
}
