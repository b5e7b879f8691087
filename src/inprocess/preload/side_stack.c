#include "inprocess/preload/side_stack.h"

#include "inprocess/preload/exec/sandbox.h"
#include "inprocess/preload/loaded.h"
#include "inprocess/ring/map_budget.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STACK_COUNT 16
#define FEWEST_STACKS 2
#define STACK_SIZE (24 << 10)
#define SIGNAL_BIT(signal) (1ULL << ((signal)-1))

/* The kernel kills a thread that causes one of these while it is blocked. */
#define FAULTS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGTRAP))

static char (*stacks)[STACK_SIZE];
static int stack_count;
static bool is_taken[STACK_COUNT];

__attribute__((visibility("hidden"))) void call_on_stack(void *argument, void (*work)(void *),
							 void *top);

// clang-format off
__asm__(".pushsection .text\n"
	".balign 16\n"
	".type call_on_stack, %function\n"
	"call_on_stack:\n"
	".cfi_startproc\n"
	ARCH_CALL_ON_STACK
	".cfi_endproc\n"
	".size call_on_stack, . - call_on_stack\n"
	".popsection\n");
// clang-format on

void side_stacks_init(void)
{
	int saved_errno = errno;
	int count = address_space_is_tight() ? FEWEST_STACKS : STACK_COUNT;
	// A helper may wrap mmap(), and this is not the program's memory.
	long start = OWN_CALL(SYS_mmap, NULL, count * sizeof(*stacks), PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (start != -1) {
		stacks = (void *)start;
		// Pairs with the acquire in side_stack_run().
		__atomic_store_n(&stack_count, count, __ATOMIC_RELEASE);
	}
	errno = saved_errno;
}

/* `count` if all are in use. */
static int take_stack(int count)
{
	int index = 0;
	// Pairs with the release in side_stack_run(), after the last thread's use of it.
	while (index < count && __atomic_exchange_n(&is_taken[index], true, __ATOMIC_ACQUIRE))
		index++;
	return index;
}

/* To wait for a free stack could deadlock, so with none the work is done in place. */
void side_stack_run(void (*work)(void *argument), void *argument)
{
	int count = __atomic_load_n(&stack_count, __ATOMIC_ACQUIRE);
	if (!count ||
	    (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stacks < count * sizeof(*stacks) ||
	    is_under_valgrind())
		return work(argument);
	int saved_errno = errno;
	uint64_t held = ~FAULTS, before;
	bool is_held = OWN_CALL(SYS_rt_sigprocmask, SIG_BLOCK, &held, &before, sizeof(held)) == 0;
	int index = take_stack(count);
	if (index < count) {
		call_on_stack(argument, work, stacks[index] + STACK_SIZE);
		__atomic_store_n(&is_taken[index], false, __ATOMIC_RELEASE);
	} else {
		work(argument);
	}
	if (is_held)
		NEXT(syscall)(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof(before));
	errno = saved_errno;
}

void side_stacks_forget(void)
{
	for (int index = 0; index < STACK_COUNT; index++)
		is_taken[index] = false;
}
