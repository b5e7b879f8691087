/*
 * time_spent PHASE...: the thread `subject` spends 300 ms in each, and prints what its own clocks
 * say: the name, the time that passed, and its CPU time, in nanoseconds.
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PHASE_NS 300000000L
#define PAGES_SIZE (16 << 20)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t has_come;
static int ends[2];
static char **phases;

static long now_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void compute(const char *phase)
{
	static char buffer[1 << 20];
	if (strcmp(phase, "system") == 0) {
		int zero = open("/dev/zero", O_RDONLY);
		while (read(zero, buffer, sizeof(buffer)) < 0)
			continue;
		close(zero);
	} else if (strcmp(phase, "page_fault") == 0) {
		volatile char *pages = mmap(NULL, PAGES_SIZE, PROT_READ | PROT_WRITE,
					    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		for (int at = 0; at < PAGES_SIZE; at += 4096)
			pages[at] = 1;
		munmap((void *)pages, PAGES_SIZE);
	} else {
		for (volatile int i = 0; i < 1000000; i++)
			continue;
	}
}

static void spend(const char *phase, long cpu_ns)
{
	if (strcmp(phase, "sleep") == 0) {
		usleep(PHASE_NS / 1000);
	} else if (strcmp(phase, "lock") == 0) {
		sem_post(&has_come);
		pthread_mutex_lock(&mutex);
	} else if (strcmp(phase, "io") == 0) {
		sem_post(&has_come);
		while (read(ends[0], &(char){ 0 }, 1) < 0)
			continue;
	} else {
		while (now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns < PHASE_NS)
			compute(phase);
	}
}

static void *subject(void *unused)
{
	pthread_setname_np(pthread_self(), "subject");
	for (char **phase = phases; *phase; phase++) {
		long wall_ns = now_ns(CLOCK_MONOTONIC), cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
		spend(*phase, cpu_ns);
		printf("%s %ld %ld\n", *phase, now_ns(CLOCK_MONOTONIC) - wall_ns,
		       now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	phases = argv + 1;
	if (pipe(ends) != 0 || sem_init(&has_come, 0, 0) != 0)
		return 1;
	pthread_mutex_lock(&mutex);
	pthread_create(&thread, NULL, subject, NULL);
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "lock") != 0 && strcmp(argv[i], "io") != 0)
			continue;
		sem_wait(&has_come);
		usleep(PHASE_NS / 1000);
		if (*argv[i] == 'l' ? pthread_mutex_unlock(&mutex) != 0
				    : write(ends[1], "", 1) != 1)
			return 1;
	}
	return pthread_join(thread, NULL);
}
