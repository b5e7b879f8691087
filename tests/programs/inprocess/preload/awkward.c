/*
 * awkward CASE: does something that a tracer could spoil, and prints what it sees. Each case calls
 * work(), which gives every instrument something to record.
 */
#include "helpers.h"
#include "provider.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#define PROBED __attribute__((noinline))
#define SAY(...) dprintf(STDOUT_FILENO, __VA_ARGS__)

/* Long enough for several samples. */
static void spin(void)
{
	for (volatile long i = 0; i < 8000000; i++)
		continue;
}

PROBED void work(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&lock);
	void *volatile block = malloc(40);
	tracepoint(test, number, 0, 0);
	spin();
	free(block);
	pthread_mutex_unlock(&lock);
}

static void say_how_child_ended(pid_t child)
{
	int status;
	CHECK(waitpid(child, &status, 0) == child);
	SAY("child status %#x\n", status & ~WCOREFLAG);
}

static jmp_buf landing;

PROBED void descend(int depth) // NOLINT(misc-no-recursion)
{
	if (depth < 0)
		return;
	if (!depth) {
		work();
		longjmp(landing, 1);
	}
	descend(depth - 1);
	SAY("returned\n");
}

static void jumps(void)
{
	for (volatile int round = 0; round < 3; round++)
		if (!setjmp(landing))
			descend(round * 5);
		else
			SAY("landed %d\n", round);
}

static ucontext_t scheduler, coroutines[2];

PROBED void yield(int which)
{
	work();
	swapcontext(&coroutines[which], &scheduler);
}

static void coroutine(int which)
{
	for (int round = 0; round < 2; round++)
		yield(which);
}

static void run_coroutines(size_t stack_size)
{
	for (volatile int which = 0; which < 2; which++) {
		char *guard = mmap(NULL, 4096 + stack_size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		CHECK(guard != MAP_FAILED && mprotect(guard, 4096, PROT_NONE) == 0);
		getcontext(&coroutines[which]);
		coroutines[which].uc_stack = (stack_t){ guard + 4096, 0, stack_size };
		coroutines[which].uc_link = &scheduler;
		makecontext(&coroutines[which], (void (*)(void))coroutine, 1, which);
	}
	for (int turn = 0; turn < 6; turn++) {
		swapcontext(&scheduler, &coroutines[turn % 2]);
		SAY("turn %d\n", turn);
	}
}

static void switches_stacks(void)
{
	run_coroutines(64 << 10);
}

static void small_stacks(void)
{
	run_coroutines(3 << 10);
}

static void on_own_stack(void)
{
	volatile int size = 24;
	_Alignas(64) volatile char aligned[64];
	volatile char *varying = __builtin_alloca(size);
	aligned[0] = varying[0] = 1;
	work();
	_exit(aligned[0] + varying[0]);
}

/* Some libraries of coroutines put a marker where the outermost return address would be. */
static void marked_stack(void)
{
	static _Alignas(16) uintptr_t stack[1 << 14];
	uintptr_t *top = &stack[(1 << 14) - 1];
	*top = 0x5a5a5a5a5a5a5a5a;
	__asm__ volatile("mov %0, %%rsp; jmp *%1" : : "r"(top), "r"(on_own_stack) : "memory");
}

static void *work_in_thread(void *unused)
{
	work();
	return unused;
}

static void least_thread_stack(void)
{
	pthread_t thread;
	pthread_attr_t least;
	pthread_attr_init(&least);
	pthread_attr_setstacksize(&least, 16 << 10);
	int failure = pthread_create(&thread, &least, work_in_thread, NULL);
	SAY("%s\n", strerror(failure ?: pthread_join(thread, NULL)));
}

#define ALLOW(name)                                            \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* It allows what the manual asks of a sandbox, and what the program itself needs. */
static void sandboxed(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		ALLOW(exit_group),
		ALLOW(write),
		ALLOW(madvise),
		ALLOW(futex),
		ALLOW(getpid),
		ALLOW(gettid),
		ALLOW(prctl),
		ALLOW(rt_sigprocmask),
		ALLOW(rt_sigreturn),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	void *volatile sets_malloc_up = malloc(1);
	free(sets_malloc_up);
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		    &(struct sock_fprog){ sizeof(rules) / sizeof(*rules), rules }) == 0);
	for (int i = 0; i < 4; i++)
		work();
	CHECK(write(STDOUT_FILENO, "inside\n", 7) == 7);
}

static pthread_mutex_t mutex;

static void *die_holding(void *unused)
{
	pthread_mutex_lock(&mutex);
	return unused;
}

static void robust_mutex(void)
{
	pthread_mutexattr_t kind;
	pthread_mutexattr_init(&kind);
	pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
	for (int is_mended = 0; is_mended < 2; is_mended++) {
		pthread_mutex_init(&mutex, &kind);
		pthread_join(start_thread(die_holding, 0), NULL);
		SAY("%s\n", strerror(pthread_mutex_lock(&mutex)));
		if (is_mended)
			pthread_mutex_consistent(&mutex);
		for (int i = 0; i < 2; i++) {
			pthread_mutex_unlock(&mutex);
			SAY("%s\n", strerror(pthread_mutex_lock(&mutex)));
		}
		pthread_mutex_unlock(&mutex);
	}
	work();
}

static void checked_mutexes(void)
{
	static const int protocols[] = { PTHREAD_PRIO_NONE, PTHREAD_PRIO_INHERIT };
	for (int i = 0; i < 2; i++) {
		pthread_mutexattr_t kind;
		pthread_mutexattr_init(&kind);
		pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
		pthread_mutexattr_setprotocol(&kind, protocols[i]);
		pthread_mutex_init(&mutex, &kind);
		SAY("%d", pthread_mutex_unlock(&mutex));
		SAY(" %d", pthread_mutex_lock(&mutex));
		SAY(" %d", pthread_mutex_lock(&mutex));
		SAY(" %d", pthread_mutex_timedlock(&mutex, &(struct timespec){ 0, -1 }));
		SAY(" %d\n", pthread_mutex_unlock(&mutex));
	}
	work();
}

static void say_cleaned_up(void *unused)
{
	(void)unused;
	SAY("cleaned up: %d\n", pthread_mutex_unlock(&mutex));
}

static void *wait_for_ever(void *unused)
{
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	pthread_mutex_lock(&mutex);
	pthread_cleanup_push(say_cleaned_up, NULL);
	work();
	while (pthread_cond_wait(&never, &mutex) == 0)
		continue;
	pthread_cleanup_pop(0);
	return unused;
}

static void cancels(void)
{
	void *result;
	pthread_t thread = start_thread(wait_for_ever, 0);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	SAY("cancelled: %d\n", result == PTHREAD_CANCELED);
}

static void locks_memory(void)
{
	SAY("mlockall: %d\n", mlockall(MCL_CURRENT | MCL_FUTURE));
	work();
	SAY("mmap: %d\n", mmap(NULL, 1536 << 10, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static void makes_children(void)
{
	pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
	if (!child) {
		execl("/bin/sh", "sh", "-c", "echo exec; exit 3", NULL);
		_exit(1);
	}
	say_how_child_ended(child);
	work();
	child = fork();
	if (!child) {
		work();
		raise(SIGTERM);
	}
	say_how_child_ended(child);
	CHECK(!posix_spawn(&child, "/bin/echo", NULL, NULL, (char *[]){ "echo", "spawned", NULL },
			   (char *[]){ NULL }));
	say_how_child_ended(child);
	SAY("other children: %d\n", wait(NULL));
}

static void say_entries(const char *path)
{
	struct dirent **entries;
	SAY("%s: %d\n", path, scandir(path, &entries, NULL, NULL));
}

static void closes_descriptors(void)
{
	say_entries("/proc/self/fd");
	closefrom(STDERR_FILENO + 1);
	int ends[2];
	CHECK(pipe2(ends, O_NONBLOCK) == 0);
	work();
	SAY("%d %d: %zd\n", ends[0], ends[1], read(ends[0], &(char){ 0 }, 1));
	say_entries("/proc/self/fd");
}

static volatile sig_atomic_t counts[NSIG];

static void count_signal(int signal)
{
	counts[signal]++;
}

static void handles_signals(void)
{
	static char stack[64 << 10];
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	for (int signal = 1; signal < NSIG; signal++)
		sigaction(signal,
			  &(struct sigaction){ .sa_handler = count_signal, .sa_flags = SA_ONSTACK },
			  NULL);
	for (int signal = 1; signal < NSIG; signal++)
		if (signal != SIGKILL && signal != SIGSTOP && (signal < 32 || signal >= SIGRTMIN))
			raise(signal);
	work();
	for (int signal = 1; signal < NSIG; signal++)
		SAY("%d", counts[signal]);
}

static void waits_for_signals(void)
{
	sigset_t all, now;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	work();
	sigprocmask(SIG_BLOCK, NULL, &now);
	for (int signal = 1; signal < NSIG; signal++)
		SAY("%d", sigismember(&now, signal));
	SAY(" pending: %d\n", sigtimedwait(&all, NULL, &(struct timespec){ 0 }));
}

static void profiles_itself(void)
{
	signal(SIGPROF, count_signal);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = 1000 }, NULL);
	while (!counts[SIGPROF])
		work();
	work();
	SAY("%d, and slept: %d\n", counts[SIGPROF], usleep(20000));
}

static sigjmp_buf recovery;

static void recover(int signal)
{
	siglongjmp(recovery, signal);
}

static void faults(void)
{
	volatile char *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = recover, .sa_flags = SA_RESETHAND },
		  NULL);
	work();
	if (sigsetjmp(recovery, 1))
		SAY("recovered\n");
	*page = 1;
}

static void aborts(void)
{
	work();
	abort();
}

static void looks_at_itself(void)
{
	errno = EDOM;
	work();
	SAY("errno %d, umask %o, group leader or its child: %d\n", errno, umask(0),
	    getpgrp() == getpid() || getpgrp() == getpgid(getppid()));
	for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
		struct rlimit limit;
		getrlimit(resource, &limit);
		SAY("limit %d: %lu of %lu\n", resource, limit.rlim_cur, limit.rlim_max);
	}
	sigset_t blocked;
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int signal = 1; signal < NSIG; signal++) {
		struct sigaction action = { 0 };
		sigaction(signal, NULL, &action);
		if (action.sa_handler != SIG_DFL || sigismember(&blocked, signal))
			SAY("signal %d: ignored %d, blocked %d\n", signal,
			    action.sa_handler == SIG_IGN, sigismember(&blocked, signal));
	}
	SAY("nice %d, no_new_privs %d\n", getpriority(PRIO_PROCESS, 0),
	    prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0));
	say_entries("/proc/self/task");
}

static void runs_out(void)
{
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 4, 4 }) == 0);
	SAY("open: %d\n", open("/dev/null", O_RDONLY));
	work();
	void *volatile block = malloc(PTRDIFF_MAX);
	SAY("malloc: %p, %m\n", block);
	free(block);
}

static void uses_memory(void)
{
	work();
	void *volatile block = malloc(256 << 20);
	SAY("malloc: %d\n", block != NULL);
	free(block);
}

#define CASE(function)              \
	{                           \
#function, function \
	}

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	CASE(jumps),
	CASE(switches_stacks),
	CASE(small_stacks),
	CASE(marked_stack),
	CASE(least_thread_stack),
	CASE(sandboxed),
	CASE(robust_mutex),
	CASE(checked_mutexes),
	CASE(cancels),
	CASE(locks_memory),
	CASE(makes_children),
	CASE(closes_descriptors),
	CASE(handles_signals),
	CASE(waits_for_signals),
	CASE(profiles_itself),
	CASE(faults),
	CASE(aborts),
	CASE(looks_at_itself),
	CASE(runs_out),
	CASE(uses_memory),
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	}
	return 99;
}
