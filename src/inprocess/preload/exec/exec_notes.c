#include "inprocess/preload/exec/exec_notes.h"

#include "inprocess/preload/exec/sandbox.h"
#include "inprocess/preload/loaded.h"
#include "inprocess/ring/map_budget.h"
#include "inprocess/ring/slots/slots.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FEWEST_NOTES 128

static struct exec_log *exec_log;
static int mapped_note_count;
static char exec_log_path[256]; /* a copy, since programs write over their environment */

/* These are read early, since a sandbox may later forbid asking. */
static struct {
	pid_t pid;
	uint32_t pid_namespace;
	uint32_t noted_gaps;
} process;

static uint64_t inode_of(const char *path)
{
	struct stat status;
	return OWN_CALL(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 ? status.st_ino : 0;
}

uint32_t own_pid_namespace_now(void)
{
	return inode_of("/proc/self/ns/pid");
}

static void begin_process(void)
{
	int saved_errno = errno;
	process.pid = sandbox_allows(SYS_getpid) ? getpid() : 0;
	process.pid_namespace = own_pid_namespace_now();
	process.noted_gaps = 0;
	errno = saved_errno;
}

uint64_t note_order(void)
{
	return exec_log ? __atomic_add_fetch(&exec_log->next_order, 1, __ATOMIC_RELAXED) : 0;
}

/* The child of vfork or of a bare clone has ids that we have not seen. */
static void identify(struct exec_note *note)
{
	note->pid = sandbox_allows(SYS_getpid) ? getpid() : process.pid;
	note->pid_namespace =
		note->pid == process.pid ? process.pid_namespace : own_pid_namespace_now();
}

static void leave_note(uint64_t order, enum exec_note_kind kind, enum gap gap, pid_t child,
		       const char *path)
{
	if (!exec_log)
		return;
	int slot = slot_take(exec_log->states, mapped_note_count, SLOT_FREE);
	if (slot < 0) {
		__atomic_fetch_add(&exec_log->lost, 1, __ATOMIC_RELAXED);
		return;
	}
	int saved_errno = errno;
	struct exec_note *note = &exec_log->notes[slot];
	note->order = order;
	note->kind = kind;
	note->gap = gap;
	note->inode = kind == NOTE_HELPER_STARTED ? inode_of("/proc/self/exe") : 0;
	identify(note);
	note->pid = child ?: note->pid;
	absolute_path(path, note->path, sizeof(note->path));
	slot_leave(&exec_log->states[slot], SLOT_READY);
	errno = saved_errno;
}

void notes_open(void)
{
	if (exec_log)
		return;
	int saved_errno = errno;
	mapped_note_count = address_space_is_tight() ? FEWEST_NOTES : EXEC_NOTE_COUNT;
	size_t size =
		offsetof(struct exec_log, notes) + mapped_note_count * sizeof(struct exec_note);
	exec_log = slots_join(EXEC_LOG_VARIABLE HELPER_NAME, size);
	if (exec_log) {
		const char *path = getenv(EXEC_LOG_VARIABLE HELPER_NAME) ?: "";
		memcpy(exec_log_path, path, strnlen(path, sizeof(exec_log_path) - 1));
		sandbox_join(&exec_log->sandboxes);
		(void)OWN_CALL(SYS_madvise, exec_log, size, MADV_DONTDUMP);
	}
	errno = saved_errno;
}

void note_start(void)
{
	notes_open();
	begin_process();
	pthread_atfork(NULL, NULL, begin_process);
	leave_note(note_order(), NOTE_HELPER_STARTED, GAP_NONE, 0, program_path());
}

void note_gap(enum gap gap)
{
	if (!(__atomic_fetch_or(&process.noted_gaps, 1U << gap, __ATOMIC_RELAXED) & 1U << gap))
		leave_note(note_order(), NOTE_GAP, gap, 0, program_path());
}

/* After unshare, a child knows itself by another id than we do. The recorder finds it in /proc. */
static bool children_share_our_ids(void)
{
	int saved_errno = errno;
	bool do_share = inode_of("/proc/thread-self/ns/pid_for_children") == process.pid_namespace;
	errno = saved_errno;
	return do_share;
}

enum gap next_program_gap(char *const *environment)
{
	int saved_errno = errno;
	bool are_files_hidden =
		exec_log && sandbox_allows(SYS_newfstatat) && !inode_of(exec_log_path);
	errno = saved_errno;
	return environment_gap(environment, HELPER_NAME)
		       ?: (are_files_hidden ? GAP_NO_FILES : GAP_NONE);
}

void note_exec(uint64_t order, pid_t child, const char *path, char *const *environment)
{
	if (!exec_log)
		return;
	enum gap gap = next_program_gap(environment);
	if (!child || children_share_our_ids())
		leave_note(order, NOTE_EXEC, gap, child, path ?: "");
	else if (gap)
		note_gap(GAP_CHILD);
}

void note_exec_failed(void)
{
	leave_note(note_order(), NOTE_EXEC_FAILED, GAP_NONE, 0, "");
}
