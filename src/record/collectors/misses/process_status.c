#include "record/collectors/misses/process_status.h"

#include "base/os/paths.h"
#include "record/kernel/proc.h"

#include <limits.h>
#include <string.h>

static uint64_t program_inode(pid_t pid)
{
	return path_status("/proc/%d/exe", pid).st_ino;
}

/* The inode is read before and after the flags, so that no exec can have come between them. */
bool process_status_read(pid_t pid, struct process_status *status)
{
	uint64_t inode = program_inode(pid);
	struct proc_stat stat;
	if (!proc_read_stat(pid, &stat))
		return false;
	*status = (struct process_status){
		.pid = pid,
		.start_time = stat.start_ticks + 1,
		.inode = inode,
		.cpu_ns =
			(stat.user_ticks + stat.system_ticks) * (NS_PER_SEC / sysconf(_SC_CLK_TCK)),
		.is_fork = stat.flags & PF_FORKNOEXEC,
		.runs_recorder = inode == program_inode(getpid()),
	};
	return !(stat.flags & PF_EXITING) && inode == program_inode(pid);
}

char *process_status_program(const struct process_status *status)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", status->pid);
	char path[PATH_MAX] = "";
	struct own_identity own = { 0 };
	if (readlink(link, path, sizeof(path) - 1) < 0)
		proc_identify(status->pid, &own);
	return xstrdup(*path ? path : own.name);
}

/*
 * In the middle of an exec, the environment reads as empty. So does the command line, which tells
 * us not to believe it.
 */
enum gap process_status_gap(const struct process_status *status, const char *helper)
{
	AUTO_TEXT struct text line = { 0 };
	AUTO_TEXT struct text list = { 0 };
	if (!status->inode || !proc_read(status->pid, "cmdline", &line))
		return GAP_NONE;
	proc_read(status->pid, "environ", &list);
	AUTO_VECTOR VECTOR(char *) environment = { 0 };
	for (size_t at = 0; at < list.length; at += strlen(list.bytes + at) + 1)
		vector_push(&environment, list.bytes + at);
	vector_push(&environment, NULL);
	bool is_same_program = program_inode(status->pid) == status->inode;
	return is_same_program ? environment_gap(environment.items, helper) : GAP_NONE;
}

enum mapped process_status_has_mapped(const struct process_status *status, const char *part_of_path)
{
	AUTO_TEXT struct text maps = { 0 };
	struct process_status after;
	if (!proc_read(status->pid, "maps", &maps))
		return MAYBE_MAPPED;
	if (strstr(maps.bytes, part_of_path))
		return MAPPED;
	// An exec or an exit cuts the list short.
	return process_status_read(status->pid, &after) && after.is_fork == status->is_fork &&
			       after.inode == status->inode
		       ? NOT_MAPPED
		       : MAYBE_MAPPED;
}
