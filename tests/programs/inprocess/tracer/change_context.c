/* Emits after each change of its namespace, root, group and user. */
#include "helpers.h"
#include "provider.h"

#include <dlfcn.h>

int main(void)
{
	tracepoint(test, number, 0, 0);
	CHECK(unshare(CLONE_NEWUTS) == 0);
	tracepoint(test, number, 0, 1);
	CHECK(chroot(".") == 0 && setresgid(4, 5, 6) == 0);
	tracepoint(test, number, 0, 2);
	// The wrapper leaves the loader alone, whose lock it could not take in a signal handler.
	CHECK(!dlsym(RTLD_DEFAULT, "no such symbol") && setuid(7) == 0 && dlerror());
	tracepoint(test, number, 0, 3);
	return 0;
}
