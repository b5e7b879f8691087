/* Computes while it does one thing that a profiler's timer could get in the way of. */
#include "helpers.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>

#define PAGE 4096

static long turns_per_ms;

/* With no system call. */
static __attribute__((noinline)) void compute(long ms)
{
	for (volatile long i = 0; i < ms * turns_per_ms; i++)
		;
}

static __attribute__((noinline)) void calibrate(void)
{
	clock_t start = clock();
	for (volatile long i = 0; i < 5000000; i++)
		;
	turns_per_ms = 5000000L * 1000 / (clock() - start + 1);
}

static volatile int caught;

static void count(int signal)
{
	caught += signal > 0;
}

static void handle_all(void)
{
	for (int each = 1; each <= SIGRTMAX; each++)
		signal(each, count);
	compute(60);
	raise(SIGURG);
	CHECK(caught == 1);
}

/* A signal that was left pending would end the sleep. */
static void block_all(void)
{
	sigset_t all, none, found;
	sigfillset(&all);
	sigemptyset(&none);
	sigaction(SIGURG, &(struct sigaction){ .sa_handler = count }, NULL);
	sigprocmask(SIG_SETMASK, &all, NULL);
	for (int i = 0; i < 6; i++) {
		compute(10);
		CHECK(sigpending(&found) == 0 && sigisemptyset(&found));
		CHECK(ppoll(NULL, 0, &(struct timespec){ .tv_nsec = 1000000 }, &none) == 0);
	}
	raise(SIGURG);
	CHECK(!caught && sigwaitinfo(&all, NULL) == SIGURG);
}

static void compute_in_handler(int signal)
{
	(void)signal;
	compute(20);
}

static void use_signal_stack(size_t size)
{
	char *guard =
		mmap(NULL, PAGE + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	stack_t before;
	CHECK(mprotect(guard, PAGE, PROT_NONE) == 0);
	CHECK(sigaltstack(&(stack_t){ guard + PAGE, 0, size }, &before) == 0);
	CHECK(before.ss_flags == SS_DISABLE && !before.ss_sp);
}

static void own_signal_stack(void)
{
	struct sigaction action = { .sa_handler = compute_in_handler, .sa_flags = SA_ONSTACK };
	use_signal_stack(5120);
	sigaction(SIGUSR1, &action, NULL);
	CHECK(sigaction(SIGUSR1, NULL, &action) == 0 && !action.sa_mask.__val[0]);
	raise(SIGUSR1);
	compute(60);
}

static void use_much_stack(int signal)
{
	volatile char room[192 << 10];
	for (size_t i = sizeof(room); i > 0; i -= PAGE)
		room[i - 1] = (char)signal;
}

static void *raise_signal(void *signal)
{
	raise((int)(long)signal);
	return NULL;
}

/* With no signal stack, the flag means nothing. */
static void deep_handler(void)
{
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = use_much_stack, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	pthread_join(start_thread(raise_signal, SIGUSR1), NULL);
	compute(60);
}

static void tiny_signal_stack(void)
{
	use_signal_stack(2048);
	compute(30);
}

static void *compute_in_thread(void *ms)
{
	compute((long)ms);
	return NULL;
}

static int compute_in_c11_thread(void *unused)
{
	CHECK(prctl(PR_SET_NAME, "c11") == 0 && !unused);
	compute(30);
	return 7;
}

/* With threads, setgid() uses the very signal that the timer does. */
static void threads(void)
{
	thrd_t c11;
	int result;
	CHECK(thrd_create(&c11, compute_in_c11_thread, NULL) == thrd_success);
	pthread_t thread = start_thread(compute_in_thread, 60);
	pthread_setname_np(thread, "named");
	CHECK(setgid(getgid()) == 0);
	pthread_join(thread, NULL);
	CHECK(thrd_join(c11, &result) == thrd_success && result == 7);
}

static jmp_buf way_out;
static pthread_mutex_t until_jumped = PTHREAD_MUTEX_INITIALIZER;

/* By the time of the jump, a sample is waiting. */
static void jump_out(int signal)
{
	compute_in_handler(signal);
	longjmp(way_out, 1);
}

static void *change_group(void *unused)
{
	pthread_mutex_lock(&until_jumped);
	CHECK(setgid(getgid()) == 0);
	return unused;
}

/* The jump restores no mask, and setgid() waits for every thread to take the timer's signal. */
static void jump(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = jump_out, .sa_flags = SA_ONSTACK },
		  NULL);
	// Starting the first thread unblocks that signal, so it must come first.
	pthread_mutex_lock(&until_jumped);
	pthread_t thread = start_thread(change_group, 0);
	if (!setjmp(way_out))
		raise(SIGUSR1);
	alarm(20);
	pthread_mutex_unlock(&until_jumped);
	pthread_join(thread, NULL);
	compute(60);
}

static void jump_from_large_stack(void)
{
	use_signal_stack(64 << 10);
	jump();
}

static void jump_from_small_stack(void)
{
	use_signal_stack(5120);
	jump();
}

#define IF_CALL(name, action) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)
#define CONFINE(otherwise, ...)                                                                    \
	do {                                                                                       \
		struct sock_filter steps[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), __VA_ARGS__, \
					       BPF_STMT(BPF_RET | BPF_K, otherwise) };             \
		struct sock_fprog filter = { sizeof(steps) / sizeof(*steps), steps };              \
		CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);                                \
		CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);             \
	} while (0)

static void sandbox(void)
{
	CONFINE(SECCOMP_RET_KILL_PROCESS, IF_CALL(exit_group, SECCOMP_RET_ALLOW),
		IF_CALL(rt_sigreturn, SECCOMP_RET_ALLOW));
	compute(60);
}

static void sandbox_without_sigreturn(void)
{
	CONFINE(SECCOMP_RET_KILL_PROCESS, IF_CALL(exit_group, SECCOMP_RET_ALLOW));
	compute(30);
}

static void sandbox_without_timers(void)
{
	CONFINE(SECCOMP_RET_ALLOW, IF_CALL(timer_create, SECCOMP_RET_KILL_PROCESS),
		IF_CALL(timer_delete, SECCOMP_RET_KILL_PROCESS));
	pthread_join(start_thread(compute_in_thread, 1), NULL);
	int status;
	if (fork() == 0)
		_exit(0);
	CHECK(wait(&status) > 0 && status == 0);
}

static void without_tsc(void)
{
	CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
	compute(60);
}

/* As Chromium does before an exec. */
static void reset_every_signal(void)
{
	for (int each = 1; each <= SIGRTMAX; each++)
		syscall(SYS_rt_sigaction, each, (long[4]){ 0 }, NULL, 8);
	compute(30);
}

static void block_behind_libc(void)
{
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(long){ -1 }, NULL, 8);
	compute(250);
	usleep(300000);
}

static void fail_to_exec(void)
{
	CHECK(execl("/", "/", NULL) < 0 && errno == EACCES);
	compute(60);
}

int main(int argc, char **argv)
{
#define MODE(function)              \
	{                           \
#function, function \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { MODE(handle_all),
		      MODE(block_all),
		      MODE(own_signal_stack),
		      MODE(deep_handler),
		      MODE(tiny_signal_stack),
		      MODE(threads),
		      MODE(jump),
		      MODE(jump_from_large_stack),
		      MODE(jump_from_small_stack),
		      MODE(sandbox),
		      MODE(sandbox_without_sigreturn),
		      MODE(sandbox_without_timers),
		      MODE(without_tsc),
		      MODE(reset_every_signal),
		      MODE(block_behind_libc),
		      MODE(fail_to_exec) };
	calibrate();
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
		if (argc == 2 && strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run();
			_exit(0);
		}
	}
	return 1;
}
