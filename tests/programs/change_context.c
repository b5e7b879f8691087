/* Emits after each change of its namespace, root, group and user. */
#include "helpers.h"
#include "provider.h"

int main(void)
{
	tracepoint(test, number, 0, 0);
	CHECK(unshare(CLONE_NEWUTS) == 0);
	tracepoint(test, number, 0, 1);
	CHECK(chroot(".") == 0 && setresgid(4, 5, 6) == 0);
	tracepoint(test, number, 0, 2);
	CHECK(setuid(7) == 0);
	tracepoint(test, number, 0, 3);
	return 0;
}
