#include "analysis/facts/dict.h"

#include "base/hash.h"

#include <string.h>

#define TEXT_MAX_BYTES 1024
/* What a name takes beside its bytes: its entry, its slots and the arena's padding. */
#define OVERHEAD_BYTES 48

void names_fini(struct names *names)
{
	vector_fini(&names->all);
	free(names->slots);
	auto_arena_free(&names->arena);
	*names = (struct names){ 0 };
}

static uint32_t *find_slot(const struct names *names, const struct name *wanted)
{
	for (size_t at = wanted->hash;; at++) {
		uint32_t *slot = &names->slots[at & (names->slot_count - 1)];
		if (!*slot)
			return slot;
		const struct name *name = &names->all.items[*slot - 1];
		if (name->hash == wanted->hash && name->size == wanted->size &&
		    memcmp(name->bytes, wanted->bytes, name->size) == 0)
			return slot;
	}
}

static void grow(struct names *names)
{
	free(names->slots);
	names->arena = names->arena ?: arena_new();
	names->slot_count = MAX(names->slot_count * 2, 1024);
	names->slots = xcalloc(names->slot_count, sizeof(*names->slots));
	for (size_t i = 0; i < names->all.count; i++)
		*find_slot(names, &names->all.items[i]) = i + 1;
}

uint32_t names_add(struct names *names, const void *bytes, size_t size)
{
	if (names->all.count * 2 >= names->slot_count)
		grow(names);
	struct name name = { bytes, size, hash_bytes(bytes, size) };
	uint32_t *slot = find_slot(names, &name);
	if (*slot)
		return *slot;
	names->is_full |= names->used_bytes + size > (size_t)NAMES_LIMIT_MIB << 20;
	if (names->is_full)
		return 0;
	name.bytes = memcpy(arena_alloc(names->arena, size + 1), bytes, size);
	names->used_bytes += size + OVERHEAD_BYTES;
	vector_push(&names->all, name);
	return *slot = names->all.count;
}

uint32_t names_add_text(struct names *names, const char *text)
{
	return text && *text ? names_add(names, text, strnlen(text, TEXT_MAX_BYTES)) : 0;
}

uint32_t names_add_label(struct names *names, struct label label)
{
	return names_add(names, &label, sizeof(label));
}

uint32_t names_add_frame(struct names *names, const struct frame *frame)
{
	const struct named_frame named = { .function = names_add_text(names, frame->function),
					   .file = names_add_text(names, frame->file),
					   .binary = names_add_text(names, frame->binary),
					   .line = frame->line,
					   .is_inlined = frame->is_inlined };
	return names_add(names, &named, sizeof(named));
}

bool names_are_crowded(const struct names *names)
{
	return names->used_bytes > (size_t)NAMES_LIMIT_MIB << 19;
}

static const struct name *name_of(const struct names *names, uint32_t number, size_t least_size)
{
	static const union {
		struct label label;
		struct named_frame frame;
	} zeros;
	static const struct name none = { &zeros, sizeof(zeros), 0 };
	const struct name *name =
		number && number <= names->all.count ? &names->all.items[number - 1] : &none;
	return name->size >= least_size ? name : &none;
}

const char *names_text(const struct names *names, uint32_t number)
{
	return name_of(names, number, 0)->bytes;
}

const struct label *names_label(const struct names *names, uint32_t number)
{
	return name_of(names, number, sizeof(struct label))->bytes;
}

const struct named_frame *names_frame(const struct names *names, uint32_t number)
{
	return name_of(names, number, sizeof(struct named_frame))->bytes;
}

const struct named_stack *names_stack(const struct names *names, uint32_t number)
{
	return name_of(names, number, sizeof(struct named_stack))->bytes;
}
