#include "ring/catalog.h"

#include "base/cursor.h"
#include "base/pattern.h"

/* A description is produced on the fly, to be hashed, compared or stored, so it needs no buffer. */
struct description_sink {
	uint32_t hash;
	size_t size;
	uint8_t *store_to;
	const uint8_t *compare_with;
	bool differs;
};

static void put(struct description_sink *sink, const void *bytes, size_t size)
{
	if (sink->store_to) {
		memcpy(sink->store_to + sink->size, bytes, size);
	} else if (sink->compare_with) {
		sink->differs |= memcmp(sink->compare_with + sink->size, bytes, size) != 0;
	} else {
		for (size_t i = 0; i < size; i++)
			sink->hash = (sink->hash ^ ((const uint8_t *)bytes)[i]) * 16777619;
	}
	sink->size += size;
}

#define put_value(sink, type, value) put(sink, &(type){ value }, sizeof(type))

static void put_string(struct description_sink *sink, const char *string)
{
	put(sink, string, strlen(string) + 1);
}

static void put_labels(struct description_sink *sink, const struct tracelight_abi_label *labels)
{
	uint32_t count = 0;
	while (labels && labels[count].name)
		count++;
	put_value(sink, uint32_t, count);

	uint64_t next = 0;
	for (uint32_t i = 0; i < count; i++) {
		uint64_t high = labels[i].follows_previous ? next : labels[i].high;
		put_string(sink, labels[i].name);
		put_value(sink, uint64_t, labels[i].follows_previous ? next : labels[i].low);
		put_value(sink, uint64_t, high);
		next = high + 1;
	}
}

static void describe(struct description_sink *sink, const struct tracelight_abi_event *event)
{
	put_string(sink, event->name);
	put_value(sink, int32_t, event->level ? *event->level : CATALOG_DEFAULT_LEVEL);
	put_string(sink, event->model_uri ? *event->model_uri : "");
	for (const struct tracelight_abi_field *field = event->event_class->fields; field->name;
	     field++) {
		put_string(sink, field->name);
		put_value(sink, uint8_t, field->shape);
		put_value(sink, uint8_t, field->size);
		put_value(sink, uint16_t, field->flags);
		put_value(sink, uint32_t, field->count);
		put_labels(sink, field->labels);
	}
}

static uint32_t find_in_chain(struct hub *hub, uint32_t offset,
			      const struct tracelight_abi_event *event,
			      const struct description_sink *measured)
{
	// The count ends a chain that someone has bent into a loop.
	for (uint32_t steps = 0; steps < CATALOG_CLASS_LIMIT; steps++) {
		const struct catalog_entry *entry = hub_at(hub, offset, sizeof(*entry));
		if (!entry)
			break;
		if (entry->hash == measured->hash && entry->size == measured->size &&
		    hub_at(hub, offset, sizeof(*entry) + measured->size)) {
			struct description_sink sink = { .compare_with = entry->description };
			describe(&sink, event);
			if (!sink.differs)
				return offset;
		}
		offset = entry->next;
	}
	return 0;
}

uint32_t catalog_add(struct hub *hub, const struct tracelight_abi_event *event)
{
	struct description_sink measured = { .hash = 2166136261 };
	describe(&measured, event);
	if (measured.size > CATALOG_DESCRIPTION_LIMIT)
		return 0;

	uint32_t *bucket = &hub->buckets[measured.hash % HUB_BUCKETS];
	// Pairs with the release below, in whichever process added the chain's entries.
	uint32_t first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
	uint32_t offset = 0;
	struct catalog_entry *entry = NULL;
	do {
		uint32_t found = find_in_chain(hub, first, event, &measured);
		if (found)
			return found;
		if (!entry) {
			offset = hub_allocate(hub, sizeof(*entry) + measured.size);
			entry = hub_at(hub, offset, sizeof(*entry) + measured.size);
			if (!entry)
				return 0;
			entry->channels = catalog_channels_for(hub, event->name);
			entry->size = measured.size;
			entry->hash = measured.hash;
			describe(&(struct description_sink){ .store_to = entry->description },
				 event);
		}
		entry->next = first;
	} while (!__atomic_compare_exchange_n(bucket, &first, offset, false, __ATOMIC_ACQ_REL,
					      __ATOMIC_ACQUIRE));
	__atomic_fetch_add(&hub->class_count, 1, __ATOMIC_RELEASE);
	return offset;
}

static bool rules_take(struct hub *hub, const struct hub_channel *channel, const char *name)
{
	uint32_t size = channel->rules_size;
	const char *rules = hub_at(hub, channel->rules, size);
	if (!rules)
		return false;
	struct cursor cursor = cursor_over(rules, size);
	for (const char *pattern; (pattern = cursor_string(&cursor));)
		if (pattern_matches(pattern, name, strlen(name)))
			return true;
	return false;
}

uint32_t catalog_channels_for(struct hub *hub, const char *name)
{
	uint32_t channels = 0;
	for (int i = 0; i < HUB_CHANNELS; i++)
		if (__atomic_load_n(&hub->channels[i].is_open, __ATOMIC_ACQUIRE) &&
		    rules_take(hub, &hub->channels[i], name))
			channels |= 1U << i;
	return channels;
}
