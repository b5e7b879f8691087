#include "inprocess/preload/next.h"

#include "inprocess/preload/loaded.h"

#include <errno.h>

/* dlvsym would pass over a sanitizer's wrapper, which has no version and must not be left out. */
static void *find_next(const struct next_function *next)
{
	void *any = dlsym(RTLD_NEXT, next->name);
	return next->version && is_in_libc(any) ? dlvsym(RTLD_NEXT, next->name, next->version)
						: any;
}

void helper_find_next(void)
{
	int saved_errno = errno;
	next_foreach(next) next->address = next->address ?: find_next(next);
	errno = saved_errno;
}
