/* With NAME, a plugin that spends 0.1 s in that function. Without, runs and unloads plugins. */
#include <dlfcn.h>
#include <time.h>

#ifdef NAME

/* Reading the clock can end a time slice between two ticks, where no timer fires, so it is rare. */
static __attribute__((noinline)) void NAME(void)
{
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
		for (volatile int i = 0; i < 30000000; i++)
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
