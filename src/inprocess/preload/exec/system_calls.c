/* The two functions through which a program makes the system calls that a helper must know of. */
#include "inprocess/preload/exec/sandbox.h"

#include <sys/syscall.h>

static NOINLINE void before_call(long number, long first, long second, long third)
{
	sandbox_note_call(number, first, second, third);
	if (helper_before_call)
		helper_before_call(number, first, second);
}

/* With all their arguments named, these end in a jump, which clone and vfork depend on. */
EXPORTED int wrapped_prctl(int option, long a, long b, long c, long d) __asm__("prctl");
EXPORTED long wrapped_syscall(long number, long a, long b, long c, long d, long e,
			      long f) __asm__("syscall");

int wrapped_prctl(int option, long a, long b, long c, long d)
{
	before_call(SYS_prctl, option, a, b);
	return NEXT_OF(wrapped_prctl, "prctl", NULL)(option, a, b, c, d);
}

long wrapped_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (unlikely(number == SYS_prctl || number == SYS_seccomp || number == SYS_rt_sigaction ||
		     number == SYS_sigaltstack))
		before_call(number, a, b, c);
	else if (helper_before_futex && number == SYS_futex)
		helper_before_futex((int)b);
	return NEXT_OF(wrapped_syscall, "syscall", NULL)(number, a, b, c, d, e, f);
}
