#include "inprocess/ring/catalog.h"

#include <string.h>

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
	put_value(sink, int32_t, event_level(event));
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

static uint32_t find_in_chain(struct region_view view, uint32_t offset,
			      const struct tracelight_abi_event *event,
			      const struct description_sink *measured)
{
	// The count ends the walk even if a program has corrupted the chain into a loop.
	for (uint32_t steps = 0; steps < CATALOG_CLASS_LIMIT; steps++) {
		const struct catalog_entry *entry = region_at(view, offset, sizeof(*entry));
		if (!entry)
			break;
		if (entry->hash == measured->hash && entry->size == measured->size &&
		    region_at(view, offset, sizeof(*entry) + measured->size)) {
			struct description_sink sink = { .compare_with = entry->description };
			describe(&sink, event);
			if (!sink.differs)
				return offset;
		}
		offset = entry->next;
	}
	return 0;
}

size_t catalog_entry_size(const struct tracelight_abi_event *event)
{
	struct description_sink measured = { 0 };
	describe(&measured, event);
	return measured.size > CATALOG_DESCRIPTION_LIMIT
		       ? 0
		       : ALIGN_UP(sizeof(struct catalog_entry) + measured.size, REGION_ALIGNMENT);
}

uint32_t catalog_add(struct region_view view, const struct tracelight_abi_event *event)
{
	struct description_sink measured = { .hash = 2166136261 };
	describe(&measured, event);
	if (measured.size > CATALOG_DESCRIPTION_LIMIT)
		return 0;

	struct hub *hub = (struct hub *)view.region;
	uint32_t *bucket = &hub->buckets[measured.hash % HUB_BUCKETS];
	// Pairs with the release below, in whichever process added the chain's entries.
	uint32_t first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
	uint32_t offset = 0;
	struct catalog_entry *entry = NULL;
	do {
		uint32_t found = find_in_chain(view, first, event, &measured);
		if (found)
			return found;
		if (!entry) {
			offset = region_allocate(view, sizeof(*entry) + measured.size);
			entry = region_at(view, offset, sizeof(*entry) + measured.size);
			if (!entry)
				return 0;
			entry->size = measured.size;
			entry->hash = measured.hash;
			describe(&(struct description_sink){ .store_to = entry->description },
				 event);
		}
		entry->next = first;
	} while (!__atomic_compare_exchange_n(bucket, &first, offset, false, __ATOMIC_ACQ_REL,
					      __ATOMIC_ACQUIRE));
	__atomic_fetch_add(&hub->class_count, 1, __ATOMIC_SEQ_CST);
	return offset;
}

bool catalog_has_origin(struct region_view view, const struct catalog_entry *entry,
			uint64_t object_key)
{
	uint32_t offset = __atomic_load_n(&entry->first_origin, __ATOMIC_ACQUIRE);
	const struct class_origin *origin;
	for (uint32_t steps = 0;
	     steps < CATALOG_CLASS_LIMIT && (origin = region_at(view, offset, sizeof(*origin)));
	     steps++) {
		if (origin->object_key == object_key)
			return true;
		offset = origin->next;
	}
	return false;
}

bool catalog_add_origin(struct region_view view, struct catalog_entry *entry, uint64_t object_key)
{
	if (catalog_has_origin(view, entry, object_key))
		return true;
	uint32_t offset = region_allocate(view, sizeof(struct class_origin));
	struct class_origin *origin = region_at(view, offset, sizeof(*origin));
	if (!origin)
		return false;
	origin->object_key = object_key;
	while (!__atomic_compare_exchange_n(&entry->first_origin, &origin->next, offset, true,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		continue;
	return true;
}

void class_flags_set(union class_flags *flags, int slot, enum verdict verdict)
{
	union class_flags old = { __atomic_load_n(&flags->both, __ATOMIC_SEQ_CST) }, new;
	do {
		uint32_t others = FLAG_CHANNELS & ~(1U << slot);
		new.filtered = (old.filtered & others) | (uint32_t)(verdict == VERDICT_FILTERED)
								 << slot;
		new.enabled = (old.enabled & others) |
			      (uint32_t)(verdict != VERDICT_NEVER) << slot |
			      (new.filtered ? TRACELIGHT_ABI_FILTERED : 0);
	} while (new.both != old.both &&
		 !__atomic_compare_exchange_n(&flags->both, &old.both, new.both, true,
					      __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
}
