#include "record/recorder/user/doorbell.h"

#include "base/alloc.h"
#include "base/os/files.h"
#include "base/os/signals.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

/* Whoever can write to a hub can ring, so this bounds what ringing costs the daemon. */
#define REST_US 500

struct doorbell_listener {
	pthread_t thread;
	uint32_t *bell;
	int event;
	_Atomic bool is_ending;
};

int doorbell_descriptor(void)
{
	static int descriptor = -1;
	if (descriptor < 0)
		descriptor = epoll_create1(EPOLL_CLOEXEC);
	return descriptor;
}

void doorbell_answer(void)
{
	struct epoll_event events[64];
	epoll_wait(doorbell_descriptor(), events, ARRAY_SIZE(events), 0);
}

static bool watch(int fd)
{
	// By edges, since a session that is stopped reads nothing.
	return epoll_ctl(doorbell_descriptor(), EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ .events = EPOLLIN | EPOLLET }) == 0;
}

void doorbell_watch(int fd)
{
	watch(fd);
}

static void *listen_for_rings(void *argument)
{
	struct doorbell_listener *listener = argument;
	pthread_setname_np(pthread_self(), "doorbell");
	for (;;) {
		__atomic_store_n(listener->bell, 1, __ATOMIC_SEQ_CST);
		if (!listener->is_ending)
			syscall(SYS_futex, listener->bell, FUTEX_WAIT, 1, NULL, NULL, 0);
		if (listener->is_ending)
			return NULL;
		eventfd_write(listener->event, 1);
		usleep(REST_US);
	}
}

struct doorbell_listener *doorbell_listen(struct hub *hub)
{
	AUTO_FREE struct doorbell_listener *listener = NEW(struct doorbell_listener);
	AUTO_CLOSE int event = listener->event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	listener->bell = &hub->doorbell;
	if (!watch(event) ||
	    thread_start_without_signals(&listener->thread, listen_for_rings, listener))
		return NULL;
	listener->event = TAKE_FD(event);
	return TAKE(listener);
}

void doorbell_listener_stop(struct doorbell_listener *listener)
{
	listener->is_ending = true;
	// Other recorders share the futex, and may arm it again before our thread has looked.
	while (pthread_tryjoin_np(listener->thread, NULL)) {
		futex_wake(listener->bell);
		usleep(100);
	}
	close(listener->event);
	free(listener);
}
