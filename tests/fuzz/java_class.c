/* Any bytes, as a JAR's class file and as its manifest. */
#include "web/experiments/jar.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	assert(!java_class_has_main(data, size) || memmem(data, size, "main", 4));
	const char *name =
		java_manifest_main_class(arena, arena_strndup(arena, size ? data : "", size));
	assert(!name || (*name && !strpbrk(name, " \t\r\n")));
	return 0;
}
