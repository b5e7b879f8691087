#include "base/late_library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

struct error *late_library_load(const char *soname, const char *package,
				const struct late_function *functions, size_t count)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&lock);
	void *library = dlopen(soname, RTLD_LAZY), *address = library;
	for (size_t i = 0; address && i < count; i++) {
		address = dlsym(library, functions[i].name);
		if (memcmp(functions[i].pointer, &address, sizeof(address)) != 0)
			memcpy(functions[i].pointer, &address, sizeof(address));
	}
	pthread_mutex_unlock(&lock);
	return address ? NULL
		       : error_new(ERROR_FAILED, "%s; install the package %s", dlerror(), package);
}
