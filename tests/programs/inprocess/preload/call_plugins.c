/* call_plugins LIBRARY FUNCTION...: load each library in turn, call its function, and unload it. */
#include "helpers.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2) {
		void *library = dlopen(argv[i], RTLD_NOW);
		CHECK(library);
		((long (*)(long, long))dlsym(library, argv[i + 1]))(1, 2);
		CHECK(dlclose(library) == 0);
	}
	return 0;
}
