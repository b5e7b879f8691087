/* Sets up an io_uring and, if it is given an argument, writes that to stdout through it. */
#include <linux/io_uring.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NO_IO_URING 77

static void *map(int ring, off_t part)
{
	return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);
}

int main(int count, char **words)
{
	struct io_uring_params layout = { 0 };
	int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
	if (ring < 0 || count < 2)
		return ring < 0 ? NO_IO_URING : 0;
	*(struct io_uring_sqe *)map(ring, IORING_OFF_SQES) =
		(struct io_uring_sqe){ .opcode = IORING_OP_WRITE,
				       .fd = STDOUT_FILENO,
				       .off = UINT64_MAX, // where the descriptor stands
				       .addr = (uintptr_t)words[1],
				       .len = strlen(words[1]) };
	char *queue = map(ring, IORING_OFF_SQ_RING);
	*(uint32_t *)(queue + layout.sq_off.tail) = 1;
	return syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) != 1;
}
