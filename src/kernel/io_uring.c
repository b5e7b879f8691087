#include "kernel/io_uring.h"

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
void io_uring_take_users(const struct probes *probes, io_uring_user_vector *users)
{
	int map = probes_map_fd(probes, "io_uring_users");
	struct io_uring_user user = { 0 };
	for (const pid_t *last = NULL; bpf_map_get_next_key(map, last, &user.pid) == 0;
	     last = &user.pid)
		if (bpf_map_lookup_elem(map, &user.pid, user.name) == 0)
			vector_push(users, user);
	vector_foreach(taken, users)
		bpf_map_delete_elem(map, &taken->pid);
}
