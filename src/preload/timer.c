/*
 * The clock profiler where perf events are denied. Each thread has a timer on its own CPU clock,
 * and the handler leaves the registers and the top of the stack in a tray. Such a timer fires on
 * the way back to user mode, so it interrupts no system call.
 */
#include "preload/next.h"
#include "preload/timer_mappings.h"
#include "symbols/stack_copy.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

/* Unlike SIGPROF it is ignored by default, so a program that resets its handlers survives. */
#define SAMPLE_SIGNAL SIGURG

static struct tray *tray;
static pthread_key_t ending;

static PER_THREAD struct {
	timer_t timer;
	bool has_timer;
	uintptr_t stack_low, stack_high;
} self;

static struct registers registers_of(const greg_t *r)
{
	return (struct registers){ r[REG_R15],	    r[REG_R14], r[REG_R13], r[REG_R12],
				   r[REG_RBP],	    r[REG_RBX], r[REG_R11], r[REG_R10],
				   r[REG_R9],	    r[REG_R8],	r[REG_RAX], r[REG_RCX],
				   r[REG_RDX],	    r[REG_RSI], r[REG_RDI], .ip = r[REG_RIP],
				   .sp = r[REG_RSP] };
}

static void stop_timer(void *unused)
{
	(void)unused;
	if (__atomic_exchange_n(&self.has_timer, false, __ATOMIC_RELAXED))
		timer_delete(self.timer);
}

/* The bounds of any other stack, such as a coroutine's, are unknown, so none of it is copied. */
static void take_sample(const ucontext_t *context, uint64_t periods)
{
	struct registers registers = registers_of(context->uc_mcontext.gregs);
	struct stack_copy copy = { &registers, (const void *)registers.sp, 0 };
	size_t limit = MIN(tray->stack_size, NOTE_BODY_LIMIT - sizeof(registers));
	if (registers.sp >= self.stack_low && registers.sp < self.stack_high)
		copy.size = MIN(self.stack_high - registers.sp, limit);
	mappings_send_if_new(tray, &copy);

	struct note *note = tray_take(tray, NOTE_STACK_COPY);
	if (!note)
		return;
	note->period_ns = periods * tray->period_ns;
	note->size = sizeof(registers) + copy.size;
	// Word by word, since a sanitizer's memcpy would object to the program's own guard zones.
	volatile uint64_t *to = mempcpy(note->body, &registers, sizeof(registers));
	for (size_t i = 0; i < copy.size / sizeof(*to); i++)
		to[i] = ((const uint64_t *)copy.bytes)[i];
	tray_leave(tray, note);
}

static void on_timer(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	int saved_errno = errno;
	if (tray_is_closed(tray))
		stop_timer(NULL);
	else if (info->si_code == SI_TIMER)
		take_sample(context, 1 + (uint64_t)info->si_overrun);
	errno = saved_errno;
}

static void start_timer(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLE_SIGNAL };
	event._sigev_un._tid = gettid();
	self.has_timer = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &self.timer) == 0;
	struct timespec period = { tray->period_ns / NS_PER_SEC, tray->period_ns % NS_PER_SEC };
	if (self.has_timer)
		timer_settime(self.timer, 0, &(struct itimerspec){ period, period }, NULL);
}

static bool has_our_handler(void)
{
	struct sigaction action;
	return tray && sigaction(SAMPLE_SIGNAL, NULL, &action) == 0 &&
	       action.sa_sigaction == on_timer;
}

static void begin_thread(void)
{
	pthread_attr_t attributes;
	if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
		void *low;
		size_t size;
		pthread_attr_getstack(&attributes, &low, &size);
		pthread_attr_destroy(&attributes);
		self.stack_low = (uintptr_t)low;
		self.stack_high = self.stack_low + size;
	}
	pthread_setspecific(ending, &self);
	start_timer();
}

static void begin_child(void)
{
	mappings_forget();
	self.has_timer = false;
	if (has_our_handler())
		start_timer();
}

static __attribute__((constructor)) void load(void)
{
	int saved_errno = errno;
	struct sigaction before;
	helper_find_next();
	sigaction(SAMPLE_SIGNAL, NULL, &before);
	if (before.sa_handler == SIG_DFL && pthread_key_create(&ending, stop_timer) == 0)
		tray = tray_join(TIMER_TRAY_VARIABLE);
	if (tray) {
		sigaction(SAMPLE_SIGNAL,
			  &(struct sigaction){ .sa_sigaction = on_timer,
					       .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK },
			  NULL);
		pthread_atfork(NULL, NULL, begin_child);
		begin_thread();
	}
	errno = saved_errno;
}

struct thread_start {
	void *(*function)(void *);
	void *argument;
};

static NOINLINE struct thread_start begin_created_thread(struct thread_start *handed)
{
	struct thread_start start = *handed;
	free(handed);
	begin_thread();
	return start;
}

/* The last call is a jump, so this leaves no frame in the program's stacks. */
static void *run_thread(void *handed)
{
	struct thread_start start = begin_created_thread(handed);
	return start.function(start.argument);
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			    void *(*function)(void *), void *argument)
{
	struct thread_start *start = has_our_handler() ? malloc(sizeof(*start)) : NULL;
	if (!start)
		return NEXT(pthread_create)(thread, attributes, function, argument);
	*start = (struct thread_start){ function, argument };
	int failure = NEXT(pthread_create)(thread, attributes, run_thread, start);
	if (failure)
		free(start);
	return failure;
}

/* Worker threads commonly block every signal, and would never be sampled. */
static const sigset_t *without_ours(int how, const sigset_t *set, sigset_t *room)
{
	if (!set || how == SIG_UNBLOCK || !sigismember(set, SAMPLE_SIGNAL) || !has_our_handler())
		return set;
	*room = *set;
	sigdelset(room, SAMPLE_SIGNAL);
	return room;
}

EXPORTED int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
	sigset_t room;
	return NEXT(pthread_sigmask)(how, without_ours(how, set, &room), old);
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
	sigset_t room;
	return NEXT(sigprocmask)(how, without_ours(how, set, &room), old);
}

/* Another library may come to the same address. */
EXPORTED int dlclose(void *handle)
{
	int result = NEXT(dlclose)(handle);
	mappings_forget();
	return result;
}
