/* Each thread's timer, from the thread's start to its end. */
#include "inprocess/preload/timer/timer.h"

#include "base/os/clock.h"
#include "inprocess/preload/exec/exec_notes.h"
#include "inprocess/preload/exec/sandbox.h"
#include "inprocess/preload/loaded.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <threads.h>

#define TIMER_LIMIT 65536

struct sample_buffer *samples;
PER_THREAD struct sampled_thread sampled_thread;

/* The kernel's id of each, plus one, so that one thread can stop them all. */
static int timers[TIMER_LIMIT];
static int used_timer_count;
static PER_THREAD int *own_timer;
static bool is_stopped;

static pthread_key_t ending;

static void delete_timer(int *timer)
{
	int id = __atomic_exchange_n(timer, 0, __ATOMIC_SEQ_CST);
	// A new filter counts already, but the calls of stop_all_timers() come before it.
	if (id && (is_stopped || sandbox_allows(SYS_timer_delete)))
		NEXT(syscall)(SYS_timer_delete, id - 1);
}

void stop_own_timer(void)
{
	if (own_timer)
		delete_timer(own_timer);
	own_timer = NULL;
}

static void stop_all_timers(enum gap why)
{
	if (__atomic_exchange_n(&is_stopped, true, __ATOMIC_SEQ_CST))
		return;
	for (int i = 0; i < __atomic_load_n(&used_timer_count, __ATOMIC_SEQ_CST); i++)
		delete_timer(&timers[i]);
	note_gap(why);
}

static void set_own_timer(uint64_t period_ns)
{
	int id = own_timer ? __atomic_load_n(own_timer, __ATOMIC_RELAXED) : 0;
	struct timespec period = { period_ns / NS_PER_SEC, period_ns % NS_PER_SEC };
	if (id)
		(void)OWN_CALL(SYS_timer_settime, id - 1, 0, &(struct itimerspec){ period, period },
			       NULL);
}

static int *keep_timer(int id)
{
	for (int i = 0; i < TIMER_LIMIT; i++) {
		int none = 0, used = i;
		if (__atomic_load_n(&timers[i], __ATOMIC_RELAXED))
			continue;
		__atomic_compare_exchange_n(&used_timer_count, &used, i + 1, false,
					    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
		if (__atomic_compare_exchange_n(&timers[i], &none, id + 1, false, __ATOMIC_SEQ_CST,
						__ATOMIC_RELAXED))
			return &timers[i];
	}
	return NULL;
}

static bool sandbox_allows_timer(void)
{
	static const int needed[] = { SYS_gettid,	SYS_getpid,	 SYS_mmap,
				      SYS_rt_sigreturn, SYS_sigaltstack, SYS_timer_create,
				      SYS_timer_settime };
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
		if (!sandbox_allows(needed[i]))
			return false;
	return true;
}

static bool may_start_timer(void)
{
	if (!sandbox_allows_timer()) {
		note_gap(GAP_SANDBOX);
		return false;
	}
	return !sample_buffer_is_closed(samples) && !__atomic_load_n(&is_stopped, __ATOMIC_SEQ_CST);
}

static void start_timer(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLE_SIGNAL };
	event.sigev_value.sival_ptr = (void *)pthread_self();
	event._sigev_un._tid = sampled_thread.tid = (pid_t)OWN_CALL(SYS_gettid, 0);
	int id;
	if (OWN_CALL(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &id) < 0 ||
	    !(own_timer = keep_timer(id)))
		note_gap(GAP_NO_TIMER);
	else if (!__atomic_load_n(&is_stopped, __ATOMIC_SEQ_CST))
		set_own_timer(samples->period_ns);
}

static void begin_thread(struct extent stack, struct extent signal_stack)
{
	sampled_thread.stack = stack;
	(void)OWN_CALL(SYS_prctl, PR_GET_NAME, sampled_thread.first_name, 0L, 0L, 0L);
	pthread_setspecific(ending, &sampled_thread);
	if (signal_begin_thread(signal_stack))
		start_timer();
}

static void end_thread(void *unused)
{
	(void)unused;
	// A timer that cannot be deleted goes on, and needs its stack.
	bool can_delete = sandbox_allows(SYS_timer_delete);
	stop_own_timer();
	if (can_delete)
		signal_end_thread();
}

/* A child inherits the signal stack, but no timer. */
static void begin_child(void)
{
	int saved_errno = errno;
	bool had_timer = own_timer;
	own_timer = NULL;
	memset(timers, 0, used_timer_count * sizeof(*timers));
	samples_begin_process();
	objects_begin_process();
	if (had_timer && may_start_timer())
		start_timer();
	errno = saved_errno;
}

static bool sandbox_allows_start(void)
{
	return sandbox_allows_timer() && sandbox_allows(SYS_madvise) &&
	       sandbox_allows(SYS_prlimit64) && sandbox_allows(SYS_rt_sigaction);
}

static bool decline(enum gap why)
{
	note_start();
	note_gap(why);
	return false;
}

static bool begin_process(void)
{
	time_namespace_follow();
	if (is_under_valgrind())
		return decline(GAP_VALGRIND);
	readable_init();
	samples_begin_process();
	objects_begin_process();
	struct extent signal_stack = signal_stack_new(main_stack.size);
	if (!signal_stack.start || pthread_key_create(&ending, end_thread) != 0 || !signal_claim())
		return false;
	note_start();
	pthread_atfork(NULL, NULL, begin_child);
	begin_thread(main_stack, signal_stack);
	return true;
}

/* A library's constructor may start a thread before ours has run. */
static __attribute__((constructor)) void load(void)
{
	static bool is_loaded;
	if (is_loaded || !environ)
		return;
	is_loaded = true;
	int saved_errno = errno;
	helper_find_next();
	notes_open();
	loaded_init();
	if (sandbox_allows_start())
		samples = sample_buffer_join(TIMER_SAMPLES_VARIABLE);
	else
		decline(GAP_SANDBOX);
	if (samples && !begin_process())
		samples = NULL;
	errno = saved_errno;
}

/* It lies at the top of the new thread's signal stack, so that no allocator is called. */
struct thread_start {
	void *(*function)(void *);
	void *argument;
	size_t stack_size;
	struct extent signal_stack;
};

/* A thread's descriptor is in the top page of its stack. */
static NOINLINE void begin_created_thread(const struct thread_start *start)
{
	int saved_errno = errno;
	uintptr_t top = (uintptr_t)pthread_self();
	size_t size = start->stack_size - SMALLEST_PAGE;
	begin_thread((struct extent){ top - size, size }, start->signal_stack);
	errno = saved_errno;
}

/* The last call is a jump, so this leaves no frame in the program's stacks. */
static void *run_thread(void *place)
{
	const struct thread_start *start = place;
	void *(*function)(void *) = start->function;
	void *argument = start->argument;
	begin_created_thread(start);
	return function(argument);
}

static size_t stack_size_for(const pthread_attr_t *attributes)
{
	pthread_attr_t defaults;
	size_t size = 0;
	if (!attributes)
		pthread_attr_init(&defaults);
	pthread_attr_getstacksize(attributes ?: &defaults, &size);
	return size;
}

/* The argument for run_thread(), or NULL if the thread is to go unsampled. */
static void *prepare_thread(void *(*function)(void *), void *argument, size_t stack_size)
{
	load();
	if (!samples || !may_start_timer())
		return NULL;
	int saved_errno = errno;
	struct extent stack = signal_stack_new(stack_size);
	struct thread_start *start =
		stack.start ? (struct thread_start *)(stack.start + stack.size) - 1 : NULL;
	if (start)
		*start = (struct thread_start){ function, argument, stack_size, stack };
	else
		note_gap(GAP_NO_TIMER);
	errno = saved_errno;
	return start;
}

static int after_creating(const struct thread_start *start, int failure)
{
	if (failure && start)
		signal_stack_free(start->signal_stack);
	signal_reclaim();
	return failure;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attr,
			    void *(*start_routine)(void *), void *arg)
{
	void *ours = prepare_thread(start_routine, arg, stack_size_for(attr));
	return after_creating(
		ours,
		NEXT(pthread_create)(thread, attr, ours ? run_thread : start_routine, ours ?: arg));
}

/* The two kinds of function differ only in how much of the result's register counts. */
EXPORTED int thrd_create(thrd_t *thr, thrd_start_t func, void *arg)
{
	void *ours = prepare_thread((void *)func, arg, stack_size_for(NULL));
	return after_creating(ours, NEXT(thrd_create)(thr, ours ? (void *)run_thread : (void *)func,
						      ours ?: arg));
}

/* For SIGEV_THREAD, the C library starts a thread of its own. */
EXPORTED __typeof__(timer_create) current_timer_create;
__asm__(".symver current_timer_create, timer_create@@GLIBC_2.34");

int current_timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
	return after_creating(NULL, NEXT_OF(current_timer_create, "timer_create",
					    "GLIBC_2.34")(clock, event, timer));
}

static void rename_thread(struct sampled_thread *thread, const char *name)
{
	char padded[sizeof(thread->new_name)] = "";
	memcpy(padded, name, strnlen(name, sizeof(padded) - 1));
	memcpy(thread->new_name, padded, sizeof(padded));
}

/* Each thread's variables lie at the same distance from its descriptor. */
EXPORTED int pthread_setname_np(pthread_t thread, const char *name)
{
	int failure = NEXT(pthread_setname_np)(thread, name);
	if (!failure)
		rename_thread((void *)((uintptr_t)&sampled_thread + (thread - pthread_self())),
			      name);
	return failure;
}

void helper_before_call(long number, long first, long second)
{
	if (!samples)
		return;
	int saved_errno = errno;
	if (!sandbox_allows(SYS_rt_sigreturn))
		stop_all_timers(GAP_SANDBOX);
	else if (number == SYS_rt_sigaction && (int)first == SAMPLE_SIGNAL && second)
		stop_all_timers(GAP_SIGNAL_TAKEN);
	else if (number == SYS_sigaltstack && first && !signal_fits((const stack_t *)first))
		stop_own_timer();
	else if (number == SYS_prctl && (int)first == PR_SET_NAME && second)
		rename_thread(&sampled_thread, (const char *)second);
	else if (number == SYS_execve)
		set_own_timer(0); // Linux would drop a pending signal, but an emulator may not
	errno = saved_errno;
}

void helper_after_failed_exec(void)
{
	int saved_errno = errno;
	if (samples)
		set_own_timer(samples->period_ns);
	errno = saved_errno;
}
