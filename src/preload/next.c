#include "preload/next.h"

#include <dlfcn.h>
#include <string.h>

/* glibc 2.35's dlsym finds the oldest version, which for these has another layout. */
static void *find_next(const char *name)
{
#ifdef __x86_64__
	if (strcmp(name, "pthread_cond_wait") == 0 || strcmp(name, "pthread_cond_timedwait") == 0)
		return dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
	return dlsym(RTLD_NEXT, name);
}

void helper_find_next(void)
{
	extern struct next_function __start_next_functions[], __stop_next_functions[];
	for (struct next_function *next = __start_next_functions; next < __stop_next_functions;
	     next++)
		next->address = next->address ?: find_next(next->name);
}
