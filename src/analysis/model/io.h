/*
 * A read, a write or a sync, as the model emits it. It comes from a system call or from the
 * read-write instrument.
 */
#pragma once

#include "analysis/model/threads/thread.h"

/* In the order of the read-write instrument's states. */
enum io_operation {
	IO_READ,
	IO_WRITE,
	IO_SYNC,
	IO_OPERATION_COUNT,
};

extern const char *const io_operation_names[IO_OPERATION_COUNT];

/** On a host whose trace has the instrument, system calls give none, or each would count twice. */
struct io {
	const struct thread *thread;
	enum io_operation operation;
	const char *file; /* NULL if unknown */
	uint64_t bytes;
	int64_t begin_ns, end_ns;
	const struct stack *stack; /* may be NULL */
	bool has_failed, is_from_instrument;
	bool lacks_bytes; /* the call returned a number of messages, and `bytes` is 0 */
};
