/* Something for uprobes, static probes and -finstrument-functions to find. */
#include <sys/sdt.h>

__attribute__((noinline)) long add(long a, long b);

long add(long a, long b)
{
	DTRACE_PROBE2(sample, sum, a + b, (int)-a);
	return a + b;
}

int main(void)
{
	long total = 0;
	for (long n = 1; n <= 5; n++)
		total = add(total, n);
	return total != 15;
}
