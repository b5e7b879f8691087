/* Spins, sleeps and writes, each for a known time or size in a function of its own. */
#include <fcntl.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

static __attribute__((noinline)) void spin(void)
{
	for (struct timespec used = { 0 }; used.tv_nsec < 100000000;) {
		for (volatile int i = 0; i < 100000; i++)
			continue;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
}

static __attribute__((noinline)) int nap(void)
{
	return usleep(150000) == 0;
}

static __attribute__((noinline)) int save(const char *path)
{
	static const char block[1234];
	int fd = open(path, O_WRONLY | O_CREAT, 0600);
	return write(fd, block, sizeof(block)) == sizeof(block) && close(fd) == 0;
}

static void *work(void *path)
{
	pthread_setname_np(pthread_self(), "worker");
	spin();
	return save(path) && nap() ? path : NULL;
}

int main(int count, char **words)
{
	pthread_t thread;
	void *result = NULL;
	if (count == 2 && pthread_create(&thread, NULL, work, words[1]) == 0)
		pthread_join(thread, &result);
	return !result;
}
