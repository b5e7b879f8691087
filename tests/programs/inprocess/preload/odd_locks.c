/* Prints what the C library answers in the corners of its locks, to compare with a traced run. */
#include "helpers.h"

#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <threads.h>
#include <time.h>

/* An errno that nothing sets shows whether a call changed it. */
#define SHOW(call)                                         \
	do {                                               \
		errno = ENOTTY;                            \
		int result = call;                         \
		printf(" %s=%d/%d", #call, result, errno); \
	} while (0)

static pthread_mutex_t mutex;
static const struct timespec past = { 1, 0 }, invalid = { 0, -1 };

static void *die_holding(void *unused)
{
	SHOW(pthread_mutex_lock(&mutex));
	return unused;
}

static void *contend(void *unused)
{
	SHOW(pthread_mutex_trylock(&mutex));
	SHOW(pthread_mutex_timedlock(&mutex, &past));
	return unused;
}

static void try_robust(bool mends)
{
	pthread_join(start_thread(die_holding, 0), NULL);
	SHOW(pthread_mutex_lock(&mutex));
	if (mends)
		SHOW(pthread_mutex_consistent(&mutex));
	SHOW(pthread_mutex_unlock(&mutex));
}

static void try_mutex(int type, int protocol, int robustness, int sharing)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, type);
	pthread_mutexattr_setprotocol(&attributes, protocol);
	pthread_mutexattr_setrobust(&attributes, robustness);
	pthread_mutexattr_setpshared(&attributes, sharing);
	printf("\n%d %d %d %d:", type, protocol, robustness, sharing);
	if (pthread_mutex_init(&mutex, &attributes) != 0)
		return;
	SHOW(pthread_mutex_clocklock(&mutex, CLOCK_BOOTTIME, &past));
	SHOW(pthread_mutex_lock(&mutex));
	if (type == PTHREAD_MUTEX_ERRORCHECK || type == PTHREAD_MUTEX_RECURSIVE)
		SHOW(pthread_mutex_lock(&mutex));
	pthread_join(start_thread(contend, 0), NULL);
	for (int i = 0; i < (type == PTHREAD_MUTEX_RECURSIVE ? 2 : 1); i++)
		SHOW(pthread_mutex_unlock(&mutex));
	if (robustness != PTHREAD_MUTEX_ROBUST)
		return;
	try_robust(true);
	try_robust(false);
	for (int i = 0; i < 2; i++) {
		SHOW(pthread_mutex_lock(&mutex));
		SHOW(pthread_mutex_timedlock(&mutex, &past));
	}
}

static void try_mutexes(void)
{
	for (int type = 0; type <= PTHREAD_MUTEX_ADAPTIVE_NP; type++)
		for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_PROTECT; protocol++)
			for (int flags = 0; flags < 4; flags++)
				try_mutex(type, protocol, flags & 1, flags >> 1);
}

/* None of these waits. */
static void try_refusals(void)
{
	static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
	SHOW(pthread_rwlock_timedrdlock(&rwlock, &invalid));
	SHOW(pthread_rwlock_timedwrlock(&rwlock, &invalid));
	SHOW(pthread_rwlock_clockrdlock(&rwlock, CLOCK_BOOTTIME, &past));
	SHOW(pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, &past));
	SHOW(pthread_rwlock_rdlock(&rwlock));
	SHOW(pthread_rwlock_wrlock(&rwlock));
	static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
	SHOW(pthread_mutex_lock(&checked));
	SHOW(pthread_mutex_lock(&checked));
}

int old_wait(void *condition, pthread_mutex_t *mutex);
int old_timedwait(void *condition, pthread_mutex_t *mutex, const struct timespec *until);
int old_signal(void *condition);
__asm__(".symver old_wait, pthread_cond_wait@GLIBC_2.2.5\n"
	".symver old_timedwait, pthread_cond_timedwait@GLIBC_2.2.5\n"
	".symver old_signal, pthread_cond_signal@GLIBC_2.2.5");

static void *old_condition[8];
static bool is_signalled;

static void *signal_old(void *unused)
{
	pthread_mutex_lock(&mutex);
	is_signalled = true;
	old_signal(old_condition);
	pthread_mutex_unlock(&mutex);
	return unused;
}

/* An old condition is one pointer. A new one would spill over the words after it. */
static void try_old_condition(void)
{
	pthread_mutex_lock(&mutex);
	SHOW(old_timedwait(old_condition, &mutex, &past));
	pthread_t thread = start_thread(signal_old, 0);
	while (!is_signalled)
		CHECK(old_wait(old_condition, &mutex) == 0);
	pthread_join(thread, NULL);
	for (int i = 1; i < 8; i++)
		CHECK(!old_condition[i]);
}

static sem_t is_about_to_wait;

static void unlock(void *held)
{
	SHOW(pthread_mutex_unlock(held));
}

static void *wait_for_ever(void *unused)
{
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	pthread_mutex_lock(&mutex);
	pthread_cleanup_push(unlock, &mutex);
	sem_post(&is_about_to_wait);
	while (!unused)
		pthread_cond_wait(&never, &mutex);
	pthread_cleanup_pop(false);
	return unused;
}

/* Neither locking nor allocating is a point of cancellation. */
static void *outlast_cancel(void *unused)
{
	pthread_cancel(pthread_self());
	pthread_mutex_timedlock(&mutex, &past);
	void *volatile block = malloc(1);
	free(block);
	return unused;
}

static void try_cancelling(void)
{
	void *result;
	sem_init(&is_about_to_wait, 0, 0);
	pthread_t thread = start_thread(wait_for_ever, 0);
	sem_wait(&is_about_to_wait);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	CHECK(result == PTHREAD_CANCELED);
	pthread_mutex_lock(&mutex);
	pthread_join(start_thread(outlast_cancel, 0), &result);
	CHECK(!result);
}

static void try_c11(void)
{
	static mtx_t c11_mutex;
	static cnd_t condition;
	mtx_init(&c11_mutex, mtx_timed);
	cnd_init(&condition);
	SHOW(mtx_lock(&c11_mutex));
	SHOW(cnd_timedwait(&condition, &c11_mutex, &past));
	SHOW(mtx_trylock(&c11_mutex));
	pthread_setname_np(pthread_self(), "renamed");
	SHOW(mtx_timedlock(&c11_mutex, &past));
	SHOW(mtx_unlock(&c11_mutex));
}

static sem_t semaphore;

static void *wait_when_cancelled(void *function)
{
	pthread_cancel(pthread_self());
	if (function == (void *)0)
		SHOW(sem_wait(&semaphore));
	else if (function == (void *)1)
		SHOW(sem_timedwait(&semaphore, &past));
	else
		SHOW(sem_clockwait(&semaphore, CLOCK_MONOTONIC, &past));
	return NULL;
}

static void *wait_for_semaphore(void *unused)
{
	SHOW(sem_wait(&semaphore));
	return unused;
}

static void ignore(int signal)
{
	(void)signal;
}

static void try_semaphores(void)
{
	for (unsigned value = 0; value <= 8; value += 8) {
		SHOW(sem_init(&semaphore, 0, value));
		SHOW(sem_trywait(&semaphore));
		SHOW(sem_timedwait(&semaphore, &invalid));
		SHOW(sem_timedwait(&semaphore, &past));
		SHOW(sem_clockwait(&semaphore, CLOCK_BOOTTIME, &past));
		SHOW(sem_clockwait(&semaphore, CLOCK_MONOTONIC, &invalid));
		SHOW(sem_clockwait(&semaphore, CLOCK_MONOTONIC, &past));
		for (int function = 0; function < 3; function++)
			pthread_join(start_thread(wait_when_cancelled, function), NULL);
		int left;
		sem_getvalue(&semaphore, &left);
		printf(" left %d\n", left);
	}
	SHOW(sem_init(&semaphore, 0, SEM_VALUE_MAX));
	SHOW(sem_post(&semaphore));

	sem_init(&semaphore, 0, 0);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	pthread_t thread = start_thread(wait_for_semaphore, 0);
	while (pthread_tryjoin_np(thread, NULL) != 0) {
		pthread_kill(thread, SIGUSR1);
		usleep(1000);
	}
	thread = start_thread(wait_for_semaphore, 0);
	usleep(20000);
	pthread_cancel(thread);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	alarm(60);
	if (strcmp(argv[1], "mutexes") == 0)
		try_mutexes();
	else if (strcmp(argv[1], "refusals") == 0)
		try_refusals();
	else if (strcmp(argv[1], "old-condition") == 0)
		try_old_condition();
	else if (strcmp(argv[1], "c11") == 0)
		try_c11();
	else if (strcmp(argv[1], "semaphores") == 0)
		try_semaphores();
	else
		try_cancelling();
	return 0;
}
