/*
 * Does what each line of its input says, and answers with a line. Builds against LTTng too.
 *
 *   each FIRST COUNT       all four app events, for each of these numbers
 *   numbers FIRST COUNT    test:number, from source 0
 *   ticks COUNT SLOW       app:request every millisecond; number SLOW has a latency of 99
 *   busy                   until `rest`, another thread emits test:number from source 1
 *   rest                   answers with how many that was
 *   begin, end             app:slow or app:failed alone, for a rule to make a span of
 *   name NAME, open PATH
 */
#include "puppet.h"
#include "helpers.h"
#include "provider.h"

#include <fcntl.h>
#include <stdatomic.h>

static atomic_bool is_busy;

static void *keep_busy(void *unused)
{
	long n = 0;
	(void)unused;
	while (is_busy) {
		for (int i = 0; i < 200; i++, n++)
			tracepoint(test, number, 1, n);
		usleep(1000);
	}
	return (void *)n;
}

static void emit_each(long n)
{
	tracepoint(app, request, n, n % 2 ? "/api/users" : "/index.html", n * 7 % 100);
	tracepoint(app, slow, n);
	tracepoint(app, failed, n);
	tracepoint(app, detail, n);
}

static long obey(const char *verb, const char *first, const char *second)
{
	static pthread_t busy;
	void *emitted = NULL;
	if (strcmp(verb, "each") == 0) {
		for (long i = 0; i < number(second); i++)
			emit_each(number(first) + i);
	} else if (strcmp(verb, "numbers") == 0) {
		for (long n = number(first), end = n + number(second); n < end; n++)
			tracepoint(test, number, 0, n);
	} else if (strcmp(verb, "ticks") == 0) {
		for (long n = 0; n < number(first); n++, usleep(1000))
			tracepoint(app, request, n, "/tick", n == number(second) ? 99 : 1);
	} else if (strcmp(verb, "busy") == 0) {
		is_busy = 1;
		busy = start_thread(keep_busy, 0);
	} else if (strcmp(verb, "rest") == 0) {
		is_busy = 0;
		pthread_join(busy, &emitted);
	} else if (strcmp(verb, "begin") == 0) {
		tracepoint(app, slow, 0);
	} else if (strcmp(verb, "end") == 0) {
		tracepoint(app, failed, 0);
	} else if (strcmp(verb, "name") == 0) {
		pthread_setname_np(pthread_self(), first);
	} else {
		CHECK(strcmp(verb, "open") == 0 && open(first, O_RDONLY) >= 0);
	}
	return (long)emitted;
}

int main(void)
{
	char line[1024];
	setlinebuf(stdout);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		char words[3][sizeof(line)] = { "" };
		CHECK(sscanf(line, "%s %s %s", words[0], words[1], words[2]) >= 1);
		printf("%ld\n", obey(words[0], words[1], words[2]));
	}
	return 0;
}
