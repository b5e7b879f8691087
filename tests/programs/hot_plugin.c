/* With NAME, a plugin that spends 25 ms in that function. Without, runs and unloads plugins. */
#include <dlfcn.h>
#include <time.h>

#ifdef NAME

static __attribute__((noinline)) void NAME(void)
{
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 40;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

void work(void);

void work(void)
{
	NAME();
}

#else

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *plugin = dlopen(argv[i], RTLD_NOW);
		if (!plugin)
			return 1;
		((void (*)(void))dlsym(plugin, "work"))();
		dlclose(plugin);
	}
	return 0;
}

#endif
