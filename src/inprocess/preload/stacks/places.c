#include "inprocess/preload/stacks/places.h"

#include "base/os/clock.h"
#include "inprocess/preload/cache.h"
#include "inprocess/preload/helper.h"
#include "inprocess/preload/loaded.h"
#include "inprocess/preload/side_stack.h"
#include "inprocess/ring/objects.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define SENT_SET_BITS 17
#define FIRST_SENT_SET_BITS 11

/* The ids that have been sent, two to a set. Forgetting one only costs time. */
static _Alignas(CACHE_ALIGNMENT) uint64_t first_sent[1 << FIRST_SENT_SET_BITS][2];
static cache_t sent = CACHE_OVER(first_sent, FIRST_SENT_SET_BITS);

void places_init(void)
{
	cache_grow(&sent, SENT_SET_BITS, sizeof(*first_sent));
}

static uint64_t *sent_set(uint64_t id)
{
	return cache_set(&sent, hash_step(0, id), sizeof(*first_sent));
}

bool id_is_sent(uint64_t id)
{
	// Pairs with the release in send_once(): what we hand over next comes after that message.
	const uint64_t *set = sent_set(id);
	return __atomic_load_n(&set[0], __ATOMIC_ACQUIRE) == id ||
	       __atomic_load_n(&set[1], __ATOMIC_ACQUIRE) == id;
}

void send_once(uint64_t id, const void *message, size_t size)
{
	if (id_is_sent(id))
		return;
	helper_hand_over(message, size);
	uint64_t *set = sent_set(id);
	__atomic_store_n(&set[1], __atomic_exchange_n(&set[0], id, __ATOMIC_ACQ_REL),
			 __ATOMIC_RELEASE);
}

struct new_object {
	uint64_t place;
	const char *start, *path;
};

static void send_object(void *argument)
{
	const struct new_object *new = argument;
	struct {
		struct handover_object object;
		char path[PATH_MAX];
	} message = { .object = { .kind = HANDOVER_OBJECT,
				  .pid = getpid(),
				  .place = new->place,
				  .time_ns = monotonic_ns() } };
	loaded_describe(new->start, &message.object);
	message.object.size = message.object.size ?: PLACE_OFFSET_MASK;
	absolute_path(new->path, message.path, sizeof(message.path));
	send_once(new->place, &message, sizeof(message.object) + strlen(message.path) + 1);
}

uint64_t place_of(uintptr_t address)
{
	struct dl_find_object found;
	if (_dl_find_object((void *)address, &found) < 0)
		return 0;
	struct new_object object = { .start = loaded_start(&found), .path = loaded_path(&found) };
	uint64_t key = object_key(object.start);
	for (const char *at = object.path; *at; at++)
		key = hash_step(key, *at);
	object.place = (key >> 32 ?: 1) << PLACE_OFFSET_BITS;
	if (!id_is_sent(object.place))
		side_stack_run(send_object, &object);
	uint64_t offset = address - (uintptr_t)object.start;
	return offset <= PLACE_OFFSET_MASK ? object.place + offset : 0;
}

static uint64_t id_of_variable_at(uint64_t place)
{
	return id_from_hash(hash_step(hash_step(HANDOVER_VARIABLE, place), 0));
}

static void send_variable(void *argument)
{
	uint64_t place = *(const uint64_t *)argument;
	struct handover_places message = { HANDOVER_VARIABLE, .id = id_of_variable_at(place),
					   .places = { place } };
	send_once(message.id, &message, HANDOVER_PLACES_SIZE(1));
}

uint64_t variable_id(const void *address)
{
	uint64_t place = place_of((uintptr_t)address), id = place ? id_of_variable_at(place) : 0;
	if (id && !id_is_sent(id))
		side_stack_run(send_variable, &place);
	return id;
}
