/* The least that any tracer of system calls must do: pick out its process, and read the clock. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

struct task_struct {
	int tgid;
} __attribute__((preserve_access_index));

int chosen_pid;

/* The loader runs this itself: in a container, it does not know the id that the kernel uses. */
SEC("raw_tp")
int choose(void *context)
{
	chosen_pid = bpf_get_current_task_btf()->tgid;
	return 0;
}

static __always_inline int read_clock(void)
{
	if (bpf_get_current_task_btf()->tgid == chosen_pid)
		bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/sys_enter")
int at_entry(void *context)
{
	return read_clock();
}

SEC("tp_btf/sys_exit")
int at_exit(void *context)
{
	return read_clock();
}

char licence_text[] SEC("license") = "Dual MIT/GPL";
