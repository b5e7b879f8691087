/* Prints its process id, and the addresses of a function and of the call to it. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static void tell(void)
{
	printf("%d %" PRIuPTR " %" PRIuPTR "\n", getpid(), (uintptr_t)tell,
	       (uintptr_t)__builtin_return_address(0));
}

int main(void)
{
	tell();
	return 0;
}
