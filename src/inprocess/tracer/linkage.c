/*
 * Joins a tracepoint's call site to its provider, which is the code that lays out its fields.
 * Usually the linker has done that. With LTTng's dynamic linkage they are joined here by name, in
 * whichever order they are loaded, and a site uses one provider even if several have that name.
 */
#include "inprocess/tracer/event.h"

#include <string.h>

#define BUCKETS 256
#define CALL_SHARDS 16
#define DRAIN_LIMIT_MS 1000

struct link_state {
	struct tracelight_abi_event *event;
	struct tracelight_abi_link *next;
} __attribute__((may_alias));

static struct bucket {
	struct tracelight_abi_event *events;
	struct tracelight_abi_link *links;
} buckets[BUCKETS];

/* Calls in progress through links. New ones count under `phase`, so the other count only falls. */
static struct {
	uint32_t calls[2];
} __attribute__((aligned(64))) shards[CALL_SHARDS];
static uint32_t phase;

static struct link_state *link_state(struct tracelight_abi_link *link)
{
	_Static_assert(sizeof(struct link_state) <= sizeof(link->library_state), "ABI");
	return (struct link_state *)link->library_state;
}

static struct bucket *bucket_for(const char *name)
{
	uint32_t hash = 0;
	for (; *name; name++)
		hash = hash * 31 + (unsigned char)*name;
	return &buckets[hash % BUCKETS];
}

static struct tracelight_abi_event *link_enter(struct tracelight_abi_link *link, void **ticket)
{
	uint64_t shard = ((uintptr_t)pthread_self() * 0x9e3779b97f4a7c15 >> 32) % CALL_SHARDS;
	uint32_t *calls = &shards[shard].calls[__atomic_load_n(&phase, __ATOMIC_RELAXED)];
	*ticket = calls;
	// Either wait_for_calls() sees the count, or we see what link_connect() stored before it.
	__atomic_fetch_add(calls, 1, __ATOMIC_SEQ_CST);
	return __atomic_load_n(&link_state(link)->event, __ATOMIC_SEQ_CST);
}

static void link_leave(void *ticket)
{
	__atomic_fetch_sub((uint32_t *)ticket, 1, __ATOMIC_RELEASE);
}

/* Gives up in the end: a caller may have jumped out of its probe, or not have survived a fork. */
static void wait_for_calls(void)
{
	static int waited_ms;
	for (int round = 0; round < 2; round++) {
		uint32_t old = __atomic_fetch_xor(&phase, 1, __ATOMIC_SEQ_CST);
		for (int i = 0; i < CALL_SHARDS; i++)
			for (; __atomic_load_n(&shards[i].calls[old], __ATOMIC_SEQ_CST);
			     waited_ms++) {
				if (waited_ms >= DRAIN_LIMIT_MS)
					return;
				nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
			}
	}
	waited_ms = 0;
}

static void link_connect(struct tracelight_abi_link *link)
{
	struct tracelight_abi_event *event = bucket_for(link->name)->events;
	while (event && (strcmp(event->name, link->name) != 0 ||
			 strcmp(event->event_class->signature, link->signature) != 0))
		event = event_state(event)->next_provided;
	__atomic_store_n(&link_state(link)->event, event, __ATOMIC_SEQ_CST);
	__atomic_store_n(&link->site->enabled, event ? event->enabled : &flag_off,
			 __ATOMIC_RELEASE);
}

void tracelight_abi_bind(struct tracelight_abi_site *site)
{
	int saved_errno = library_enter();
	// Another object may define the same site, and have come first.
	if (!site->probe) {
		event_register(site->event);
		site->probe = site->event->event_class->probe;
		__atomic_store_n(&site->enabled, site->event->enabled, __ATOMIC_RELEASE);
	}
	library_leave(saved_errno);
}

void tracelight_abi_provide(struct tracelight_abi_event *event)
{
	tracelight_abi_libraries_changed();
	int saved_errno = library_enter();
	event_register(event);
	if (event_state(event)->provider_count++ == 0) {
		struct bucket *bucket = bucket_for(event->name);
		event_state(event)->next_provided = bucket->events;
		bucket->events = event;
		for (struct tracelight_abi_link *link = bucket->links; link;
		     link = link_state(link)->next)
			if (!link_state(link)->event)
				link_connect(link);
	}
	library_leave(saved_errno);
}

/* Sites that the linker joined are left working: at exit, other threads may still be using them. */
void tracelight_abi_withdraw(struct tracelight_abi_event *event)
{
	int saved_errno = library_enter();
	if (event_state(event)->provider_count && --event_state(event)->provider_count == 0) {
		struct bucket *bucket = bucket_for(event->name);
		struct tracelight_abi_event **entry = &bucket->events;
		while (*entry != event)
			entry = &event_state(*entry)->next_provided;
		*entry = event_state(event)->next_provided;

		bool was_linked = false;
		for (struct tracelight_abi_link *link = bucket->links; link;
		     link = link_state(link)->next) {
			if (link_state(link)->event == event) {
				link_connect(link);
				was_linked = true;
			}
		}
		if (was_linked)
			wait_for_calls();
	}
	library_leave(saved_errno);
}

static void link_remove(struct tracelight_abi_link *link)
{
	int saved_errno = library_enter();
	struct tracelight_abi_link **entry = &bucket_for(link->name)->links;
	while (*entry != link)
		entry = &link_state(*entry)->next;
	*entry = link_state(link)->next;
	library_leave(saved_errno);
}

void tracelight_abi_add_link(struct tracelight_abi_link *link)
{
	int saved_errno = library_enter();
	if (!link->site->event) {
		struct bucket *bucket = bucket_for(link->name);
		link_state(link)->next = bucket->links;
		bucket->links = link;
		link->leave = link_leave;
		link->enter = link_enter;
		link->remove = link_remove;
		link_connect(link);
	}
	library_leave(saved_errno);
}
