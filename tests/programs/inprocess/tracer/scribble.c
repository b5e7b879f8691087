/*
 * scribble [pause] SEED: emits, while writing random words over what it has of the shared memory in
 * use. With `pause`, it waits after its first events, before it has done any harm.
 */
#include "helpers.h"
#include "provider.h"

#include <sys/mman.h>

static void scribble(void)
{
	char line[512];
	FILE *maps = fopen("/proc/self/maps", "r");
	while (fgets(line, sizeof(line), maps)) {
		if (!strstr(line, "/dev/shm/tracelight-"))
			continue;
		char *rest;
		uint32_t *start = (uint32_t *)strtoul(line, &rest, 16);
		size_t words = (uint32_t *)strtoul(rest + 1, NULL, 16) - start;
		for (int i = 0; i < 40; i++)
			start[random() % (words < 40000 ? words : 6000)] =
				random() >> random() % 31;
	}
	fclose(maps);
}

int main(int argc, char **argv)
{
	srandom(number(argv[argc - 1]));
	for (int round = 0; round < 100; round++) {
		for (long n = 0; n < 50; n++) {
			tracepoint(test, text, n, "some text");
			tracepoint(test, bytes, "some bytes", n % 10);
		}
		if (round == 0 && argc > 2)
			pause_at("emitted");
		scribble();
		usleep(2000);
	}
	return 0;
}
