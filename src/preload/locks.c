/*
 * POSIX threads' locks, wrapped. One that is free costs a reading of the clock and no event. Only
 * when its holder finds, as it lets go, that somebody is waiting does it record the hold.
 */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "preload/locks_provider.h"

#include "preload/helper.h"
#include "preload/places.h"
#include "preload/unwind.h"
#include "ring/ticks.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>

#define HELD_LIMIT 16
#define WAITER_COUNT_BITS 10

/* Of a mutex's private `__kind`. The word of such a one holds its owner's id. */
#define KIND_ROBUST_OR_INHERITING (16 | 32)
#define WORD_PRIORITY_CEILING 0xfff80000U

/* The thread's latest locks, the newest last. */
static PER_THREAD struct {
	struct {
		const void *lock;
		uint64_t since_ns;
	} locks[HELD_LIMIT];
	unsigned count;
} held;

/* For rwlocks, which do not say. Two that share a count only record needless holds. */
static uint32_t waiter_counts[1 << WAITER_COUNT_BITS];

struct wait {
	const void *lock;
	uint64_t stack, since_ns;
};

void helper_will_end(bool is_orderly)
{
	(void)is_orderly;
}

static void forget_held(unsigned index)
{
	for (held.count--; index < held.count; index++)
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

#define WRAP_MUTEX_LOCK(function, parameters, arguments)                                  \
	EXPORTED int function parameters                                                  \
	{                                                                                 \
		int result = NEXT(pthread_mutex_trylock)(mutex);                          \
		if (likely(result != EBUSY))                                              \
			return note_taken(mutex, result);                                 \
		int holder = mutex_owner(mutex);                                          \
		struct wait wait = begin_wait(mutex, LOCK_MUTEX, holder, CALLER_STACK()); \
		return end_wait(wait, NEXT(function) arguments);                          \
	}

WRAP_MUTEX_LOCK(pthread_mutex_lock, (pthread_mutex_t * mutex), (mutex))
WRAP_MUTEX_LOCK(pthread_mutex_timedlock, (pthread_mutex_t * mutex, const struct timespec *abstime),
		(mutex, abstime))
WRAP_MUTEX_LOCK(pthread_mutex_clocklock,
		(pthread_mutex_t * mutex, clockid_t clockid, const struct timespec *abstime),
		(mutex, clockid, abstime))

EXPORTED int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	return note_taken(mutex, NEXT(pthread_mutex_trylock)(mutex));
}

EXPORTED int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	RELEASE_MUTEX(mutex, CALLER_STACK());
	return NEXT(pthread_mutex_unlock)(mutex);
}

static uint32_t *waiter_count(const pthread_rwlock_t *rwlock)
{
	return &waiter_counts[hash_step(0, (uintptr_t)rwlock) >> (64 - WAITER_COUNT_BITS)];
}

#define WRAP_RWLOCK(function, attempt, parameters, arguments)                                 \
	EXPORTED int function parameters                                                      \
	{                                                                                     \
		int result = NEXT(attempt)(rwlock);                                           \
		if (likely(result != EBUSY))                                                  \
			return note_taken(rwlock, result);                                    \
		__atomic_fetch_add(waiter_count(rwlock), 1, __ATOMIC_RELAXED);                \
		int writer = __atomic_load_n(&rwlock->__data.__cur_writer, __ATOMIC_RELAXED); \
		struct wait wait = begin_wait(rwlock, LOCK_RWLOCK, writer, CALLER_STACK());   \
		result = NEXT(function) arguments;                                            \
		__atomic_fetch_sub(waiter_count(rwlock), 1, __ATOMIC_RELAXED);                \
		return end_wait(wait, result);                                                \
	}

#define WRAP_RWLOCKS(side)                                                                      \
	WRAP_RWLOCK(pthread_rwlock_##side##lock, pthread_rwlock_try##side##lock,                \
		    (pthread_rwlock_t * rwlock), (rwlock))                                      \
	WRAP_RWLOCK(pthread_rwlock_timed##side##lock, pthread_rwlock_try##side##lock,           \
		    (pthread_rwlock_t * rwlock, const struct timespec *abstime),                \
		    (rwlock, abstime))                                                          \
	WRAP_RWLOCK(                                                                            \
		pthread_rwlock_clock##side##lock, pthread_rwlock_try##side##lock,               \
		(pthread_rwlock_t * rwlock, clockid_t clockid, const struct timespec *abstime), \
		(rwlock, clockid, abstime))                                                     \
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

static int end_idling(struct wait wait, const pthread_mutex_t *mutex, int result)
{
	tracepoint(locks, idle, wait.lock, wait.since_ns, wait.stack);
	note_taken(mutex, result == ETIMEDOUT ? 0 : result);
	return result;
}

#define WRAP_CONDITION(function, parameters, arguments)                        \
	EXPORTED int function parameters                                       \
	{                                                                      \
		uint64_t stack = CALLER_STACK();                               \
		RELEASE_MUTEX(mutex, stack);                                   \
		struct wait wait = begin_wait(cond, LOCK_CONDITION, 0, stack); \
		return end_idling(wait, mutex, NEXT(function) arguments);      \
	}

WRAP_CONDITION(pthread_cond_wait, (pthread_cond_t * cond, pthread_mutex_t *mutex), (cond, mutex))
WRAP_CONDITION(pthread_cond_timedwait,
	       (pthread_cond_t * cond, pthread_mutex_t *mutex, const struct timespec *abstime),
	       (cond, mutex, abstime))
WRAP_CONDITION(pthread_cond_clockwait,
	       (pthread_cond_t * cond, pthread_mutex_t *mutex, clockid_t clock_id,
		const struct timespec *abstime),
	       (cond, mutex, clock_id, abstime))
