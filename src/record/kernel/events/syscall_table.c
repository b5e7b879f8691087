#include "record/kernel/events/syscall_table.h"

#include "base/pattern.h"

#include <ctype.h>
#include <string.h>

static const char *slot_name(uint32_t slot)
{
	return slot >= SYSCALL_NAMED_LIMIT ? "unknown" : syscall_name(slot);
}

struct syscall_rule syscall_rule_for(uint32_t slot)
{
	if (!syscall_name(slot))
		return (struct syscall_rule){ .entry_size = sizeof(struct syscall_entry),
					      .exit_size = sizeof(struct syscall_exit) };
	struct syscall_rule rule = { .flags = SYSCALL_NAMED,
				     .exit_size = offsetof(struct syscall_exit, arguments) };
	for (int i = 0, strings = 0; i < 6; i++) {
		int flags = syscall_find(slot)->arguments[i].flags;
		if (flags & ARGUMENT_IN)
			rule.entry_size = offsetof(struct syscall_entry, arguments[i + 1]);
		if (flags & ARGUMENT_OUT)
			rule.exit_size = offsetof(struct syscall_exit, arguments[i + 1]);
		if (flags & ARGUMENT_IS_SOCKADDR)
			rule.flags |= SYSCALL_HAS_SOCKADDR;
		if (flags & ARGUMENT_IS_STRING)
			rule.strings[strings++] = i + 1;
		if (flags & ARGUMENT_IS_FD_PAIR)
			rule.fd_pair = i + 1;
	}
	if (rule.strings[0] || rule.flags & SYSCALL_HAS_SOCKADDR)
		rule.entry_size = sizeof(struct syscall_entry);
	return rule;
}

static bool slot_matches(uint32_t slot, const char *as_typed)
{
	char lower_case[128] = "";
	for (size_t i = 0; as_typed[i] && i < sizeof(lower_case) - 1; i++)
		lower_case[i] = tolower((unsigned char)as_typed[i]);
	const char *pattern = syscall_kernel_name(lower_case), *name = slot_name(slot);
	return name && pattern_matches(pattern, name, strlen(name));
}

struct error *syscall_match(const char *pattern, const string_vector *exclusions,
			    class_vector *classes)
{
	bool has_matched = false;
	for (uint32_t slot = 0; slot < SYSCALL_SLOTS; slot++) {
		bool is_taken = slot_matches(slot, pattern);
		has_matched |= is_taken;
		vector_foreach(exclusion, exclusions)
			is_taken = is_taken && !slot_matches(slot, *exclusion);
		if (is_taken) {
			vector_push(classes, SYSCALL_CLASS(slot, 0));
			vector_push(classes, SYSCALL_CLASS(slot, 1));
		}
	}
	return has_matched ? NULL : syscall_not_found(pattern);
}

#define ENTRY_SLOT(member) \
	((struct field_place){ .offset = offsetof(struct syscall_entry, member) })
#define EXIT_SLOT(member) ((struct field_place){ .offset = offsetof(struct syscall_exit, member) })
#define ENTRY_PIECE(index)                                                                   \
	((struct field_place){ .offset = offsetof(struct syscall_entry, piece_sizes[index]), \
			       .is_piece = true })

static const struct schema_field unknown_id = { .name = "id", .size = 4, .is_signed = true };
static const struct schema_field unknown_arguments = {
	.name = "args", .shape = SCHEMA_ARRAY, .size = 8, .count = 6
};

static struct schema_field field_for(const struct syscall_argument *argument)
{
	struct schema_field field = {
		.name = argument->name,
		.shape = argument->flags & ARGUMENT_IS_STRING ? SCHEMA_STRING : SCHEMA_INTEGER,
		.size = argument->size,
		.base = argument->flags & ARGUMENT_IN_HEX ? 16 : 10,
		.is_signed = argument->flags & ARGUMENT_SIGNED,
	};
	if (argument->flags & ARGUMENT_IS_FD_PAIR) {
		field.shape = SCHEMA_ARRAY;
		field.count = 2;
	}
	return field;
}

static void add_address(struct event_type_builder *builder)
{
	static const struct schema_field fields[] = {
		{ .name = "family", .size = 4, .is_signed = true },
		{ .name = "dport", .size = 2, .is_big_endian = true },
		{ .name = "_v4addr_length", .size = 1 },
		{ .name = "v4addr", .shape = SCHEMA_SEQUENCE, .size = 1 },
		{ .name = "_v6addr_length", .size = 1 },
		{ .name = "v6addr",
		  .shape = SCHEMA_SEQUENCE,
		  .size = 2,
		  .base = 16,
		  .is_big_endian = true },
	};
	const struct field_place places[] = {
		ENTRY_SLOT(family),
		ENTRY_SLOT(port),
		ENTRY_SLOT(address_lengths[0]),
		ENTRY_PIECE(0),
		ENTRY_SLOT(address_lengths[1]),
		ENTRY_PIECE(1),
	};
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		event_type_add(builder, fields[i], places[i]);
}

static void describe_entry(struct event_type_builder *builder, uint32_t slot)
{
	builder->type.slots_size = syscall_rule_for(slot).entry_size;
	if (!syscall_name(slot)) {
		event_type_add(builder, unknown_id, ENTRY_SLOT(number));
		event_type_add(builder, unknown_arguments, ENTRY_SLOT(arguments));
		return;
	}
	for (int i = 0, strings = 0; i < 6; i++) {
		const struct syscall_argument *argument = &syscall_find(slot)->arguments[i];
		if (argument->flags & ARGUMENT_IS_STRING)
			event_type_add(builder, field_for(argument), ENTRY_PIECE(strings++));
		else if (argument->flags & ARGUMENT_IN)
			event_type_add(builder, field_for(argument), ENTRY_SLOT(arguments[i]));
	}
	if (syscall_rule_for(slot).flags & SYSCALL_HAS_SOCKADDR)
		add_address(builder);
}

static void describe_exit(struct event_type_builder *builder, uint32_t slot)
{
	struct schema_field result = { .name = "ret", .size = 8, .is_signed = true };
	builder->type.slots_size = syscall_rule_for(slot).exit_size;
	if (!syscall_name(slot)) {
		event_type_add(builder, unknown_id, EXIT_SLOT(number));
		event_type_add(builder, result, EXIT_SLOT(result));
		event_type_add(builder, unknown_arguments, EXIT_SLOT(arguments));
		return;
	}
	if (syscall_find(slot)->returns_address)
		result = (struct schema_field){ .name = "ret", .size = 8, .base = 16 };
	event_type_add(builder, result, EXIT_SLOT(result));
	for (int i = 0; i < 6; i++)
		if (syscall_find(slot)->arguments[i].flags & ARGUMENT_OUT)
			event_type_add(builder, field_for(&syscall_find(slot)->arguments[i]),
				       EXIT_SLOT(arguments[i]));
}

struct event_type syscall_event_type(struct arena *arena, uint32_t class_id)
{
	uint32_t slot = SYSCALL_SLOT(class_id);
	bool is_exit = class_id == SYSCALL_CLASS(slot, 1);
	const char *name =
		arena_printf(arena, "%ssyscall_%s_%s", slot == SYSCALL_COMPAT ? "compat_" : "",
			     is_exit ? "exit" : "entry", syscall_name(slot) ?: "unknown");
	struct event_type_builder builder = event_type_begin(arena, name, 12);
	(is_exit ? describe_exit : describe_entry)(&builder, slot);
	return builder.type;
}
