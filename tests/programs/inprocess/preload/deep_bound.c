/* Hands blocks to and from code that finds the C library's malloc ahead of a preloaded one. */
#include "helpers.h"

#include <dlfcn.h>

#ifdef PLUGIN
void *made_at_load;

static __attribute__((constructor)) void load(void)
{
	made_at_load = malloc(70000);
}

void *plugin_leak(void)
{
	char *block = malloc(300000);
	return block ? block + 1 : NULL;
}

void plugin_drop(void *block)
{
	free(block);
}
#else
static __attribute__((noinline)) void *handed_over(void)
{
	void *volatile block = malloc(500000);
	return block;
}

int main(int argc, char **argv)
{
	void *plugin = dlopen(argv[argc - 1], RTLD_LAZY | RTLD_DEEPBIND);
	void *libc = dlopen("libc.so.6", RTLD_LAZY);
	void (*const droppers[])(void *) = { dlsym(plugin, "plugin_drop"), dlsym(libc, "free"),
					     dlsym(libc, "__libc_free") };
	for (int i = 0; i < 3; i++)
		droppers[i](handed_over());
	return !((void *(*)(void))dlsym(plugin, "plugin_leak"))();
}
#endif
