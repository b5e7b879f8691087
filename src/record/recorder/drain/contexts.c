#include "record/recorder/drain/contexts.h"

#include "inprocess/ring/channel.h"
#include "record/kernel/counters.h"
#include "record/kernel/machine.h"

#include <string.h>
#include <strings.h>

/* The kernel allows no id over 2^22. */
#define TASK_ID_BYTES 3

struct context {
	struct schema_field field;
	enum domain_kind domain;
	uint32_t offset;
	uint32_t size;
	uint32_t channel_flags;
};

// clang-format off
#define MEMBER(type, member) .offset = offsetof(type, member), .size = sizeof(((type *)0)->member)
#define USER(member, flags, ...) \
	{ { __VA_ARGS__ }, DOMAIN_USER, MEMBER(struct identity, member), .channel_flags = (flags) }
#define KERNEL(member, ...) { { __VA_ARGS__ }, DOMAIN_KERNEL, MEMBER(struct kernel_identity, member) }
#define S32(label) .name = (label), .size = 4, .is_signed = true
#define U32(label) .name = (label), .size = 4
#define TEXT(label, bytes) \
	.name = (label), .shape = SCHEMA_ARRAY, .size = 1, .count = (bytes), .is_text = true, .is_signed = true
#define USER_NAMESPACE(index, name) USER(namespaces[index], \
	(index) == IDENTITY_PID_NAMESPACE ? CHANNEL_WITH_PID_NAMESPACE : CHANNEL_WITH_NAMESPACES, U32(#name "_ns")),
#define KERNEL_NAMESPACE(index, name) KERNEL(name##_ns, U32(#name "_ns")),
#define KERNEL_IDS(member, v, id) \
	KERNEL(member[0], U32(v id)), KERNEL(member[1], U32(v "e" id)), KERNEL(member[2], U32(v "s" id))

static const struct context contexts[] = {
	USER(pid, 0, S32("vpid")),
	USER(tid, 0, S32("vtid")),
	USER(name, 0, TEXT("procname", 17)),
	USER(pthread_id, 0, .name = "pthread_id", .size = 8),
	{ { .name = "ip", .size = 8, .base = 16 }, DOMAIN_USER, .channel_flags = CHANNEL_WITH_CALLER },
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
	KERNEL(ppid, S32("ppid")),
	KERNEL(vppid, S32("vppid")),
	KERNEL(prio, S32("prio")),
	KERNEL(nice, S32("nice")),
	KERNEL_IDS(uids, "", "uid"),
	KERNEL_IDS(gids, "", "gid"),
	KERNEL_IDS(vuids, "v", "uid"),
	KERNEL_IDS(vgids, "v", "gid"),
	IDENTITY_NAMESPACES(KERNEL_NAMESPACE)
	KERNEL(hostname, TEXT("hostname", 65)),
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

void context_names(unsigned domains, string_vector *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++)
		if (find_context(contexts[i].field.name, domains) == &contexts[i])
			vector_push(names, contexts[i].field.name);
}

struct error *context_check(const char *name, unsigned domains)
{
	if (find_context(name, domains))
		return NULL;
	const struct counter *counter = counter_find(name);
	bool has_kernel = domains & 1U << DOMAIN_KERNEL;
	if (counter && has_kernel) {
		struct error *err = may_trace_kernel() ? counter_check(counter) : NULL;
		return err ? error_wrap(err, "the context '%s'", name) : NULL;
	}
	if (counter || find_context(name, ~domains))
		return error_new(ERROR_USAGE,
				 "the context '%s' belongs to %s, and none are being recorded",
				 name, has_kernel ? "tracepoints" : "kernel events");
	if (starts_with(name, "perf:thread:"))
		return error_new(
			ERROR_USAGE,
			"the context '%s' is not supported: counters are kept for each CPU "
			"(perf:cpu:NAME), on kernel events",
			name);

	AUTO_TEXT struct text known = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	context_names(domains, &names);
	vector_foreach(each, &names)
		text_printf(&known, " %s", *each);
	if (has_kernel)
		text_printf(&known, ", and counters such as perf:cpu:instructions");
	return error_new(ERROR_USAGE, "no context is named '%s'; there are:%s", name, known.bytes);
}

static size_t field_size(const struct schema_field *field)
{
	return field->size * (field->shape == SCHEMA_ARRAY ? field->count : 1);
}

static void add_counters(struct context_set *set, const string_vector *names)
{
	vector_foreach(name, names) {
		const struct counter *counter = counter_find(*name);
		for (size_t i = 0; counter && i < set->count; i++)
			counter = set->fields[i].name == counter->field_name ? NULL : counter;
		if (counter && set->count == COUNTER_LIMIT)
			set->has_too_many_counters = true;
		else if (counter)
			set->fields[set->count++] =
				(struct schema_field){ .name = counter->field_name,
						       .size = sizeof(uint64_t) };
	}
	set->size = set->prefix_size = set->count * sizeof(uint64_t);
}

struct context_set context_set_for(enum domain_kind domain, const string_vector *names)
{
	struct context_set set = { 0 };
	if (domain == DOMAIN_KERNEL)
		add_counters(&set, names);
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
		set.identity_size = MAX(set.identity_size, context->offset + context->size);
		set.size += field_size(&context->field);
		set.fields[set.count] = context->field;
		set.contexts[set.count++] = context;
	}
	return set;
}

void context_set_narrow(struct context_set *set)
{
	// What changes with each event needs a fixed place.
	if (set->prefix_size)
		return;
	for (struct schema_field *field = set->fields; field < set->fields + set->count; field++) {
		if (strcmp(field->name, "vpid") == 0 || strcmp(field->name, "vtid") == 0)
			field->size = TASK_ID_BYTES;
		else if (field->is_text)
			*field = (struct schema_field){ .name = field->name,
							.shape = SCHEMA_STRING };
	}
}

bool context_locate(enum domain_kind domain, const char *name, struct schema_field *field,
		    uint32_t *offset)
{
	const struct context *context = find_context(name, 1U << domain);
	if (!context || !context->size)
		return false;
	*field = context->field;
	*offset = context->offset;
	return true;
}

static size_t render_string(const struct context *context, const uint8_t *identity, uint8_t *to)
{
	size_t length = strnlen((const char *)identity + context->offset,
				MIN(context->size, field_size(&context->field) - 1));
	*(uint8_t *)mempcpy(to, identity + context->offset, length) = '\0';
	return length + 1;
}

size_t context_set_render(const struct context_set *set, const uint8_t *identity, uint8_t *to)
{
	const uint8_t *start = to;
	for (size_t i = 0; i < set->count; i++) {
		const struct context *context = set->contexts[i];
		size_t size = field_size(&set->fields[i]);
		size_t known = context ? MIN(context->size, size) : 0;
		// The kernel announces a writer at each switch, and most contexts are ids.
		if (known == sizeof(uint32_t))
			memcpy(to, identity + context->offset, sizeof(uint32_t));
		else if (known)
			memset(mempcpy(to, identity + context->offset, known), 0, size - known);
		else if (context && set->fields[i].shape == SCHEMA_STRING)
			size = render_string(context, identity, to);
		to += size;
	}
	return to - start;
}
