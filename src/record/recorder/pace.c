#include "record/recorder/pace.h"

#include "base/os/clock.h"
#include "base/os/cpus.h"
#include "base/os/priority.h"

/* A poll is to find the fullest ring between these, which leaves most of it for a stall. */
#define HURRY_PERMILLE 40
#define RELAX_PERMILLE 15

/* How long the recorder runs ahead of other threads after a ring was pressed. */
#define STAYS_URGENT_NS (5 * NS_PER_SEC)

/* About a millisecond's work, and so worth waking a thread for. */
#define BYTES_PER_CONSUMER (4 << 20)

/* Each poll costs as much as thousands of events, so they come no more often than is needed. */
void pace_polls(struct source *source, struct drain_backlog backlog)
{
	uint64_t patience_ns = source->session->watch ? 0 : source->patience_ns;
	if (backlog.awaits_disk)
		source->poll_ns = 0;
	else if (backlog.fullest_permille >= HURRY_PERMILLE)
		source->poll_ns /= backlog.fullest_permille / (HURRY_PERMILLE / 2);
	else if (backlog.fullest_permille <= RELAX_PERMILLE)
		source->poll_ns *= 2;
	source->poll_ns = MIN(source->poll_ns, MAX(patience_ns, backlog.rings ? 0 : IDLE_POLL_NS));
	source->poll_ns = MAX(source->poll_ns, BUSY_POLL_NS);
}

/* The thread is shared by a daemon's recorders, and so is the time until which it is urgent. */
void pace_priority(struct drain_backlog backlog)
{
	static uint64_t urgent_until_ns;
	uint64_t now_ns = monotonic_ns();
	if (backlog.pressed_rings)
		urgent_until_ns = now_ns + STAYS_URGENT_NS;
	thread_set_urgent(now_ns < urgent_until_ns);
}

uint32_t pace_consumers(struct drain_backlog backlog, uint32_t least)
{
	uint64_t needed = MAX(backlog.bytes / BYTES_PER_CONSUMER, backlog.pressed_rings);
	needed = needed > 1 ? MIN(needed, usable_cpu_count()) : 1;
	return MIN(MAX(needed, least), backlog.rings);
}
