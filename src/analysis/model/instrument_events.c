/* Binds the built-in instruments' events to their handlers, if an observer wants the result. */
#include "analysis/model/state.h"
#include "base/pattern.h"

/* The kinds that need each handler. A stack is listed even if it is only used, and never defined.
 */
enum {
	ALLOCATIONS = FACT_BIT(FACT_ALLOCATION) | FACT_BIT(FACT_HEAP_EDGE) | FACT_BIT(FACT_STACK),
	LOCKS = FACT_BIT(FACT_LOCK_WAIT) | FACT_BIT(FACT_LOCK_HOLD) | FACT_BIT(FACT_STACK),
	MICROSTATES = FACT_BIT(FACT_MICROSTATE),
	IO = FACT_BIT(FACT_IO) | FACT_BIT(FACT_STACK),
	SLEEPS = FACT_BIT(FACT_SLEEP) | FACT_BIT(FACT_STACK),
};

static const struct {
	const char *pattern;
	event_handler *handle;
	fact_set kinds;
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
	{ "locks:start", on_locks_edge, ALL_FACTS, false },
	{ "locks:end", on_locks_edge, ALL_FACTS, false },
	{ "locks:name", on_lock_name, LOCKS, true },
	{ "locks:stop", NULL, LOCKS, true },

	{ "software_page_fault", on_page_fault, MICROSTATES, false },
	{ "software_m*or_fault", on_page_fault_end, MICROSTATES, false },
	{ "microstates:sample", on_microstate_sample, MICROSTATES, true },

	{ IO_EVENT, on_io, IO, true },
	{ "off_cpu:block", on_sleep, SLEEPS, true },
};

/* With a handler, an event is no other kind of fact, whether or not its own is observed. */
void on_unobserved(struct model *model)
{
	(void)model;
}

void instrument_events_bind(struct model *model, struct binding *binding, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (!pattern_matches(events[i].pattern, name, strlen(name)))
			continue;
		binding->handle = model->kinds & events[i].kinds ? events[i].handle : on_unobserved;
		binding->is_dump |= events[i].is_from_recorder;
		binding->is_own_code &= !events[i].is_from_recorder;
	}
}
