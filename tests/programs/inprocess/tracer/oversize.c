/* oversize EVENTS: numbered events, with one of 1 MiB in the middle and another at the very end. */
#include "helpers.h"
#include "provider.h"

int main(int argc, char **argv)
{
	static char large[1 << 20];
	long count = number(argv[argc - 1]);
	for (long n = 0; n < count; n++) {
		tracepoint(test, number, 0, n);
		if (n == count / 2)
			tracepoint(test, bytes, large, sizeof(large));
	}
	tracepoint(test, bytes, large, (size_t)-1);
	return 0;
}
