/* contention [deadlock]: locks that are held for 100 ms from when a second thread waits for them.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static
#define HOLD_US 100000

static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t quiet_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t *account_lock;
static struct {
	int is_closed;
	pthread_mutex_t lock;
	pthread_cond_t has_work;
} queue = { 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };

static volatile pid_t started;
static volatile int work;

static void begin(const char *name)
{
	pthread_setname_np(pthread_self(), name);
	started = gettid();
}

/* Returns once the thread is asleep. */
static pthread_t start(void *(*function)(void *))
{
	pthread_t thread;
	started = 0;
	pthread_create(&thread, NULL, function, NULL);
	for (char state = 'R', path[64]; state != 'S'; usleep(1000)) {
		snprintf(path, sizeof(path), "/proc/self/task/%d/stat", started);
		FILE *file = fopen(path, "r");
		if (file && (fscanf(file, "%*d %*s %c", &state) != 1 || fclose(file) != 0))
			abort();
	}
	return thread;
}

STEP void *append(void *unused)
{
	begin("appender");
	pthread_mutex_lock(&journal_lock);
	pthread_mutex_unlock(&journal_lock);
	return unused;
}

STEP void flush_journal(void)
{
	pthread_mutex_lock(&journal_lock);
	usleep(HOLD_US);
	pthread_t threads[] = { start(append), start(append) };
	usleep(HOLD_US);
	pthread_mutex_unlock(&journal_lock);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
}

STEP void *deposit(void *unused)
{
	begin("depositor");
	pthread_mutex_lock(account_lock);
	pthread_mutex_unlock(account_lock);
	return unused;
}

STEP void audit(void)
{
	if (pthread_mutex_trylock(account_lock) != 0)
		abort();
	pthread_t thread = start(deposit);
	usleep(HOLD_US);
	pthread_mutex_unlock(account_lock);
	pthread_join(thread, NULL);
}

STEP void *update(void *unused)
{
	begin("updater");
	pthread_rwlock_wrlock(&table_lock);
	pthread_rwlock_unlock(&table_lock);
	return unused;
}

STEP void scan(void)
{
	pthread_rwlock_rdlock(&table_lock);
	pthread_t thread = start(update);
	usleep(HOLD_US);
	pthread_rwlock_unlock(&table_lock);
	pthread_join(thread, NULL);
}

STEP void *await_work(void *unused)
{
	begin("idler");
	pthread_mutex_lock(&queue.lock);
	while (!queue.is_closed)
		pthread_cond_wait(&queue.has_work, &queue.lock);
	pthread_mutex_unlock(&queue.lock);
	return unused;
}

STEP void *lock_backwards(void *unused)
{
	begin("backwards");
	pthread_mutex_lock(&quiet_lock);
	pthread_mutex_lock(&journal_lock);
	work++;
	return unused;
}

STEP void lock_forwards(void)
{
	pthread_mutex_lock(&journal_lock);
	start(lock_backwards);
	ualarm(5 * HOLD_US, 0);
	pthread_mutex_lock(&quiet_lock);
	work++;
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "deadlock") == 0)
		lock_forwards();
	pthread_t idler = start(await_work);
	account_lock = calloc(1, sizeof(pthread_mutex_t));
	for (int i = 0; i < 100000; i++) {
		pthread_mutex_lock(&quiet_lock);
		pthread_mutex_lock(&quiet_lock);
		pthread_mutex_unlock(&quiet_lock);
		pthread_mutex_unlock(&quiet_lock);
	}
	flush_journal();
	audit();
	scan();

	pthread_mutex_lock(&queue.lock);
	queue.is_closed = 1;
	pthread_mutex_unlock(&queue.lock);
	pthread_cond_signal(&queue.has_work);
	return pthread_join(idler, NULL);
}
