#include "inprocess/ring/slots/sample_buffer.h"

#include "inprocess/ring/map_budget.h"
#include "inprocess/ring/region.h"

#include <string.h>
#include <sys/mman.h>

#define FEWEST_SLOTS 4

/* mlockall() would put memory behind every slot. */
#define LOCKED_SIZE_LIMIT (2U << 20)

/* Of the tray that this helper has joined. */
static struct {
	uint32_t body_limit;
	int slot_count;
} mapped;

bool tray_add_slot(struct tray *tray, uint32_t body_limit, int slot_count)
{
	int slot = slot_take(tray->states, slot_count, SLOT_UNUSED);
	if (slot < 0)
		return false;
	bool is_backed = shared_memory_back(tray_note(tray, body_limit, slot),
					    NOTE_HEADER_SIZE + body_limit);
	slot_leave(&tray->states[slot], is_backed ? SLOT_FREE : SLOT_UNUSED);
	return is_backed;
}

struct tray *tray_join(const char *variable)
{
	struct tray *tray = slots_join(variable, sizeof(*tray));
	if (!tray)
		return NULL;
	mapped.body_limit = MIN(tray->body_limit, NOTE_BODY_LIMIT);
	munmap(tray, sizeof(*tray));
	allowance_survey();
	size_t room =
		MIN(allowance_left(), program_may_lock_memory() ? LOCKED_SIZE_LIMIT : SIZE_MAX);
	mapped.slot_count = TRAY_SLOT_COUNT;
	while (mapped.slot_count > FEWEST_SLOTS &&
	       tray_size(mapped.body_limit, mapped.slot_count) > room)
		mapped.slot_count /= 2;
	size_t size = tray_size(mapped.body_limit, mapped.slot_count);
	tray = slots_join(variable, size);
	if (!tray)
		return NULL;
	madvise(tray, size, MADV_DONTDUMP);
	__atomic_fetch_add(&tray->program_count, 1, __ATOMIC_RELAXED);
	return tray;
}

void tray_make_room(struct tray *tray)
{
	if (!slots_in_state(tray->states, mapped.slot_count, SLOT_FREE))
		tray_add_slot(tray, mapped.body_limit, mapped.slot_count);
}

struct note *tray_take(struct tray *tray, enum note_kind kind)
{
	int slot = slot_take(tray->states, mapped.slot_count, SLOT_FREE);
	if (slot < 0) {
		__atomic_fetch_add(&tray->lost, 1, __ATOMIC_RELAXED);
		return NULL;
	}
	struct note *note = memset(tray_note(tray, mapped.body_limit, slot), 0, NOTE_HEADER_SIZE);
	note->kind = kind;
	return note;
}

void tray_leave(struct tray *tray, const struct note *note)
{
	size_t slot_size = tray_size(mapped.body_limit, 1) - sizeof(*tray);
	slot_leave(&tray->states[((const char *)note - tray->slots) / slot_size], SLOT_READY);
}
