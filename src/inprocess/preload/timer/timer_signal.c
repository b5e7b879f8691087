/* The timer's signal, and the stack that its handler runs on. Neither shows to the program. */
#undef _FORTIFY_SOURCE /* which would give longjmp() the name of __longjmp_chk() */

#include "inprocess/preload/exec/exec_notes.h"
#include "inprocess/preload/exec/sandbox.h"
#include "inprocess/preload/loaded.h"
#include "inprocess/preload/timer/timer.h"
#include "inprocess/ring/map_budget.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define SA_RESTORER 0x04000000
#define SAMPLE_SIGNAL_BIT (1UL << (SAMPLE_SIGNAL - 1))

#define SMALLEST_OWN_STACK (128UL << 10)
#define LARGEST_OWN_STACK (8UL << 20)
#define AMPLE_ADDRESS_SPACE (64UL << 30)

/* glibc's sigaction refuses this signal. */
struct kernel_action {
	void (*handler)(int signal, siginfo_t *info, void *context);
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

static struct kernel_action displaced;
static PER_THREAD void *own_stack;
static PER_THREAD size_t own_stack_size;
static PER_THREAD struct extent stack_in_use; /* ours or the program's */

/* An unwinder looks up the byte before a return address, so that must be in no function. */
__attribute__((visibility("hidden"))) void return_from_signal(void);
__asm__(".pushsection .text\n nop\n return_from_signal:\n" ARCH_SIGRETURN ".popsection\n");

static long change_action(const struct kernel_action *action, struct kernel_action *old)
{
	return OWN_CALL(SYS_rt_sigaction, SAMPLE_SIGNAL, action, old, sizeof(action->mask));
}

static bool has_displaced_handler(void)
{
	return (void *)displaced.handler != SIG_DFL && (void *)displaced.handler != SIG_IGN;
}

static void pass_on(int signal, siginfo_t *info, void *context)
{
	if (has_displaced_handler())
		displaced.handler(signal, info, context);
	else if ((void *)displaced.handler == SIG_DFL && change_action(&displaced, NULL) == 0)
		(void)OWN_CALL(SYS_tkill, sampled_thread.tid, signal);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	// A runtime such as Go's may have put its own variables in place of the thread's.
	if (info->si_code == SI_TIMER && info->si_value.sival_ptr != (void *)pthread_self())
		return;
	int saved_errno = errno;
	if (info->si_code != SI_TIMER)
		pass_on(signal, info, context);
	else if (!sample_buffer_is_closed(samples))
		take_sample(context, 1 + (uint64_t)info->si_overrun);
	errno = saved_errno;
}

/* All signals wait for the handler, so that none of the program's runs on top of it. */
bool signal_claim(void)
{
	static const struct kernel_action ours = { on_signal,
						   SA_SIGINFO | SA_RESTART | SA_ONSTACK |
							   SA_RESTORER,
						   return_from_signal, UINT64_MAX };
	struct kernel_action found;
	if (change_action(NULL, &found) < 0)
		return false;
	if (found.handler == on_signal)
		return true;
	displaced = found;
	return change_action(&ours, NULL) == 0;
}

/* glibc's handler ignores a timer's signal, so no harm comes in between. */
void signal_reclaim(void)
{
	int saved_errno = errno;
	if (samples && !has_displaced_handler() && !signal_claim())
		note_gap(GAP_SANDBOX);
	errno = saved_errno;
}

/* First called at load, before there are threads or a sandbox. */
static bool is_memory_limited(void)
{
	static struct rlimit data;
	if (!data.rlim_cur)
		getrlimit(RLIMIT_DATA, &data);
	return data.rlim_cur != RLIM_INFINITY || program_may_lock_memory() ||
	       map_budget_left() < AMPLE_ADDRESS_SPACE;
}

/*
 * The program's handlers with SA_ONSTACK come here too, where untraced they would have the thread's
 * stack. So it is as large as that, if the program's limits allow. Only what is used takes memory.
 */
struct extent signal_stack_new(size_t thread_stack_size)
{
	size_t size = is_memory_limited()
			      ? 0
			      : MIN(thread_stack_size, LARGEST_OWN_STACK) & -SMALLEST_PAGE;
	size = MAX(size, SMALLEST_OWN_STACK) + SMALLEST_PAGE;
	long stack = OWN_CALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1L, 0L);
	if (stack == -1)
		return (struct extent){ 0 };
	(void)OWN_CALL(SYS_madvise, stack, size, MADV_NOHUGEPAGE);
	(void)OWN_CALL(SYS_mprotect, stack, SMALLEST_PAGE, PROT_NONE);
	return (struct extent){ stack, size };
}

void signal_stack_free(struct extent stack)
{
	(void)OWN_CALL(SYS_munmap, stack.start, stack.size);
}

static bool use_own_stack(void)
{
	stack_in_use = (struct extent){ (uintptr_t)own_stack, own_stack_size };
	return OWN_CALL(SYS_sigaltstack, &(stack_t){ own_stack, 0, own_stack_size }, NULL) == 0;
}

bool signal_fits(const stack_t *stack)
{
	stack_in_use = (struct extent){ (uintptr_t)stack->ss_sp,
					stack->ss_flags & SS_DISABLE ? 0 : stack->ss_size };
	if (stack->ss_flags & SS_DISABLE || stack->ss_size >= ARCH_SMALLEST_SIGNAL_STACK)
		return true;
	note_gap(GAP_SMALL_SIGNAL_STACK);
	return false;
}

static void unblock_signal(void)
{
	uint64_t mask = SAMPLE_SIGNAL_BIT;
	(void)OWN_CALL(SYS_rt_sigprocmask, SIG_UNBLOCK, &mask, NULL, sizeof(mask));
}

bool signal_begin_thread(struct extent stack)
{
	own_stack = (void *)stack.start;
	own_stack_size = stack.size;
	unblock_signal();
	stack_t theirs;
	if (OWN_CALL(SYS_sigaltstack, NULL, &theirs) < 0)
		return false;
	return theirs.ss_flags & SS_DISABLE ? use_own_stack() : signal_fits(&theirs);
}

void signal_end_thread(void)
{
	stack_t current;
	if (!own_stack || OWN_CALL(SYS_sigaltstack, NULL, &current) < 0 ||
	    (current.ss_sp == own_stack &&
	     OWN_CALL(SYS_sigaltstack, &(stack_t){ .ss_flags = SS_DISABLE }, NULL) < 0))
		return;
	signal_stack_free((struct extent){ (uintptr_t)own_stack, own_stack_size });
	own_stack = NULL;
}

/* Ours stands in whenever the thread has none. */
EXPORTED int sigaltstack(const stack_t *ss, stack_t *oss)
{
	bool is_given_up = own_stack && ss && ss->ss_flags & SS_DISABLE;
	if (samples && ss && !signal_fits(ss))
		stop_own_timer();
	int result = NEXT(sigaltstack)(ss, oss);
	if (result == 0 && own_stack && oss && oss->ss_sp == own_stack)
		*oss = (stack_t){ .ss_flags = SS_DISABLE };
	if (result == 0 && is_given_up)
		use_own_stack();
	return result;
}

/*
 * A program's signal stack may have room for one handler only, so ours waits while one runs there.
 * A handler with SA_NODEFER may jump out and never restore the mask, which would hang setuid().
 */
EXPORTED int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
	static bool was_added[NSIG];
	if (!samples || sig <= 0 || sig >= NSIG)
		return NEXT(sigaction)(sig, act, oact);
	struct sigaction changed;
	bool adds = act && (act->sa_flags & (SA_ONSTACK | SA_NODEFER)) == SA_ONSTACK &&
		    !(act->sa_mask.__val[0] & SAMPLE_SIGNAL_BIT);
	if (adds) {
		changed = *act;
		changed.sa_mask.__val[0] |= SAMPLE_SIGNAL_BIT;
	}
	int result = NEXT(sigaction)(sig, adds ? &changed : act, oact);
	if (result == 0 && oact && was_added[sig])
		oact->sa_mask.__val[0] &= ~SAMPLE_SIGNAL_BIT;
	if (result == 0 && act)
		was_added[sig] = adds;
	return result;
}

/* Older kernels still deliver the signal of a timer that was deleted. */
static void drop_waiting_sample(void)
{
	uint64_t mask = SAMPLE_SIGNAL_BIT;
	siginfo_t info;
	while (OWN_CALL(SYS_rt_sigtimedwait, &mask, &info, &(struct timespec){ 0 }, sizeof(mask)) >
	       0)
		if (info.si_code != SI_TIMER)
			pass_on(SAMPLE_SIGNAL, &info, NULL);
}

/* A jump out of a handler keeps the handler's mask, in which our signal would hang setuid(). */
static void before_jump(const struct __jmp_buf_tag *target)
{
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	if (target->__mask_was_saved || !extent_holds(stack_in_use, here))
		return;
	int saved_errno = errno;
	if (here - stack_in_use.start < ARCH_SMALLEST_SIGNAL_STACK) {
		stop_own_timer();
		drop_waiting_sample();
		note_gap(GAP_SMALL_SIGNAL_STACK);
	}
	unblock_signal();
	errno = saved_errno;
}

__attribute__((noreturn)) void __longjmp_chk(jmp_buf env, int val);

#define WRAP_JUMP(function)                          \
	EXPORTED void function(jmp_buf env, int val) \
	{                                            \
		before_jump(env);                    \
		NEXT(function)(env, val);            \
		__builtin_unreachable();             \
	}

WRAP_JUMP(longjmp)
WRAP_JUMP(_longjmp)
WRAP_JUMP(siglongjmp)
WRAP_JUMP(__longjmp_chk)
