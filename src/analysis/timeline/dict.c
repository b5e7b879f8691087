#include "analysis/timeline/dict.h"

#include "base/hash.h"

#include <string.h>

#define TEXT_MAX_BYTES 1024
/* What an entry costs beyond its bytes: its structure, its hash slots and the arena's padding. */
#define OVERHEAD_BYTES 48

void dict_fini(struct dict *dict)
{
	vector_fini(&dict->entries);
	free(dict->slots);
	auto_arena_free(&dict->arena);
	*dict = (struct dict){ 0 };
}

static uint32_t *find_slot(const struct dict *dict, const struct dict_entry *wanted)
{
	for (size_t at = wanted->hash;; at++) {
		uint32_t *slot = &dict->slots[at & (dict->slot_count - 1)];
		if (!*slot)
			return slot;
		const struct dict_entry *entry = &dict->entries.items[*slot - 1];
		if (entry->hash == wanted->hash && entry->size == wanted->size &&
		    memcmp(entry->bytes, wanted->bytes, entry->size) == 0)
			return slot;
	}
}

static void grow(struct dict *dict)
{
	free(dict->slots);
	dict->arena = dict->arena ?: arena_new();
	dict->slot_count = MAX(dict->slot_count * 2, 1024);
	dict->slots = xcalloc(dict->slot_count, sizeof(*dict->slots));
	for (size_t i = 0; i < dict->entries.count; i++)
		*find_slot(dict, &dict->entries.items[i]) = i + 1;
}

uint32_t dict_add(struct dict *dict, const void *bytes, size_t size)
{
	if (dict->entries.count * 2 >= dict->slot_count)
		grow(dict);
	struct dict_entry entry = { bytes, size, hash_bytes(bytes, size) };
	uint32_t *slot = find_slot(dict, &entry);
	if (*slot)
		return *slot;
	dict->is_full |= dict->used_bytes + size > (size_t)DICT_LIMIT_MIB << 20;
	if (dict->is_full)
		return 0;
	entry.bytes = memcpy(arena_alloc(dict->arena, size + 1), bytes, size);
	dict->used_bytes += size + OVERHEAD_BYTES;
	vector_push(&dict->entries, entry);
	return *slot = dict->entries.count;
}

uint32_t dict_add_text(struct dict *dict, const char *text)
{
	return text && *text ? dict_add(dict, text, strnlen(text, TEXT_MAX_BYTES)) : 0;
}

uint32_t dict_add_label(struct dict *dict, struct label label)
{
	return dict_add(dict, &label, sizeof(label));
}

uint32_t dict_add_frame(struct dict *dict, const struct frame *frame)
{
	const struct stored_frame named = { .function = dict_add_text(dict, frame->function),
					    .file = dict_add_text(dict, frame->file),
					    .binary = dict_add_text(dict, frame->binary),
					    .line = frame->line,
					    .is_inlined = frame->is_inlined };
	return dict_add(dict, &named, sizeof(named));
}

bool dict_is_crowded(const struct dict *dict)
{
	return dict->used_bytes > (size_t)DICT_LIMIT_MIB << 19;
}

static const struct dict_entry *entry_of(const struct dict *dict, uint32_t number,
					 size_t least_size)
{
	static const union {
		struct label label;
		struct stored_frame frame;
	} zeros;
	static const struct dict_entry none = { &zeros, sizeof(zeros), 0 };
	const struct dict_entry *entry =
		number && number <= dict->entries.count ? &dict->entries.items[number - 1] : &none;
	return entry->size >= least_size ? entry : &none;
}

const char *dict_text(const struct dict *dict, uint32_t number)
{
	return entry_of(dict, number, 0)->bytes;
}

const struct label *dict_label(const struct dict *dict, uint32_t number)
{
	return entry_of(dict, number, sizeof(struct label))->bytes;
}

const struct stored_frame *dict_frame(const struct dict *dict, uint32_t number)
{
	return entry_of(dict, number, sizeof(struct stored_frame))->bytes;
}

const struct stored_stack *dict_stack(const struct dict *dict, uint32_t number)
{
	return entry_of(dict, number, sizeof(struct stored_stack))->bytes;
}
