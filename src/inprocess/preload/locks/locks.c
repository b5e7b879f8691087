/*
 * POSIX and C11 locks, wrapped. One that is free costs a reading of the clock and no event. Only
 * when its holder finds, as it lets go, that somebody is waiting does it record the hold.
 */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "inprocess/preload/locks/locks_provider.h"

#include "base/os/clock.h"
#include "inprocess/preload/exec/exec_notes.h"
#include "inprocess/preload/helper.h"
#include "inprocess/preload/stacks/places.h"
#include "inprocess/preload/stacks/unwind.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>
#include <unistd.h>

#define HELD_LIMIT 16
#define WAITER_COUNT_BITS 10
#define SEMAPHORE_BITS 11

/* Of a mutex's private `__kind`. */
#define KIND_TYPE 3
#define KIND_ROBUST_OR_INHERITING (16 | 32) /* the word of such a one holds its owner's id */
#define WORD_PRIORITY_CEILING 0xfff80000U

/* The thread's latest locks, the newest last. */
static PER_THREAD struct {
	struct {
		const void *lock;
		uint64_t since_ns;
	} locks[HELD_LIMIT];
	unsigned count;
} held;

/*
 * An rwlock does not show whether it has waiters, so they are counted here, by a hash of its
 * address. Two locks that share a count only cause needless events.
 */
static uint32_t waiter_counts[1 << WAITER_COUNT_BITS];

struct wait {
	const void *lock;
	uint64_t stack, since_ns;
};

/* The count is read once, since a signal's handler may post a semaphore meanwhile. */
static void forget_held(unsigned index)
{
	unsigned count = __atomic_load_n(&held.count, __ATOMIC_RELAXED);
	if (index >= count)
		return;
	for (held.count = --count; index < count; index++)
		held.locks[index] = held.locks[index + 1];
}

static ALWAYS_INLINE int note_taken(const void *lock, int result)
{
	if (result != 0 && result != EOWNERDEAD)
		return result;
	if (unlikely(held.count == HELD_LIMIT))
		forget_held(0);
	unsigned index = held.count++;
	held.locks[index].lock = lock;
	held.locks[index].since_ns = monotonic_ns();
	return result;
}

/* When it was taken, or 0 if that is not known. */
static ALWAYS_INLINE uint64_t note_released(const void *lock)
{
	for (unsigned index = held.count; index-- > 0;) {
		if (held.locks[index].lock == lock) {
			uint64_t since_ns = held.locks[index].since_ns;
			forget_held(index);
			return since_ns;
		}
	}
	return 0;
}

static NOINLINE void record_hold(const void *lock, uint64_t since_ns, uint64_t stack)
{
	tracepoint(locks, hold, lock, since_ns ?: monotonic_ns(), stack);
}

static NOINLINE struct wait begin_wait(const void *lock, enum lock_kind kind, int holder,
				       uint64_t stack)
{
	tracepoint(locks, block, lock, kind, variable_id(lock), holder, stack);
	return (struct wait){ lock, stack, monotonic_ns() };
}

static NOINLINE int end_wait(struct wait wait, int result)
{
	tracepoint(locks, wait, wait.lock, wait.since_ns, wait.stack);
	return note_taken(wait.lock, result);
}

static int mutex_owner(const pthread_mutex_t *mutex)
{
	return __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED);
}

/* The C library's own sign that letting go must wake somebody, in any process. */
static ALWAYS_INLINE bool release_would_wake(const pthread_mutex_t *mutex)
{
	unsigned word = __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED);
	if (likely(word <= 1) || mutex->__data.__count > 1)
		return false;
	return mutex->__data.__kind & KIND_ROBUST_OR_INHERITING
		       ? word & FUTEX_WAITERS
		       : (word & ~WORD_PRIORITY_CEILING) > 1;
}

#define RELEASE_MUTEX(mutex, stack)                          \
	do {                                                 \
		uint64_t since_ns = note_released(mutex);    \
		if (unlikely(release_would_wake(mutex)))     \
			record_hold(mutex, since_ns, stack); \
	} while (0)

/*
 * Gives what pthread_mutex_lock() would if it need not wait, or else EBUSY. For the plain kinds
 * that is trylock. But trylock does not report that the caller already holds an error-checking
 * mutex, and glibc's leaves an unrecoverable robust one locked for ever. For those, a timed lock
 * whose time has passed takes the same path as a real wait.
 */
static ALWAYS_INLINE int attempt_mutex(pthread_mutex_t *mutex)
{
	int kind = __atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED);
	if (likely(!(kind & KIND_ROBUST_OR_INHERITING) &&
		   (kind & KIND_TYPE) != PTHREAD_MUTEX_ERRORCHECK))
		return NEXT(pthread_mutex_trylock)(mutex);
	static const struct timespec long_ago;
	int result = NEXT(pthread_mutex_timedlock)(mutex, &long_ago);
	return result == ETIMEDOUT ? EBUSY : result;
}

/* The C library refuses some arguments even if the lock is free. */
static bool is_clock(clockid_t clock)
{
	return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
}

static bool is_time(const struct timespec *time)
{
	return !time || (unsigned long)time->tv_nsec < NS_PER_SEC;
}

#define WRAP_MUTEX_LOCK(function, parameters, arguments, are_valid)                       \
	EXPORTED int function parameters                                                  \
	{                                                                                 \
		if (!(are_valid))                                                         \
			return note_taken(mutex, NEXT(function) arguments);               \
		int result = attempt_mutex(mutex);                                        \
		if (likely(result != EBUSY))                                              \
			return note_taken(mutex, result);                                 \
		int holder = mutex_owner(mutex);                                          \
		struct wait wait = begin_wait(mutex, LOCK_MUTEX, holder, CALLER_STACK()); \
		return end_wait(wait, NEXT(function) arguments);                          \
	}

WRAP_MUTEX_LOCK(pthread_mutex_lock, (pthread_mutex_t * mutex), (mutex), true)
WRAP_MUTEX_LOCK(pthread_mutex_timedlock, (pthread_mutex_t * mutex, const struct timespec *abstime),
		(mutex, abstime), true)
WRAP_MUTEX_LOCK(pthread_mutex_clocklock,
		(pthread_mutex_t * mutex, clockid_t clockid, const struct timespec *abstime),
		(mutex, clockid, abstime), is_clock(clockid))

EXPORTED int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	return note_taken(mutex, NEXT(pthread_mutex_trylock)(mutex));
}

EXPORTED int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	RELEASE_MUTEX(mutex, CALLER_STACK());
	return NEXT(pthread_mutex_unlock)(mutex);
}

/* C11's mutexes and conditions are the same things, with other numbers for failure. */
#define WRAP_C11_LOCK(function, parameters, arguments)                                    \
	EXPORTED int function parameters                                                  \
	{                                                                                 \
		int result = NEXT(mtx_trylock)(mutex);                                    \
		if (likely(result != thrd_busy))                                          \
			return note_taken(mutex, result);                                 \
		int holder = mutex_owner((pthread_mutex_t *)mutex);                       \
		struct wait wait = begin_wait(mutex, LOCK_MUTEX, holder, CALLER_STACK()); \
		return end_wait(wait, NEXT(function) arguments);                          \
	}

WRAP_C11_LOCK(mtx_lock, (mtx_t * mutex), (mutex))
WRAP_C11_LOCK(mtx_timedlock, (mtx_t * mutex, const struct timespec *time_point),
	      (mutex, time_point))

EXPORTED int mtx_trylock(mtx_t *mutex)
{
	return note_taken(mutex, NEXT(mtx_trylock)(mutex));
}

EXPORTED int mtx_unlock(mtx_t *mutex)
{
	RELEASE_MUTEX((pthread_mutex_t *)mutex, CALLER_STACK());
	return NEXT(mtx_unlock)(mutex);
}

static uint32_t *waiter_count(const pthread_rwlock_t *rwlock)
{
	return &waiter_counts[hash_step(0, (uintptr_t)rwlock) >> (64 - WAITER_COUNT_BITS)];
}

/* A writer that asks again is refused at once, which is no wait. */
#define WRAP_RWLOCK(function, attempt, parameters, arguments, are_valid)                      \
	EXPORTED int function parameters                                                      \
	{                                                                                     \
		if (!(are_valid))                                                             \
			return note_taken(rwlock, NEXT(function) arguments);                  \
		int result = NEXT(attempt)(rwlock);                                           \
		if (likely(result != EBUSY))                                                  \
			return note_taken(rwlock, result);                                    \
		int writer = __atomic_load_n(&rwlock->__data.__cur_writer, __ATOMIC_RELAXED); \
		if (writer && writer == gettid())                                             \
			return note_taken(rwlock, NEXT(function) arguments);                  \
		__atomic_fetch_add(waiter_count(rwlock), 1, __ATOMIC_RELAXED);                \
		struct wait wait = begin_wait(rwlock, LOCK_RWLOCK, writer, CALLER_STACK());   \
		result = NEXT(function) arguments;                                            \
		__atomic_fetch_sub(waiter_count(rwlock), 1, __ATOMIC_RELAXED);                \
		return end_wait(wait, result);                                                \
	}

#define WRAP_RWLOCKS(side)                                                                      \
	WRAP_RWLOCK(pthread_rwlock_##side##lock, pthread_rwlock_try##side##lock,                \
		    (pthread_rwlock_t * rwlock), (rwlock), true)                                \
	WRAP_RWLOCK(pthread_rwlock_timed##side##lock, pthread_rwlock_try##side##lock,           \
		    (pthread_rwlock_t * rwlock, const struct timespec *abstime),                \
		    (rwlock, abstime), is_time(abstime))                                        \
	WRAP_RWLOCK(                                                                            \
		pthread_rwlock_clock##side##lock, pthread_rwlock_try##side##lock,               \
		(pthread_rwlock_t * rwlock, clockid_t clockid, const struct timespec *abstime), \
		(rwlock, clockid, abstime), is_clock(clockid) && is_time(abstime))              \
	EXPORTED int pthread_rwlock_try##side##lock(pthread_rwlock_t *rwlock)                   \
	{                                                                                       \
		return note_taken(rwlock, NEXT(pthread_rwlock_try##side##lock)(rwlock));        \
	}

WRAP_RWLOCKS(rd)
WRAP_RWLOCKS(wr)

EXPORTED int pthread_rwlock_unlock(pthread_rwlock_t *rwlock)
{
	uint64_t since_ns = note_released(rwlock);
	if (unlikely(__atomic_load_n(waiter_count(rwlock), __ATOMIC_RELAXED)))
		record_hold(rwlock, since_ns, CALLER_STACK());
	return NEXT(pthread_rwlock_unlock)(rwlock);
}

/* As the C library's own waits use them. Unlike pthread_cleanup_push, they survive a longjmp. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
			   void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

struct condition_wait {
	struct wait wait;
	const void *mutex;
	int result, result_of_timeout;
};

/* A thread that is cancelled in the wait comes here too, with the mutex. */
static void end_condition_wait(void *argument)
{
	const struct condition_wait *waiting = argument;
	tracepoint(locks, idle, waiting->wait.lock, waiting->wait.since_ns, waiting->wait.stack);
	note_taken(waiting->mutex,
		   waiting->result == waiting->result_of_timeout ? 0 : waiting->result);
}

#define WRAP_CONDITION(wrapper, name, version, timed_out, parameters, arguments)              \
	EXPORTED int wrapper parameters;                                                      \
	int wrapper parameters                                                                \
	{                                                                                     \
		uint64_t stack = CALLER_STACK();                                              \
		RELEASE_MUTEX((pthread_mutex_t *)mutex, stack);                               \
		struct condition_wait waiting = { begin_wait(cond, LOCK_CONDITION, 0, stack), \
						  mutex, 0, timed_out };                      \
		struct _pthread_cleanup_buffer cleanup;                                       \
		_pthread_cleanup_push(&cleanup, end_condition_wait, &waiting);                \
		waiting.result = NEXT_OF(wrapper, name, version) arguments;                   \
		_pthread_cleanup_pop(&cleanup, true);                                         \
		return waiting.result;                                                        \
	}

#define WRAP_WAIT(wrapper, name, version)                 \
	WRAP_CONDITION(wrapper, name, version, ETIMEDOUT, \
		       (pthread_cond_t * cond, pthread_mutex_t * mutex), (cond, mutex))
#define WRAP_TIMED_WAIT(wrapper, name, version)                                                   \
	WRAP_CONDITION(                                                                           \
		wrapper, name, version, ETIMEDOUT,                                                \
		(pthread_cond_t * cond, pthread_mutex_t * mutex, const struct timespec *abstime), \
		(cond, mutex, abstime))

/* The old condition variable has another layout. */
WRAP_VERSIONS(WRAP_WAIT, pthread_cond_wait, "GLIBC_2.3.2");
WRAP_VERSIONS(WRAP_TIMED_WAIT, pthread_cond_timedwait, "GLIBC_2.3.2");
WRAP_CONDITION(pthread_cond_clockwait, "pthread_cond_clockwait", NULL, ETIMEDOUT,
	       (pthread_cond_t * cond, pthread_mutex_t *mutex, clockid_t clock_id,
		const struct timespec *abstime),
	       (cond, mutex, clock_id, abstime))
WRAP_CONDITION(cnd_wait, "cnd_wait", NULL, thrd_timedout, (cnd_t * cond, mtx_t *mutex),
	       (cond, mutex))
WRAP_CONDITION(cnd_timedwait, "cnd_timedwait", NULL, thrd_timedout,
	       (cnd_t * cond, mtx_t *mutex, const struct timespec *time_point),
	       (cond, mutex, time_point))

/*
 * A semaphore is a lock while only those who took it post it. Once another thread does, it is a
 * signal, as a queue's is, and waiting for it is idleness. Each word has an address plus its use.
 */
enum semaphore_use {
	USE_UNKNOWN,
	USE_LOCK,
	USE_SIGNAL,
};

static uintptr_t semaphore_uses[1 << SEMAPHORE_BITS];

/* How the C library's sem_t begins. */
struct __attribute__((may_alias)) semaphore_state {
	uint32_t value, waiter_count;
	int is_shared;
};

static uintptr_t *use_word(const sem_t *sem)
{
	return &semaphore_uses[hash_step(0, (uintptr_t)sem) >> (64 - SEMAPHORE_BITS)];
}

static enum semaphore_use use_of(const sem_t *sem)
{
	uintptr_t use = __atomic_load_n(use_word(sem), __ATOMIC_RELAXED) - (uintptr_t)sem;
	return use <= USE_SIGNAL ? use : USE_UNKNOWN;
}

static void set_use(const sem_t *sem, enum semaphore_use use)
{
	if (use_of(sem) != use)
		__atomic_store_n(use_word(sem), (uintptr_t)sem + use, __ATOMIC_RELAXED);
}

static int note_semaphore_taken(const sem_t *sem, int result)
{
	if (result != 0 || use_of(sem) == USE_SIGNAL)
		return result;
	set_use(sem, USE_LOCK);
	return note_taken(sem, result);
}

/* A thread that waits for one that it has itself taken expects another to post it. */
static enum lock_kind kind_of_wait(const sem_t *sem)
{
	bool is_own = false;
	for (unsigned index = 0; index < held.count; index++)
		is_own |= held.locks[index].lock == sem;
	if (use_of(sem) == USE_LOCK && !is_own)
		return LOCK_SEMAPHORE;
	if (((const struct semaphore_state *)sem)->is_shared)
		note_gap(GAP_SHARED_SEMAPHORE);
	return LOCK_CONDITION;
}

struct semaphore_wait {
	struct wait wait;
	enum lock_kind kind;
};

static void end_semaphore_wait(void *argument)
{
	const struct semaphore_wait *ended = argument;
	if (ended->kind == LOCK_SEMAPHORE)
		tracepoint(locks, wait, ended->wait.lock, ended->wait.since_ns, ended->wait.stack);
	else
		tracepoint(locks, idle, ended->wait.lock, ended->wait.since_ns, ended->wait.stack);
}

/* Waiting until this time is like sem_trywait(), but is a cancellation point too. */
static const struct timespec before_1970 = { .tv_sec = -1 };

#define WRAP_SEMAPHORE_WAIT(function, parameters, arguments, attempt, are_valid)    \
	EXPORTED int function parameters                                            \
	{                                                                           \
		if (!(are_valid))                                                   \
			return note_semaphore_taken(sem, NEXT(function) arguments); \
		int saved_errno = errno, result = attempt;                          \
		if (likely(result == 0 || errno != ETIMEDOUT))                      \
			return note_semaphore_taken(sem, result);                   \
		struct semaphore_wait wait = { .kind = kind_of_wait(sem) };         \
		wait.wait = begin_wait(sem, wait.kind, 0, CALLER_STACK());          \
		struct _pthread_cleanup_buffer cleanup;                             \
		_pthread_cleanup_push(&cleanup, end_semaphore_wait, &wait);         \
		errno = saved_errno;                                                \
		result = NEXT(function) arguments;                                  \
		_pthread_cleanup_pop(&cleanup, true);                               \
		return note_semaphore_taken(sem, result);                           \
	}

WRAP_SEMAPHORE_WAIT(sem_wait, (sem_t * sem), (sem), NEXT(sem_timedwait)(sem, &before_1970), true)
WRAP_SEMAPHORE_WAIT(sem_timedwait, (sem_t * sem, const struct timespec *abstime), (sem, abstime),
		    NEXT(sem_timedwait)(sem, &before_1970), is_time(abstime))
WRAP_SEMAPHORE_WAIT(sem_clockwait, (sem_t * sem, clockid_t clock, const struct timespec *abstime),
		    (sem, clock, abstime), NEXT(sem_clockwait)(sem, clock, &before_1970),
		    is_time(abstime))

EXPORTED int sem_trywait(sem_t *sem)
{
	return note_semaphore_taken(sem, NEXT(sem_trywait)(sem));
}

/* The new semaphore may be at the address of an old one. */
EXPORTED int sem_init(sem_t *sem, int pshared, unsigned value)
{
	set_use(sem, USE_UNKNOWN);
	while (note_released(sem))
		continue;
	return NEXT(sem_init)(sem, pshared, value);
}

EXPORTED int sem_post(sem_t *sem)
{
	const struct semaphore_state *state = (const struct semaphore_state *)sem;
	uint64_t since_ns = note_released(sem);
	if (!since_ns)
		set_use(sem, USE_SIGNAL);
	else if (unlikely(__atomic_load_n(&state->waiter_count, __ATOMIC_RELAXED)) &&
		 use_of(sem) != USE_SIGNAL)
		record_hold(sem, since_ns, CALLER_STACK());
	return NEXT(sem_post)(sem);
}
