#include "inprocess/preload/stacks/readable.h"

#include "inprocess/preload/exec/sandbox.h"
#include "inprocess/preload/loaded.h"

#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAIN_STACK_LIMIT (1UL << 30)
#define THREAD_STACK_LIMIT (64UL << 20)
#define KERNEL_SIGSET_SIZE 8

extern void *__libc_stack_end;

struct extent main_stack;
static pthread_t main_thread;
static bool can_probe;

/* Another thread's stack lies below its descriptor. This is how far down it has been tried. */
static PER_THREAD struct {
	uintptr_t low;
	bool is_bottom;
} tried;

/* The kernel maps nothing else where the main stack may grow. */
void readable_init(void)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_STACK, &limit);
	uintptr_t top = ALIGN_UP((uintptr_t)__libc_stack_end, SMALLEST_PAGE);
	uintptr_t size = MIN(limit.rlim_cur, MAIN_STACK_LIMIT) & -SMALLEST_PAGE;
	main_stack = (struct extent){ top - size, size };
	main_thread = pthread_self();
	// An emulator may make its checks in another order, and so call every page readable.
	can_probe = !is_under_valgrind();
	can_probe = page_is_readable(top - 1) && !page_is_readable(UINTPTR_MAX);
}

/* The kernel reads the new mask before it finds that `how` is invalid. */
bool page_is_readable(uintptr_t address)
{
	int saved_errno = errno;
	uintptr_t page = address & -SMALLEST_PAGE;
	errno = 0;
	bool is_readable = page && can_probe &&
			   OWN_CALL(SYS_rt_sigprocmask, -1, page, NULL, KERNEL_SIGSET_SIZE) < 0 &&
			   errno == EINVAL;
	errno = saved_errno;
	return is_readable;
}

static COLD void try_down_to(uintptr_t page, uintptr_t top)
{
	tried.low = tried.low ?: top;
	while (tried.low > page && !tried.is_bottom) {
		uintptr_t next = tried.low - SMALLEST_PAGE;
		if (page_is_readable(next))
			tried.low = next;
		else
			tried.is_bottom = true;
	}
}

/* Nothing is remembered of a coroutine's stack, which may be unmapped at any time. */
struct extent readable_above(uintptr_t sp)
{
	uintptr_t page = sp & -SMALLEST_PAGE;
	if (extent_holds(main_stack, sp))
		return (struct extent){ page, main_stack.start + main_stack.size - page };
	pthread_t thread = pthread_self();
	uintptr_t top = ALIGN_UP((uintptr_t)thread, SMALLEST_PAGE);
	if (thread == main_thread || top - sp > THREAD_STACK_LIMIT)
		return (struct extent){ page, SMALLEST_PAGE };
	if (unlikely(!tried.low || (page < tried.low && !tried.is_bottom)))
		try_down_to(page, top);
	return (struct extent){ page, page >= tried.low ? MAX(top - page, SMALLEST_PAGE)
							: SMALLEST_PAGE };
}
