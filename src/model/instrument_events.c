/* Which of the built-in instruments' events the model reads, given what is observed. */
#include "base/pattern.h"
#include "model/state.h"

enum topic {
	ALLOCATIONS,
	LOCKS,
	MICROSTATES,
};

static const struct {
	const char *pattern;
	enum topic topic;
	event_handler *handle;
	bool is_from_recorder; /* so it says nothing of what its thread is doing at its time */
} events[] = {
	{ "*ust_libc:malloc", ALLOCATIONS, on_malloc, false },
	{ "*ust_libc:calloc", ALLOCATIONS, on_malloc, false },
	{ "*ust_libc:*memalign", ALLOCATIONS, on_malloc, false },
	{ "*ust_libc:realloc", ALLOCATIONS, on_realloc, false },
	{ "*ust_libc:free", ALLOCATIONS, on_free, false },
	{ "heap:mmap", ALLOCATIONS, on_mmap, false },
	{ "heap:mremap", ALLOCATIONS, on_mremap, false },
	{ "heap:munmap", ALLOCATIONS, on_munmap, false },
	{ "heap:start", ALLOCATIONS, on_heap_edge, false },
	{ "heap:end", ALLOCATIONS, on_heap_edge, false },

	{ "locks:block", LOCKS, on_lock_block, false },
	{ "locks:wait", LOCKS, on_lock_wait, false },
	{ "locks:idle", LOCKS, on_lock_idle, false },
	{ "locks:hold", LOCKS, on_lock_hold, false },
	{ "locks:start", LOCKS, on_locks_edge, false },
	{ "locks:end", LOCKS, on_locks_edge, false },
	{ "locks:name", LOCKS, on_lock_name, true },
	{ "locks:stop", LOCKS, NULL, true },

	{ "software_page_fault", MICROSTATES, on_page_fault, false },
	{ "software_m*or_fault", MICROSTATES, on_page_fault_end, false },
	{ "microstates:sample", MICROSTATES, on_microstate_sample, true },
};

static bool is_observed(const struct model *model, enum topic topic)
{
	vector_foreach(observer, &model->observers)
		if (topic == ALLOCATIONS ? observer->allocation != NULL
		    : topic == LOCKS	 ? observer->lock_wait || observer->lock_hold
					 : observer->microstate != NULL)
			return true;
	return false;
}

void instrument_events_bind(struct model *model, struct binding *binding, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (!pattern_matches(events[i].pattern, name, strlen(name)))
			continue;
		binding->handle = is_observed(model, events[i].topic) ? events[i].handle : NULL;
		binding->is_dump |= events[i].is_from_recorder;
		binding->is_own_code &= !events[i].is_from_recorder;
	}
}
