/*
 * wakers ROUNDS [alone]: on one CPU, a timer wakes "sleeper" and a loopback packet wakes
 * "receiver", while "hog" runs: in its own code half the time, and else in a write that wakes
 * nobody. With `alone` they have real-time priorities, so that every timer interrupts one of the
 * three.
 */
#include "helpers.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static atomic_bool is_over;
static long rounds;

static void *hog(void *unused)
{
	static char bytes[1 << 16];
	int sink = open("/dev/urandom", O_WRONLY);
	prctl(PR_SET_NAME, "hog");
	while (!is_over) {
		CHECK(write(sink, bytes, sizeof(bytes)) > 0);
		for (volatile int i = 0; i < 100000; i++)
			;
	}
	return unused;
}

static void *receive(void *listener)
{
	int peer = accept((int)(long)listener, NULL, NULL);
	prctl(PR_SET_NAME, "receiver");
	for (long i = 0; i < rounds; i++) {
		char byte;
		CHECK(read(peer, &byte, 1) == 1);
	}
	return NULL;
}

static void set_priority(pthread_t thread, int priority)
{
	struct sched_param parameters = { .sched_priority = priority };
	CHECK(pthread_setschedparam(thread, SCHED_FIFO, &parameters) == 0);
}

int main(int argc, char **argv)
{
	CHECK(argc >= 2);
	rounds = number(argv[1]);
	cpu_set_t cpus = { 0 };
	CPU_SET(sched_getcpu(), &cpus);
	CHECK(sched_setaffinity(0, sizeof(cpus), &cpus) == 0);

	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0), peer = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(bind(listener, &address, size) == 0 && listen(listener, 1) == 0);
	CHECK(getsockname(listener, &address, &size) == 0 && connect(peer, &address, size) == 0);
	CHECK(setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) == 0);

	pthread_t receiver = start_thread(receive, listener), busy = start_thread(hog, 0);
	if (argc > 2) {
		// In the guest, reading a page of code would end with an interrupt too.
		CHECK(mlockall(MCL_CURRENT) == 0);
		set_priority(pthread_self(), 2);
		set_priority(receiver, 2);
		set_priority(busy, 1);
	}
	prctl(PR_SET_NAME, "sleeper");
	for (long i = 0; i < rounds; i++) {
		usleep(5000);
		CHECK(write(peer, "x", 1) == 1);
	}
	is_over = true;
	CHECK(pthread_join(receiver, NULL) == 0 && pthread_join(busy, NULL) == 0);
	// So would closing its files there.
	return argc > 2 ? prctl(PR_SET_NAME, "leaver") : 0;
}
