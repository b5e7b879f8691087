/* Does an exact amount of one thing, for scripts to count. Built with -O0. known_load MODE [WORD]
 */
#define _SDT_HAS_SEMAPHORES 1
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000L

static const char *argument;

/* A system call that nothing else makes, with any arguments. */
static void mark(long first, long second)
{
	// NOLINTNEXTLINE(bugprone-signal-handler): it only enters the kernel
	syscall(SYS_tuxcall, first, second, 3L, 4L, 5L, 6L);
}

static void nothing(void)
{
}

static void files(void)
{
	char bytes[64] = "GET /index.html", zero[] = "/dev/zero", absent[] = "/no/such/file";
	struct {
		int number;
		short pair[2];
		char name[8];
	} record = { -7, { 1, 2 }, "seven" };
	int in = open(zero, O_RDONLY), out = open("/dev/null", O_WRONLY), ends[2];
	for (int size = 1; size <= 10; size++)
		if (write(out, bytes, size) < 0)
			abort();
	if (read(in, bytes, 64) != 64 || open(absent, O_RDONLY) >= 0 || pipe(ends) < 0 ||
	    write(ends[1], bytes, 1) != 1)
		abort();
	mark((long)&record, sizeof(record));
}

static void *rest(void *unused)
{
	return unused;
}

static void family(void)
{
	for (int i = 0; i < 3; i++) {
		char number[] = { '0' + i, '\0' }, absent[] = "/no/such/program",
		     path[] = "/bin/true";
		if (fork() == 0) {
			execl(absent, absent, NULL);
			execl(path, "true", "child", number, NULL);
		}
		wait(NULL);
	}
	pthread_t thread;
	pthread_create(&thread, NULL, rest, NULL);
	pthread_join(thread, NULL);
	pid_t child = fork();
	if (child == 0)
		raise(SIGKILL);
	wait(NULL);
}

static void on_signal(int signal)
{
	mark(signal, 0);
}

static void signals(void)
{
	signal(SIGUSR1, on_signal);
	signal(SIGUSR2, SIG_IGN);
	for (int i = 0; i < 5; i++)
		kill(getpid(), i < 3 ? SIGUSR1 : SIGUSR2);
	kill(getpid(), 1000);
}

static void sleeps(void)
{
	for (int i = 0; i < 3; i++)
		nanosleep(&(struct timespec){ .tv_nsec = 50 * MS }, NULL);
}

static void naps(void)
{
	for (long left = strtol(argument, NULL, 10); left > 0; left--)
		nanosleep(&(struct timespec){ .tv_nsec = MS }, NULL);
}

__attribute__((section(".probes"), used)) static volatile unsigned short shop_sale__made_semaphore;

static long price(long item) __asm__("_ZN4shop5priceEl");
static long price(long item)
{
	if (shop_sale__made_semaphore)
		DTRACE_PROBE3(shop, sale__made, item, (int)-item, argument);
	return 10 * item;
}

static long add_eight(long a, long b, long c, long d, long e, long f, long g, long h)
{
	return a + b + c + d + e + f + g + h;
}

static long add_prices(long count)
{
	long total = 0;
	for (long item = 1; item <= count; item++)
		total += price(item);
	return total;
}

static void calls(void)
{
	mark(add_prices(3), add_eight(1, 2, 3, 4, 5, 6, 7, 8));
}

/* It begins with an AVX instruction whose opcode is also that of a jump. */
int bits_of(float number);
__asm__(".type bits_of, @function\nbits_of: vmovd %xmm0, %eax\nret\n.size bits_of, . - bits_of");

static void vectors(void)
{
	printf("%x\n", bits_of(strlen(argument)));
}

static void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
}

static void recursion(void)
{
	descend(100);
}

static void library(void)
{
	unsigned long (*bound)(unsigned long) =
		dlsym(dlopen("libz.so.1", RTLD_NOW), "compressBound");
	for (int i = 0; i < 4; i++)
		bound(i);
}

static void spin(void)
{
	struct timespec used = { 0 };
	while (used.tv_nsec < 300 * MS) {
		for (int i = 0; i < 1000000; i++)
			__asm__ volatile("");
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
}

static void *mark_many(void *thread)
{
	for (long i = 0, count = strtol(argument, NULL, 10); i < count; i++)
		mark((long)thread, i);
	return NULL;
}

static void threads(void)
{
	pthread_t threads[4];
	for (long i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, mark_many, (void *)i);
	for (long i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

static void lines(void)
{
	puts("ready");
	fflush(stdout);
	for (char line[64]; fgets(line, sizeof(line), stdin);)
		price(strtol(line, NULL, 10));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "nothing", nothing }, { "files", files },
		{ "family", family },	{ "signals", signals },
		{ "sleeps", sleeps },	{ "naps", naps },
		{ "calls", calls },	{ "recursion", recursion },
		{ "library", library }, { "spin", spin },
		{ "threads", threads }, { "lines", lines },
		{ "vectors", vectors }, { "forever", (void (*)(void))pause },
	};
	argument = argv[argc - 1];
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
