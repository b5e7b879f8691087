#include "record/collectors/misses/process_status.h"

#include "record/kernel/proc.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

/* The kernel's flags of a task. */
#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40

static uint64_t program_inode(pid_t pid)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", pid);
	struct stat status;
	return stat(link, &status) == 0 ? status.st_ino : 0;
}

/* The program is read twice, so that the flags are known to be of that one. */
bool sight_process(pid_t pid, struct sighting *sighting)
{
	uint64_t inode = program_inode(pid);
	AUTO_TEXT struct text stat = { 0 };
	const char *fields = proc_read(pid, "stat", &stat) ? strrchr(stat.bytes, ')') : NULL;
	uint64_t flags, user, system, born;
	if (!fields || sscanf(fields,
			      ") %*s %*s %*s %*s %*s %*s %" SCNu64 " %*s %*s %*s %*s %" SCNu64
			      " %" SCNu64 " %*s %*s %*s %*s %*s %*s %" SCNu64,
			      &flags, &user, &system, &born) != 4)
		return false;
	*sighting = (struct sighting){
		.pid = pid,
		.born = born + 1,
		.inode = inode,
		.cpu_ns = (user + system) * (NS_PER_SEC / sysconf(_SC_CLK_TCK)),
		.is_fork = flags & PF_FORKNOEXEC,
		.is_of_recorder = inode == program_inode(getpid()),
	};
	return !(flags & PF_EXITING) && inode == program_inode(pid);
}

char *sighting_program(const struct sighting *sighting)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", sighting->pid);
	char path[PATH_MAX] = "";
	struct own_identity own = { 0 };
	if (readlink(link, path, sizeof(path) - 1) < 0)
		proc_identify(sighting->pid, &own);
	return xstrdup(*path ? path : own.name);
}

/* An environment also reads as empty in the middle of an exec, as does the command line. */
enum gap sighting_gap(const struct sighting *sighting, const char *helper)
{
	AUTO_TEXT struct text line = { 0 };
	AUTO_TEXT struct text list = { 0 };
	if (!sighting->inode || !proc_read(sighting->pid, "cmdline", &line))
		return GAP_NONE;
	proc_read(sighting->pid, "environ", &list);
	AUTO_VECTOR VECTOR(char *) environment = { 0 };
	for (size_t at = 0; at < list.length; at += strlen(list.bytes + at) + 1)
		vector_push(&environment, list.bytes + at);
	vector_push(&environment, NULL);
	bool is_same_program = program_inode(sighting->pid) == sighting->inode;
	return is_same_program ? environment_gap(environment.items, helper) : GAP_NONE;
}

enum mapped sighting_has_mapped(const struct sighting *sighting, const char *part_of_path)
{
	AUTO_TEXT struct text maps = { 0 };
	struct sighting after;
	if (!proc_read(sighting->pid, "maps", &maps))
		return MAYBE_MAPPED;
	if (strstr(maps.bytes, part_of_path))
		return MAPPED;
	// An exec or an exit cuts the list short.
	return sight_process(sighting->pid, &after) && after.is_fork == sighting->is_fork &&
			       after.inode == sighting->inode
		       ? NOT_MAPPED
		       : MAYBE_MAPPED;
}
