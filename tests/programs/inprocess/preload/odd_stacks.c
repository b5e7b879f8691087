/* Allocates, waits and computes on stacks that an unwinder cannot trust, or that have no room. */
#include "helpers.h"

#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#define PAGE 4096L
#define PAINT 0x5a

static volatile int size = 32;
static void *volatile kept;

static __attribute__((noinline)) void allocate(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
	static const struct timespec past;
	kept = malloc(1000);
	pthread_mutex_lock(&mutex);
	pthread_cond_timedwait(&condition, &mutex, &past);
	pthread_mutex_unlock(&mutex);
}

static __attribute__((noinline)) void realigned(void)
{
	_Alignas(64) volatile char vector[64];
	volatile char *varying = __builtin_alloca(size);
	vector[0] = varying[0] = 1;
	allocate();
	vector[1] = varying[0];
	(void)vector[1];
}

static void on_signal(int signal)
{
	(void)signal;
	allocate();
	size = 32;
}

static void signalled(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	raise(SIGUSR1);
}

static void busy(void)
{
	allocate();
	while (clock() < CLOCKS_PER_SEC / 20)
		for (volatile int i = 0; i < 100000; i++)
			;
}

/*
 * Each calls its first argument on the stack that ends at its second. The unwind table of one says
 * that its caller is beyond that end, of another that it is found through a wild frame pointer, and
 * the last has a marker for a return address.
 */
void call_past_top(void (*)(void), void *), call_with_wild_bp(void (*)(void), void *),
	call_below_marker(void (*)(void), void *);
#define SWITCH(name, rule, setup)                                                       \
	__asm__(".pushsection .text\n" #name ": .cfi_startproc; push %rbx; push %rbp\n" \
		"mov %rsp, %rbx; mov %rsi, %rsp\n" setup "\n" rule "\n"                 \
		"call *%rdi; mov %rbx, %rsp; pop %rbp; pop %rbx; ret; .cfi_endproc\n.popsection")
SWITCH(call_past_top, ".cfi_def_cfa %rsp, 64", "");
SWITCH(call_with_wild_bp, ".cfi_def_cfa %rbp, 16", "lea 100(%rsp), %rbp");
SWITCH(call_below_marker, ".cfi_def_cfa %rsp, 8",
       "movabs $0xdeaddeaddeaddead, %rax; push %rax; push %rax");

/* It has a guard at each end. */
static unsigned char *new_stack(long stack_size)
{
	unsigned char *guard =
		mmap(NULL, stack_size + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(mprotect(guard + PAGE, stack_size, PROT_READ | PROT_WRITE) == 0);
	return memset(guard + PAGE, PAINT, stack_size);
}

static void *try_wild_stacks(void *unused)
{
	void (*const bodies[])(void) = { allocate, realigned, signalled };
	unsigned char *top = new_stack(16 * PAGE) + 16 * PAGE;
	for (int i = 0; i < 3; i++) {
		call_past_top(bodies[i], top);
		call_with_wild_bp(bodies[i], top);
		call_below_marker(bodies[i], top);
	}
	return unused;
}

static void *print_stack_use(void *unused)
{
	unsigned char *stack = new_stack(4 * PAGE);
	call_below_marker(busy, stack + 4 * PAGE);
	long untouched = 0;
	while (stack[untouched] == PAINT)
		untouched++;
	printf("%ld\n", 4 * PAGE - untouched);
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	void *(*body)(void *) = strcmp(argv[1], "wild") == 0 ? try_wild_stacks : print_stack_use;
	body(NULL);
	pthread_join(start_thread(body, 0), NULL);
	return 0;
}
