/*
 * churn LEDGER PAUSE_US [kills]: emits from threads, forks and execs that come and go, until the
 * ledger says to stop. Each step is a tracepoint and a getpgrp call, and is entered in the ledger,
 * which so tells what was emitted even after SIGKILL. With `kills`, children die mid-burst.
 */
#include "helpers.h"
#include "provider.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define SLOTS 4
#define LONGEST_BURST 400

/* tests/soak/counts.py reads it. One writer after another takes each slot. */
static volatile struct ledger {
	int64_t is_stopping;
	struct {
		int64_t begun, done;
	} slots[SLOTS];
} * ledger;

static char **words;
static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;

static void *burst(void *argument)
{
	long slot = (long)argument;
	for (int left = (int)arc4random_uniform(LONGEST_BURST); left; left--) {
		void *volatile block = left % 16 ? NULL : malloc(left);
		int64_t n = ledger->slots[slot].begun++;
		tracepoint(test, number, (int)slot, n);
		getpgrp();
		ledger->slots[slot].done++;
		free(block);
	}
	return NULL;
}

static void burst_in_child(long slot, int execs)
{
	char slot_text[] = { (char)('0' + slot), '\0' };
	pid_t child = fork();
	CHECK(child >= 0);
	if (!child && execs)
		CHECK(execl("/proc/self/exe", words[0], words[1], "slot", slot_text, NULL) == 0);
	if (!child) {
		burst((void *)slot);
		_exit(0);
	}
	if (words[3] && arc4random_uniform(4) == 0) {
		usleep(arc4random_uniform(400));
		kill(child, SIGKILL);
	}
	int status;
	CHECK(waitpid(child, &status, 0) == child);
	CHECK(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
}

static void *fill_slot(void *slot)
{
	while (!ledger->is_stopping) {
		uint32_t way = arc4random_uniform(8);
		if (way < 3) {
			pthread_mutex_lock(&shared_lock);
			burst(slot);
			pthread_mutex_unlock(&shared_lock);
		} else if (way < 5) {
			pthread_join(start_thread(burst, (long)slot), NULL);
		} else {
			burst_in_child((long)slot, way == 7);
		}
		usleep(arc4random_uniform(2 * number(words[2]) + 1));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	CHECK(argc > 2);
	words = argv;
	int fd = open(argv[1], O_RDWR | O_CLOEXEC);
	ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(ledger != MAP_FAILED && close(fd) == 0);
	if (strcmp(argv[2], "slot") == 0) {
		burst((void *)number(argv[3]));
		return 0;
	}
	pthread_t threads[SLOTS];
	for (long slot = 0; slot < SLOTS; slot++)
		threads[slot] = start_thread(fill_slot, slot);
	for (long slot = 0; slot < SLOTS; slot++)
		pthread_join(threads[slot], NULL);
	return 0;
}
