#include "preload/places.h"

#include "preload/helper.h"
#include "ring/objects.h"
#include "ring/ticks.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define TOLD_SET_BITS 17
#define SMALLEST_PAGE 4096UL

/* What the recorder has been told, two to a set. Forgetting something only costs time. */
static uint64_t told[1 << TOLD_SET_BITS][2];

static uint64_t *told_set(uint64_t id)
{
	return told[hash_step(0, id) >> (64 - TOLD_SET_BITS)];
}

static bool is_told(uint64_t id)
{
	// Pairs with the release in tell(): what we hand over next comes after that message.
	const uint64_t *set = told_set(id);
	return __atomic_load_n(&set[0], __ATOMIC_ACQUIRE) == id ||
	       __atomic_load_n(&set[1], __ATOMIC_ACQUIRE) == id;
}

static COLD void tell(uint64_t id, const void *message, size_t size)
{
	helper_hand_over(message, size);
	uint64_t *set = told_set(id);
	__atomic_store_n(&set[1], __atomic_exchange_n(&set[0], id, __ATOMIC_ACQ_REL),
			 __ATOMIC_RELEASE);
}

const char *program_path(void)
{
	static char path[PATH_MAX];
	int saved_errno = errno;
	if (!*path && readlink("/proc/self/exe", path, sizeof(path) - 1) < 0)
		strcpy(path, "?");
	errno = saved_errno;
	return path;
}

/* For a program or loader with gaps between its segments, what was found is only one of those. */
static const char *first_byte(const struct dl_find_object *found)
{
	const struct link_map *map = found->dlfo_link_map;
	const ElfW(Phdr) *segments = (const ElfW(Phdr) *)getauxval(AT_PHDR);
	for (size_t i = 0; !*map->l_name && i < getauxval(AT_PHNUM); i++)
		if (segments[i].p_type == PT_LOAD)
			return (const char *)((map->l_addr + segments[i].p_vaddr) & -SMALLEST_PAGE);
	return memcmp(found->dlfo_map_start, ELFMAG, SELFMAG) == 0 || !map->l_addr
		       ? found->dlfo_map_start
		       : (const char *)map->l_addr;
}

static COLD void tell_object(uint64_t place, const char *start, const char *path)
{
	struct loaded_object object = { 0 };
	object_read(start, SMALLEST_PAGE, 0, &object);
	struct {
		struct handover_object object;
		char path[PATH_MAX];
	} message = { .object = { .kind = HANDOVER_OBJECT,
				  .pid = getpid(),
				  .place = place,
				  .size = object.size ?: PLACE_OFFSET_MASK,
				  .time_ns = monotonic_ns() } };
	if (object.build_id && object.build_id_size <= sizeof(message.object.build_id)) {
		message.object.build_id_size = object.build_id_size;
		memcpy(message.object.build_id, object.build_id, object.build_id_size);
	}
	// Only when it must, since a sandbox may punish the system calls.
	int saved_errno = errno;
	if (*path == '/' || !realpath(path, message.path))
		strncpy(message.path, path, sizeof(message.path) - 1);
	errno = saved_errno;
	tell(place, &message, sizeof(message.object) + strlen(message.path) + 1);
}

uint64_t place_of(uintptr_t address)
{
	struct dl_find_object found;
	if (_dl_find_object((void *)address, &found) < 0)
		return 0;
	const struct link_map *map = found.dlfo_link_map;
	const char *path = *map->l_name ? map->l_name : program_path();
	const char *start = first_byte(&found);
	uint64_t key = object_key(start);
	for (const char *at = path; *at; at++)
		key = hash_step(key, *at);
	uint64_t place = (key >> 32 ?: 1) << PLACE_OFFSET_BITS;
	if (!is_told(place))
		tell_object(place, start, path);
	uint64_t offset = address - (uintptr_t)start;
	return offset <= PLACE_OFFSET_MASK ? place + offset : 0;
}

uint64_t places_id(struct handover_places *message, size_t count)
{
	uint64_t hash = hash_step(message->kind, message->is_cut);
	for (size_t i = 0; i < count; i++)
		hash = hash_step(hash, message->places[i]);
	message->id = hash >> 11 ?: 1;
	if (unlikely(!is_told(message->id)))
		tell(message->id, message,
		     offsetof(struct handover_places, places) + count * sizeof(*message->places));
	return message->id;
}

uint64_t variable_id(const void *address)
{
	struct handover_places message;
	message.kind = HANDOVER_VARIABLE;
	message.is_cut = false;
	message.places[0] = place_of((uintptr_t)address);
	return message.places[0] ? places_id(&message, 1) : 0;
}
