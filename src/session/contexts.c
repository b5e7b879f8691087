#include "session/contexts.h"

#include "kernel/shared.h"
#include "ring/channel.h"

#include <string.h>
#include <strings.h>

struct context {
	enum domain_kind domain;
	struct schema_field field;
	uint32_t offset;
	uint32_t size;
	uint32_t channel_flags;
};

// clang-format off
#define MEMBER(type, member) .offset = offsetof(type, member), .size = sizeof(((type *)0)->member)
#define USER(member, flags, ...) \
	{ DOMAIN_USER, { __VA_ARGS__ }, MEMBER(struct identity, member), .channel_flags = (flags) }
#define KERNEL(member, ...) { DOMAIN_KERNEL, { __VA_ARGS__ }, MEMBER(struct kernel_identity, member) }
#define S32(label) .name = (label), .size = 4, .is_signed = true
#define U32(label) .name = (label), .size = 4
#define TEXT(label, bytes) \
	.name = (label), .shape = SCHEMA_ARRAY, .size = 1, .count = (bytes), .is_text = true, .is_signed = true
#define USER_NAMESPACE(index, name) USER(namespaces[index], CHANNEL_WITH_NAMESPACES, U32(#name "_ns")),

static const struct context contexts[] = {
	USER(pid, 0, S32("vpid")),
	USER(tid, 0, S32("vtid")),
	USER(name, 0, TEXT("procname", 17)),
	USER(pthread_id, 0, .name = "pthread_id", .size = 8),
	{ DOMAIN_USER, { .name = "ip", .size = 8, .base = 16 }, .channel_flags = CHANNEL_WITH_CALLER },
	USER(uids[0], CHANNEL_WITH_IDS, U32("vuid")),
	USER(uids[1], CHANNEL_WITH_IDS, U32("veuid")),
	USER(uids[2], CHANNEL_WITH_IDS, U32("vsuid")),
	USER(gids[0], CHANNEL_WITH_IDS, U32("vgid")),
	USER(gids[1], CHANNEL_WITH_IDS, U32("vegid")),
	USER(gids[2], CHANNEL_WITH_IDS, U32("vsgid")),
	IDENTITY_NAMESPACES(USER_NAMESPACE)

	KERNEL(pid, S32("pid")),
	KERNEL(tid, S32("tid")),
	KERNEL(vpid, S32("vpid")),
	KERNEL(vtid, S32("vtid")),
	KERNEL(name, TEXT("procname", 16)),
};
// clang-format on

static const struct context *find_context(const char *name, unsigned domains)
{
	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++)
		if (domains & 1U << contexts[i].domain &&
		    strcasecmp(contexts[i].field.name, name) == 0)
			return &contexts[i];
	return NULL;
}

struct error *context_check(const char *name, unsigned domains)
{
	if (find_context(name, domains))
		return NULL;
	const struct context *elsewhere = find_context(name, ~domains);
	if (elsewhere)
		return error_new(
			ERROR_USAGE, "the context '%s' belongs to %s, and none are being recorded",
			name, elsewhere->domain == DOMAIN_USER ? "tracepoints" : "kernel events");

	AUTO_TEXT struct text known = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++)
		if (find_context(contexts[i].field.name, domains) == &contexts[i])
			text_printf(&known, " %s", contexts[i].field.name);
	return error_new(ERROR_USAGE, "no context is named '%s'; there are:%s", name, known.bytes);
}

static size_t field_size(const struct schema_field *field)
{
	return field->size * (field->shape == SCHEMA_ARRAY ? field->count : 1);
}

struct context_set context_set_for(enum domain_kind domain, const string_vector *names)
{
	struct context_set set = { 0 };
	vector_foreach(name, names) {
		const struct context *context = find_context(*name, 1U << domain);
		for (size_t i = 0; i < set.count; i++)
			context = set.contexts[i] == context ? NULL : context;
		if (!context)
			continue;
		if (context->channel_flags & CHANNEL_WITH_CALLER) {
			set.prefix_size = CALLER_SIZE;
			set.prefix_offset = set.size;
		}
		set.channel_flags |= context->channel_flags;
		set.size += field_size(&context->field);
		set.fields[set.count] = context->field;
		set.contexts[set.count++] = context;
	}
	return set;
}

void context_set_render(const struct context_set *set, const uint8_t *identity, uint8_t *to)
{
	memset(to, 0, set->size);
	for (size_t i = 0; i < set->count; i++) {
		memcpy(to, identity + set->contexts[i]->offset, set->contexts[i]->size);
		to += field_size(&set->fields[i]);
	}
}
