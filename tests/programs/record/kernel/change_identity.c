/* Changes who it is step by step, and marks each step with close(1000 + step). */
#include "helpers.h"

#include <sys/resource.h>

int main(void)
{
	close(1000);
	CHECK(setpriority(PRIO_PROCESS, 0, 19) == 0);
	close(1001);
	CHECK(unshare(CLONE_NEWUTS) == 0 && sethostname("inner", 5) == 0);
	close(1002);
	CHECK(setresgid(4, 5, 6) == 0 && setresuid(1, 2, 3) == 0);
	close(1003);
	return 0;
}
