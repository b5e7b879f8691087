/*
 * The target process of a script. A command that we start is held by ptrace, since the script needs
 * its id, and perhaps its libraries, to compile.
 */
#include "arch/registers.h"
#include "base/text.h"
#include "cli/record/script.h"
#include "record/kernel/proc.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

struct error *target_grab(struct script_target *target, pid_t pid)
{
	target->pidfd = pidfd_open(pid, 0);
	if (target->pidfd < 0)
		return error_os(errno, "finding process %d", pid);
	target->pid = pid;
	return NULL;
}

/* Run it until its next SIGTRAP. False if it ends first. */
static bool await_trap(struct script_target *target)
{
	int status = 0;
	while (waitpid(target->pid, &status, 0) > 0 && WIFSTOPPED(status)) {
		if (WSTOPSIG(status) == SIGTRAP)
			return true;
		ptrace(PTRACE_CONT, target->pid, NULL, (long)WSTOPSIG(status));
	}
	target->has_ended = true;
	return false;
}

struct error *target_start(struct script_target *target, const char *const *command)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_os(errno, "starting %s", *command);
	AUTO_CLOSE int failure = ends[0];
	// Not child_start(): the child must ask to be traced before it calls exec.
	pid_t child = fork();
	if (child == 0) {
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
			execvp(*command, (char *const *)command);
		_exit(write(ends[1], &errno, sizeof(errno)) < 0);
	}
	int os_errno = errno;
	close(ends[1]);
	if (child < 0)
		return error_os(os_errno, "starting %s", *command);
	*target = (struct script_target){
		.pid = child, .pidfd = -1, .is_child = true, .is_held = true
	};
	if (!await_trap(target))
		return error_os(read(failure, &os_errno, sizeof(os_errno)) > 0 ? os_errno : EINTR,
				"running %s", *command);
	ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL);
	return target_grab(target, child);
}

static uint64_t entry_point(pid_t pid)
{
	AUTO_TEXT struct text vector = { 0 };
	proc_read(pid, "auxv", &vector);
	const Elf64_auxv_t *items = (const Elf64_auxv_t *)vector.bytes;
	for (size_t i = 0; i < vector.length / sizeof(*items); i++)
		if (items[i].a_type == AT_ENTRY)
			return items[i].a_un.a_val;
	return 0;
}

struct error *target_load_libraries(struct script_target *target)
{
	if (!ARCH_HAS_PROBES)
		return error_new(ERROR_FAILED, "D scripts run only on " ARCH_NAMES_WITH_PROBES);
	pid_t pid = target->pid;
	uint64_t entry = entry_point(pid);
	errno = 0;
	long code = ptrace(PTRACE_PEEKTEXT, pid, entry, NULL);
	if (errno || ptrace(PTRACE_POKETEXT, pid, entry,
			    (code & ~ARCH_BREAKPOINT_MASK) | ARCH_BREAKPOINT) < 0)
		return error_os(errno, "finding the command's entry point");
	ptrace(PTRACE_CONT, pid, NULL, NULL);
	if (!await_trap(target))
		return error_new(ERROR_FAILED,
				 "the command ended while its libraries were being loaded");
	ptrace(PTRACE_POKETEXT, pid, entry, code);
	struct registers registers;
	struct iovec set = { &registers, sizeof(registers) };
	ptrace(PTRACE_GETREGSET, pid, (long)NT_PRSTATUS, &set);
	registers.ip = entry;
	ptrace(PTRACE_SETREGSET, pid, (long)NT_PRSTATUS, &set);
	return NULL;
}

void target_release(struct script_target *target)
{
	if (target->is_held)
		ptrace(PTRACE_DETACH, target->pid, NULL, NULL);
	target->is_held = false;
}

bool target_has_ended(struct script_target *target, bool is_quiet)
{
	if (!target->pid || poll(&(struct pollfd){ target->pidfd, POLLIN, 0 }, 1, 0) <= 0)
		return false;
	target->has_ended = true;
	int status = 0;
	if (target->is_child)
		waitpid(target->pid, &status, 0);
	if (is_quiet)
		return true;
	fprintf(stderr, "%s: pid %d ", program_invocation_short_name, target->pid);
	if (WIFSIGNALED(status))
		fprintf(stderr, "terminated by SIG%s\n", sigabbrev_np(WTERMSIG(status)) ?: "RT");
	else if (status)
		fprintf(stderr, "exited with status %d\n", WEXITSTATUS(status));
	else
		fputs("has exited\n", stderr);
	return true;
}

void script_target_fini(struct script_target *target)
{
	if (target->is_child && !target->has_ended) {
		kill(target->pid, SIGKILL);
		waitpid(target->pid, NULL, 0);
	}
	auto_close(&target->pidfd);
}
