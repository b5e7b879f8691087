/* drop_privileges setuid|chroot|seccomp: does that before its first event. */
#include "helpers.h"
#include "provider.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void deny_openat(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { 4, code };
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "setuid") == 0)
		CHECK(setuid(65534) == 0);
	else if (strcmp(argv[1], "chroot") == 0)
		CHECK(chroot(".") == 0);
	else
		deny_openat();
	for (long n = 0; n < 50000; n++)
		tracepoint(test, number, argc, n);
	return 0;
}
