#include "record/recorder/user/doorbell.h"

#include "base/alloc.h"
#include "base/os/files.h"
#include "base/os/signals.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

/* Whoever can write to a hub can ring, so this bounds what ringing costs the daemon. */
#define REST_US 500

/* A writer that is killed as it rings leaves the bell unarmed, and wakes nobody. */
#define REARM_SECONDS 30

#define ENDING_SIGNAL SIGURG

struct doorbell_listener {
	pthread_t thread;
	struct hub *hub;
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

bool doorbell_watch(int fd)
{
	// By edges, since a session that is stopped reads nothing.
	return epoll_ctl(doorbell_descriptor(), EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ .events = EPOLLIN | EPOLLET }) == 0;
}

static void *listen_for_rings(void *argument)
{
	struct doorbell_listener *listener = argument;
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, ENDING_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &only, NULL);
	while (!listener->is_ending) {
		uint32_t bell = hub_arm_doorbell(listener->hub);
		eventfd_write(listener->event, 1);
		usleep(REST_US);
		if (!listener->is_ending)
			syscall(SYS_futex, &listener->hub->doorbell, FUTEX_WAIT, bell,
				&(struct timespec){ .tv_sec = REARM_SECONDS }, NULL, 0);
	}
	return NULL;
}

static void interrupt(int number)
{
	(void)number;
}

struct doorbell_listener *doorbell_listen(struct hub *hub)
{
	AUTO_FREE struct doorbell_listener *listener = NEW(struct doorbell_listener);
	AUTO_CLOSE int event = listener->event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	listener->hub = hub;
	if (!doorbell_watch(event) ||
	    thread_start_without_signals(&listener->thread, listen_for_rings, listener))
		return NULL;
	pthread_setname_np(listener->thread, "doorbell");
	(void)TAKE_FD(event); // the listener has it
	return TAKE(listener);
}

void doorbell_listener_stop(struct doorbell_listener *listener)
{
	listener->is_ending = true;
	// The futex would not do, since it is another one once the hub's file has been cut short.
	sigaction(ENDING_SIGNAL, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	while (pthread_tryjoin_np(listener->thread, NULL)) {
		pthread_kill(listener->thread, ENDING_SIGNAL);
		usleep(100);
	}
	close(listener->event);
	free(listener);
}
