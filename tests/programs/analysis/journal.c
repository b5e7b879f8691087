/*
 * A service whose thread `writer` appends to the file that is its argument. It does what each line
 * of its input says, and answers with a line.
 *
 *   serve COUNT WRITES SPIN_US SLEEP_US   so many requests; each also writes to a pipe once
 *   begin, end                            the two halves of a span app:flush
 */
#include "helpers.h"

#include <fcntl.h>
#include <time.h>
#include <tracelight/trace.h>

static int journal, ends[2];

static long cpu_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void serve(long writes, long spin_us, long sleep_us)
{
	char entry[100] = "";
	tracelight_span("app:req");
	for (long i = 0; i < writes; i++)
		CHECK(write(journal, entry, sizeof(entry)) == sizeof(entry));
	CHECK(write(ends[1], entry, 1) == 1 && read(ends[0], entry, 1) == 1);
	for (long until_us = cpu_us() + spin_us; spin_us && cpu_us() < until_us;)
		for (volatile int i = 0; i < 20000; i++)
			continue;
	usleep(sleep_us);
}

static void *obey(void *unused)
{
	pthread_setname_np(pthread_self(), "writer");
	puts("ready");
	for (char line[256]; fgets(line, sizeof(line), stdin); puts("0")) {
		char words[5][sizeof(line)] = { "" };
		CHECK(sscanf(line, "%s %s %s %s %s", words[0], words[1], words[2], words[3],
			     words[4]) > 0);
		if (strcmp(words[0], "begin") == 0)
			tracelight_event("app:flush_begin", (n, 0));
		if (strcmp(words[0], "end") == 0)
			tracelight_event("app:flush_end", (n, 0));
		for (long i = 0; i < number(words[1]); i++)
			serve(number(words[2]), number(words[3]), number(words[4]));
	}
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2 && pipe(ends) == 0);
	CHECK((journal = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0600)) >= 0);
	setlinebuf(stdout);
	return pthread_join(start_thread(obey, 0), NULL);
}
