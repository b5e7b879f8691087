/*
 * What the browser's tests look at.
 *
 *   shop day FILE     three orders, each with a receipt written to FILE; then 3,000 ticks
 *   shop open WORD    says WORD and its folder, and then ticks until it is stopped
 *   shop flood        one event too large for a small buffer, between two ticks
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <tracelight/trace.h>
#include <unistd.h>

#define MARKUP "<img src=x onerror=alert(1)>"
#define PAUSE_US 20000

static void *volatile basket;

static __attribute__((noinline)) void add_up(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static __attribute__((noinline)) void print_receipt(int file, size_t size)
{
	static char paper[4096];
	if (write(file, paper, size) < 0) /* the receipt */
		exit(1);
}

static void take_order(int file, int number)
{
	tracelight_span("shop:order");
	tracelight_counter("shop:basket", 10 * number);
	basket = malloc((size_t)number << 20);
	usleep(PAUSE_US);
	{
		tracelight_span("shop:pay");
		add_up();
	}
	tracelight_event("shop:sold", (order, number), (item, number == 2 ? MARKUP : "tea"));
	print_receipt(file, 1000 + number);
}

static void day(const char *path)
{
	int file = open(path, O_WRONLY | O_CREAT, 0600);
	for (int number = 1; number <= 3; number++) {
		take_order(file, number);
		usleep(PAUSE_US);
	}
	tracelight_event("shop:<i>closed</i>", (orders, 3));
	usleep(PAUSE_US);
	for (int n = 0; n < 3000; n++)
		tracelight_event("shop:tick", (n, n));
}

static void stay_open(const char *word)
{
	char folder[4096];
	printf("%s in %s\n", word, getcwd(folder, sizeof(folder)));
	fflush(stdout);
	for (int n = 0; n < 30000; n++) {
		tracelight_event("shop:tick", (n, n));
		tracelight_event("shop:tock", (n, n));
		usleep(10000);
	}
}

static void flood(void)
{
	static char text[8192];
	memset(text, 'x', sizeof(text) - 1);
	tracelight_event("shop:tick", (n, 0));
	tracelight_event("shop:speech", (text, (const char *)text));
	usleep(PAUSE_US);
	tracelight_event("shop:tick", (n, 1));
}

int main(int argc, char **argv)
{
	prctl(PR_SET_NAME, "<b>till</b>");
	if (argc == 3 && strcmp(argv[1], "day") == 0)
		day(argv[2]);
	else if (argc == 3)
		stay_open(argv[2]);
	else
		flood();
	return 0;
}
