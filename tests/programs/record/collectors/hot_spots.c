/* Uses CPU time in known places. Usage: hot_spots MODE MILLISECONDS */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
/* Keeps the call before it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("")

static long budget_ms;

static int has_time(void)
{
	struct timespec used;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000 + used.tv_nsec / 1000000 < budget_ms;
}

#define SPIN(rounds)                                          \
	for (unsigned long i = 0, x = 1; i < (rounds); i++) { \
		x = x * x + i;                                \
		__asm__ volatile("" : "+r"(x));               \
	}

static KEPT void three_quarters(void)
{
	SPIN(150000)
}

static KEPT void one_quarter(void)
{
	SPIN(50000)
}

static KEPT void split(void)
{
	while (has_time()) {
		three_quarters();
		one_quarter();
	}
}

static int compare(const void *left, const void *right)
{
	SPIN(20)
	return *(const int *)left - *(const int *)right;
}

static KEPT void a(void)
{
	static int numbers[10000];
	while (has_time()) {
		for (int i = 0; i < 10000; i++)
			numbers[i] = i * 7919 % 10007;
		qsort(numbers, 10000, sizeof(*numbers), compare);
	}
}

static KEPT void descend(int depth)
{
	char padding[1024];
	if (depth > 1)
		descend(depth - 1);
	else
		split();
	__asm__ volatile("" : : "r"(padding) : "memory");
}

static void deep(void)
{
	descend(200);
}

static void shallow(void)
{
	descend(40);
}

INLINED void inner(void){
	SPIN(1000000) // in inner
}

INLINED void middle(void)
{
	inner(); // in middle
}

static KEPT void inlining(void)
{
	while (has_time())
		middle(); // in inlining
}

static void on_signal(int signal)
{
	(void)signal;
	split();
	NO_TAIL_CALL();
}

static KEPT void handler(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

static void read_clock(void)
{
	for (struct timespec now; has_time();)
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

static void *in_thread(void *unused)
{
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	pthread_setname_np(pthread_self(), "sorter");
	a();
	return unused;
}

static KEPT void in_child(void)
{
	split();
	_exit(0);
}

static void family(void)
{
	if (fork() == 0)
		in_child();
	pthread_t thread;
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	wait(NULL);
}

static void in_kernel(void)
{
	static char bytes[1 << 16];
	// From glibc 2.41, getrandom() does its work in the vDSO.
	while (has_time() && syscall(SYS_getrandom, bytes, sizeof(bytes), 0) > 0)
		;
}

/* Calls that a signal would interrupt even with SA_RESTART, between bursts of work. */
static void naps(void)
{
	while (has_time()) {
		three_quarters();
		errno = EDOM;
		if (usleep(1) != 0 || errno != EDOM)
			exit(1);
	}
}

/* For each line of input, works for the time given and answers. */
static void serve(void)
{
	long each_ms = budget_ms;
	for (char line[16]; fgets(line, sizeof(line), stdin); budget_ms += each_ms) {
		split();
		printf("%ld\n", budget_ms);
		fflush(stdout);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "split", split },	{ "sort", a },
		      { "deep", deep },		{ "shallow", shallow },
		      { "inlining", inlining }, { "handler", handler },
		      { "clock", read_clock },	{ "family", family },
		      { "serve", serve },	{ "kernel", in_kernel },
		      { "naps", naps } };
	for (size_t i = 0; argc == 3 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) == 0) {
			budget_ms = strtol(argv[2], NULL, 10);
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
