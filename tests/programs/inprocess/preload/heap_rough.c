/* Allocating where a tracer's life is hard. Each function named from_* leaks 1,000 bytes a call. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static

static void *volatile kept, *passed[64];
static volatile int is_over;

static void check(int condition)
{
	if (!condition)
		abort();
}

STEP void from_depth(int depth)
{
	if (depth)
		from_depth(depth - 1);
	kept = depth ? kept : malloc(1000);
}

STEP void from_handler(int signal)
{
	kept = malloc(1000 + 0 * signal); // NOLINT(bugprone-signal-handler): it comes from raise
}

STEP void from_coroutine(void)
{
	kept = malloc(1000);
}

STEP void from_child(void)
{
	kept = malloc(1000);
}

STEP void from_aligned_frame(int size)
{
	__attribute__((aligned(128))) char line[128];
	char *scratch = __builtin_alloca(size);
	__asm__ volatile("" ::"r"(line), "r"(scratch) : "memory");
	kept = malloc(1000);
}

/* Blocks change hands and move, so addresses are reused by other threads at once. */
STEP void *churn(void *unused)
{
	for (unsigned i = 0; !is_over || i < 20000; i++) {
		void *block = __atomic_exchange_n(&passed[i % 64], NULL, __ATOMIC_ACQ_REL);
		block = realloc(block, 2000 + i * 7919 % 9000);
		free(__atomic_exchange_n(&passed[i * 5 % 64], block, __ATOMIC_ACQ_REL));
	}
	return unused;
}

STEP void fork_among_threads(void)
{
	pthread_t threads[3];
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, churn, NULL);
	for (int i = 0; i < 10; i++) {
		int status;
		if (fork() == 0) {
			from_child();
			_exit(0);
		}
		check(wait(&status) > 0 && status == 0);
	}
	is_over = 1;
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < 64; i++)
		free(passed[i]);
}

STEP void run_coroutine(void)
{
	static char stack[32768];
	ucontext_t here, there;
	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	there.uc_link = &here;
	makecontext(&there, from_coroutine, 0);
	swapcontext(&here, &there);
}

int main(int argc, char **argv)
{
	check(!dlopen("/nonexistent.so", RTLD_NOW) && strstr(dlerror(), "nonexistent"));
	check(fcntl(3, F_GETFD) < 0);
	closefrom(3);
	int files[] = { open(argv[0], O_RDONLY), open(argv[1], O_WRONLY | O_CREAT, 0600) };

	from_depth(200);
	from_depth(400);
	signal(SIGUSR1, from_handler);
	raise(SIGUSR1);
	run_coroutine();
	from_aligned_frame(argc * 100);
	fork_among_threads();
	return lseek(files[0], 0, SEEK_CUR) != 0 || lseek(files[1], 0, SEEK_END) != 0;
}
