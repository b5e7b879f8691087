#include "record/kernel/unseen_io.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

int io_uring_watch(const struct probes *probes)
{
	int program = bpf_program__fd(probes_program(probes, IO_URING_PROGRAM));
	int link = bpf_raw_tracepoint_open("io_uring_submit_req", program);
	if (link < 0) // its name before Linux 6.4
		link = bpf_raw_tracepoint_open("io_uring_submit_sqe", program);
	return MAX(link, -1);
}

/* All are listed before any is taken out, since a busy one is back at once. */
void unseen_io_take(const struct probes *probes, unseen_io_vector *found)
{
	static const char *const reasons[] = {
		[UNSEEN_IO_URING] = "it used io_uring, whose reads and writes are not system calls",
		[UNSEEN_AIO] = "it used io_submit, whose reads and writes are not system calls",
		[UNSEEN_COMPAT] = "it made 32-bit system calls, which are known only by number",
	};
	int map = probes_map_fd(probes, "unseen_io");
	struct unseen_io each = { 0 };
	for (const void *last = NULL; bpf_map_get_next_key(map, last, &each.key) == 0;
	     last = &each.key) {
		each.reason = reasons[each.key.kind];
		if (bpf_map_lookup_elem(map, &each.key, each.program) == 0)
			vector_push(found, each);
	}
	vector_foreach(taken, found)
		bpf_map_delete_elem(map, &taken->key);
}
