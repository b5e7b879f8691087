/* Tells the recorder what the timer's process has loaded, which may be gone before it can look. */
#include "inprocess/preload/exec/sandbox.h"
#include "inprocess/preload/loaded.h"
#include "inprocess/preload/timer/timer.h"

#include <limits.h>
#include <string.h>

#define KNOWN_SHIFT 10
#define LOWEST_ADDRESS 0x10000

/* Each object that was sent, hashed with when. A collision only has one sent again. */
static uint64_t known[1 << KNOWN_SHIFT];
static uint64_t generation;
static char first_folder[PATH_MAX]; /* with a slash at its end */

/* A stale word on a stack can point into a library that another thread is unloading. */
static int reader_count, closer_count;

void objects_begin_process(void)
{
	generation = handler_time_ns();
	reader_count = closer_count = 0;
	if (!*first_folder)
		absolute_path("./", first_folder, sizeof(first_folder));
}

/* The instruction pointer, and then the words of the stack. */
struct search {
	const struct stack_copy *copy;
	uint64_t salt;
	size_t next, end;
	struct dl_find_object found;
	uint64_t key;
};

static uint64_t *known_slot(uint64_t key, int way)
{
	return &known[(key >> (64 - KNOWN_SHIFT)) ^ way];
}

/* The loader's look-up takes no lock, and nothing that it points to is read. */
static bool find_new_object(struct search *search)
{
	for (; search->next < search->end; search->next++) {
		uint64_t word = search->next
					? ((const uint64_t *)search->copy->bytes)[search->next - 1]
					: search->copy->registers->ip;
		if (word < LOWEST_ADDRESS || word >> ARCH_USER_ADDRESS_BITS ||
		    _dl_find_object((void *)word, &search->found) < 0)
			continue;
		uint64_t key = ((uintptr_t)search->found.dlfo_map_start ^ search->salt) *
			       0x9e3779b97f4a7c15;
		search->key = key;
		if (__atomic_load_n(known_slot(key, 0), __ATOMIC_RELAXED) != key &&
		    __atomic_load_n(known_slot(key, 1), __ATOMIC_RELAXED) != key)
			return true;
	}
	return false;
}

/* False if it does not fit. */
static bool append_object(struct sample_note *note, const struct dl_find_object *found)
{
	const char *start = loaded_start(found), *path = loaded_path(found);
	for (size_t at = 0; at < note->size;) {
		const struct handover_object *earlier = (const void *)(note->body + at);
		if (earlier->place == (uintptr_t)start)
			return true;
		at += ALIGN_UP(sizeof(*earlier) + strlen((const char *)(earlier + 1)) + 1, 8);
	}
	bool is_relative = *path != '/' && memcmp(path, "linux-vdso", strlen("linux-vdso")) != 0;
	path += is_relative && path[0] == '.' && path[1] == '/' ? 2 : 0;
	size_t folder_size = is_relative ? strlen(first_folder) : 0, path_size = strlen(path) + 1;
	size_t size = ALIGN_UP(sizeof(struct handover_object) + folder_size + path_size, 8);
	if (note->size + size > MIN(samples->body_limit, NOTE_BODY_LIMIT))
		return false;
	struct handover_object *object = (void *)(note->body + note->size);
	*object = (struct handover_object){ HANDOVER_OBJECT, .place = (uintptr_t)start };
	loaded_describe(start, object);
	memcpy(object + 1, first_folder, folder_size);
	memcpy((char *)(object + 1) + folder_size, path, path_size);
	note->size += size;
	return true;
}

/* An object counts as known only once its note is there for other threads' samples to follow. */
static void send_objects(struct search *search, uint64_t of_generation)
{
	struct sample_note *note = find_new_object(search) ? take_note(NOTE_OBJECTS) : NULL;
	if (!note)
		return;
	note->generation = of_generation;
	size_t first = search->next;
	while (find_new_object(search) && append_object(note, &search->found))
		search->next++;
	sample_buffer_commit(samples, note);

	search->end = search->next;
	for (search->next = first; find_new_object(search); search->next++) {
		uint64_t older = __atomic_exchange_n(known_slot(search->key, 0), search->key,
						     __ATOMIC_RELAXED);
		__atomic_store_n(known_slot(search->key, 1), older, __ATOMIC_RELAXED);
	}
}

void objects_send_new(const struct stack_copy *copy)
{
	// Either dlclose() sees this count, or we see its own.
	__atomic_fetch_add(&reader_count, 1, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&closer_count, __ATOMIC_SEQ_CST) <= 0) {
		uint64_t current = __atomic_load_n(&generation, __ATOMIC_RELAXED);
		uint64_t salt = (current + (handler_time_ns() / LISTING_LIFE_NS << 32)) *
				0xd1342543de82ef95;
		send_objects(
			&(struct search){ copy, salt, .end = 1 + copy->size / sizeof(uint64_t) },
			current);
	}
	__atomic_fetch_sub(&reader_count, 1, __ATOMIC_SEQ_CST);
}

/* Another library may come to the same address. */
EXPORTED int dlclose(void *handle)
{
	__atomic_fetch_add(&closer_count, 1, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(&reader_count, __ATOMIC_SEQ_CST))
		(void)OWN_CALL(SYS_nanosleep, &(struct timespec){ .tv_nsec = NS_PER_US }, NULL);
	int result = NEXT(dlclose)(handle);
	__atomic_fetch_add(&generation, 1, __ATOMIC_RELAXED);
	__atomic_fetch_sub(&closer_count, 1, __ATOMIC_SEQ_CST);
	return result;
}
