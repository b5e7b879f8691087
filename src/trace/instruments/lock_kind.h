#pragma once

/* The `kind` of the lock helper's events. */
enum lock_kind {
	LOCK_MUTEX,
	LOCK_RWLOCK,
	LOCK_CONDITION, /* or a semaphore that is used as a signal */
	LOCK_SEMAPHORE,
	LOCK_KIND_COUNT,
};
