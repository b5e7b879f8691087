#include "inprocess/ring/slots/sample_buffer.h"

#include "inprocess/ring/map_budget.h"
#include "inprocess/ring/region.h"

#include <string.h>
#include <sys/mman.h>

#define FEWEST_SLOTS 4

/* mlockall() would put memory behind every slot. */
#define LOCKED_SIZE_LIMIT (2U << 20)

/* The dimensions of this helper's mapping, kept where no other process can change them. */
static struct {
	uint32_t body_limit;
	int slot_count;
} mapped;

bool sample_buffer_add_slot(struct sample_buffer *buffer, uint32_t body_limit, int slot_count)
{
	int slot = slot_take(buffer->states, slot_count, SLOT_UNUSED);
	if (slot < 0)
		return false;
	bool is_backed = shared_memory_back(sample_buffer_note(buffer, body_limit, slot),
					    NOTE_HEADER_SIZE + body_limit);
	slot_leave(&buffer->states[slot], is_backed ? SLOT_FREE : SLOT_UNUSED);
	return is_backed;
}

struct sample_buffer *sample_buffer_join(const char *variable)
{
	struct sample_buffer *buffer = slots_join(variable, sizeof(*buffer));
	if (!buffer)
		return NULL;
	mapped.body_limit = MIN(buffer->body_limit, NOTE_BODY_LIMIT);
	munmap(buffer, sizeof(*buffer));
	map_budget_update();
	size_t room =
		MIN(map_budget_left(), program_may_lock_memory() ? LOCKED_SIZE_LIMIT : SIZE_MAX);
	mapped.slot_count = SAMPLE_SLOT_COUNT;
	while (mapped.slot_count > FEWEST_SLOTS &&
	       sample_buffer_size(mapped.body_limit, mapped.slot_count) > room)
		mapped.slot_count /= 2;
	size_t size = sample_buffer_size(mapped.body_limit, mapped.slot_count);
	buffer = slots_join(variable, size);
	if (!buffer)
		return NULL;
	madvise(buffer, size, MADV_DONTDUMP);
	__atomic_fetch_add(&buffer->program_count, 1, __ATOMIC_RELAXED);
	return buffer;
}

void sample_buffer_make_room(struct sample_buffer *buffer)
{
	if (!slots_in_state(buffer->states, mapped.slot_count, SLOT_FREE))
		sample_buffer_add_slot(buffer, mapped.body_limit, mapped.slot_count);
}

struct sample_note *sample_buffer_take(struct sample_buffer *buffer, enum note_kind kind)
{
	int slot = slot_take(buffer->states, mapped.slot_count, SLOT_FREE);
	if (slot < 0) {
		__atomic_fetch_add(&buffer->lost, 1, __ATOMIC_RELAXED);
		return NULL;
	}
	struct sample_note *note =
		memset(sample_buffer_note(buffer, mapped.body_limit, slot), 0, NOTE_HEADER_SIZE);
	note->kind = kind;
	return note;
}

void sample_buffer_commit(struct sample_buffer *buffer, const struct sample_note *note)
{
	size_t slot_size = sample_buffer_size(mapped.body_limit, 1) - sizeof(*buffer);
	slot_leave(&buffer->states[((const char *)note - buffer->slots) / slot_size], SLOT_READY);
}
