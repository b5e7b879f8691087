#include "base/os/priority.h"

#include <linux/sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NICE_STEP 10
/* From Linux 6.12, anyone may ask for a short slice, and then preempts longer ones on waking. */
#define SLICE_NS 300000

/* The kernel's `struct sched_attr`, whose header clashes with the C library's. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t slice_ns, deadline_ns, period_ns;
};

static bool set_scheduling(struct scheduling scheduling)
{
	scheduling.flags = SCHED_FLAG_RESET_ON_FORK;
	return syscall(SYS_sched_setattr, 0, &scheduling, 0) == 0;
}

void thread_set_urgent(bool is_urgent)
{
	static __thread struct scheduling usual;
	static __thread bool was_urgent;
	if (is_urgent == was_urgent)
		return;
	was_urgent = is_urgent;
	if (is_urgent)
		syscall(SYS_sched_getattr, 0, &usual, sizeof(usual), 0);
	// Any other policy is the user's choice.
	if (!usual.size || usual.policy != SCHED_NORMAL)
		return;

	struct scheduling prompt = usual;
	prompt.slice_ns = is_urgent ? SLICE_NS : 0;
	struct scheduling favoured = prompt;
	favoured.nice -= is_urgent ? NICE_STEP : 0;
	if (!set_scheduling(favoured))
		set_scheduling(prompt);
}
