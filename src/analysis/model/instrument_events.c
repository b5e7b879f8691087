/* Binds the built-in instruments' events to their handlers, if an observer wants the result. */
#include "analysis/model/state.h"
#include "base/pattern.h"

enum event_group {
	ALLOCATIONS,
	LOCKS,
	MICROSTATES,
	IO,
	SLEEPS,
};

static const struct {
	const char *pattern;
	event_handler *handle;
	enum event_group group;
	bool is_from_recorder; /* so it says nothing of what its thread is doing at its time */
} events[] = {
	{ "*ust_libc:malloc", on_malloc, ALLOCATIONS, false },
	{ "*ust_libc:calloc", on_malloc, ALLOCATIONS, false },
	{ "*ust_libc:*memalign", on_malloc, ALLOCATIONS, false },
	{ "*ust_libc:realloc", on_realloc, ALLOCATIONS, false },
	{ "*ust_libc:free", on_free, ALLOCATIONS, false },
	{ "heap:mmap", on_mmap, ALLOCATIONS, false },
	{ "heap:mremap", on_mremap, ALLOCATIONS, false },
	{ "heap:munmap", on_munmap, ALLOCATIONS, false },
	{ "heap:start", on_heap_edge, ALLOCATIONS, false },
	{ "heap:child_killed", on_child_killed, ALLOCATIONS, false },
	{ "heap:end", on_heap_edge, ALLOCATIONS, false },

	{ "locks:block", on_lock_block, LOCKS, false },
	{ "locks:wait", on_lock_wait, LOCKS, false },
	{ "locks:idle", on_lock_idle, LOCKS, false },
	{ "locks:hold", on_lock_hold, LOCKS, false },
	{ "locks:start", on_locks_edge, LOCKS, false },
	{ "locks:end", on_locks_edge, LOCKS, false },
	{ "locks:name", on_lock_name, LOCKS, true },
	{ "locks:stop", NULL, LOCKS, true },

	{ "software_page_fault", on_page_fault, MICROSTATES, false },
	{ "software_m*or_fault", on_page_fault_end, MICROSTATES, false },
	{ "microstates:sample", on_microstate_sample, MICROSTATES, true },

	{ "read_write:io", on_io, IO, true },
	{ "off_cpu:block", on_sleep, SLEEPS, true },
};

static bool is_observed(const struct model *model, enum event_group group)
{
	vector_foreach(observer, &model->observers)
		if (group == ALLOCATIONS ? observer->allocation != NULL
		    : group == IO	 ? observer->io != NULL
		    : group == SLEEPS	 ? observer->sleep != NULL
		    : group == LOCKS	 ? observer->lock_wait || observer->lock_hold
					 : observer->microstate != NULL)
			return true;
	return false;
}

void instrument_events_bind(struct model *model, struct binding *binding, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (!pattern_matches(events[i].pattern, name, strlen(name)))
			continue;
		binding->handle = is_observed(model, events[i].group) ? events[i].handle : NULL;
		binding->is_dump |= events[i].is_from_recorder;
		binding->is_own_code &= !events[i].is_from_recorder;
	}
}
