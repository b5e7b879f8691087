#include "trace/instruments/microstate.h"

#include "base/text.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>

static const char io_calls[] =
	"read write pread64 pwrite64 readv writev preadv pwritev preadv2 pwritev2 sendfile sendfile64"
	" splice tee vmsplice copy_file_range recvfrom recvmsg recvmmsg sendto sendmsg sendmmsg connect"
	" fsync fdatasync sync syncfs msync sync_file_range io_getevents io_pgetevents io_uring_enter";
static const char lock_calls[] = "flock semop semtimedop";
static const char forking_calls[] = "vfork clone clone3";

/*
 * Conditions, semaphores and joins wait with a bitset. So do rwlocks and timed mutexes, but those
 * expect the values that mean "taken, with waiters".
 */
static bool is_futex_lock(uint64_t operation, uint32_t value)
{
	int command = (int)operation & FUTEX_CMD_MASK;
	return command == FUTEX_WAIT || command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2 ||
	       (command == FUTEX_WAIT_BITSET && (value == 2 || value == 3));
}

enum microstate microstate_while_blocked(const struct blocking_call *blocking_call)
{
	const char *call = blocking_call->call;
	if (!call)
		return blocking_call->is_uninterruptible ? MICROSTATE_PAGE_FAULT : MICROSTATE_SLEEP;
	if (strcmp(call, "futex") == 0)
		return is_futex_lock(blocking_call->second, blocking_call->third)
			       ? MICROSTATE_LOCK
			       : MICROSTATE_SLEEP;
	if (is_one_of(call, lock_calls) ||
	    (strcmp(call, "fcntl") == 0 &&
	     (blocking_call->second == F_SETLKW || blocking_call->second == F_OFD_SETLKW)))
		return MICROSTATE_LOCK;
	if (is_one_of(call, io_calls) ||
	    (blocking_call->is_uninterruptible && !is_one_of(call, forking_calls)))
		return MICROSTATE_IO;
	return MICROSTATE_SLEEP;
}
