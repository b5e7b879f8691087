#include "symbols/mapping.h"

#include "base/os/clock.h"
#include "symbols/elf_file.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

static bool is_vdso(const struct mapping *mapping)
{
	return strcmp(mapping->path, "[vdso]") == 0 ||
	       strcmp(mapping->path, "linux-vdso.so.1") == 0;
}

bool mapping_has_file(const struct mapping *mapping)
{
	// Perf's name for anonymous memory is "//anon".
	return (mapping->path[0] == '/' && mapping->path[1] != '/') || is_vdso(mapping);
}

/* Every 64-bit process has the same one. */
static int open_own_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return -1;
	AUTO_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return write(fd, header, size) == (ssize_t)size ? TAKE_FD(fd) : -1;
}

static int64_t nanoseconds(struct timespec time)
{
	return time.tv_sec * (int64_t)NS_PER_SEC + time.tv_nsec;
}

/* A rebuilt file often gets the inode of the one that it replaces. */
static bool has_changed_since(const struct stat *status, uint64_t since_ns)
{
	int64_t age_ns = clock_ns(CLOCK_REALTIME) - nanoseconds(status->st_ctim);
	return since_ns && age_ns >= 0 && age_ns < (int64_t)monotonic_ns() - (int64_t)since_ns;
}

/* Devices are not compared: overlayfs and btrfs give one file two. */
static bool has_inode(const struct mapping *mapping, const struct stat *status)
{
	return !mapping->inode || status->st_ino == mapping->inode;
}

static int open_if_same(const char *path, const struct mapping *mapping, struct stat *status)
{
	AUTO_CLOSE int fd = elf_file_open_path(path, status);
	return fd >= 0 && has_inode(mapping, status) ? TAKE_FD(fd) : -1;
}

static int open_under_root(const struct mapping *mapping, pid_t pid)
{
	AUTO_FREE char *path =
		pid ? xasprintf("/proc/%d/root%s", pid, mapping->path) : xstrdup(mapping->path);
	struct stat status;
	AUTO_CLOSE int fd = open_if_same(path, mapping, &status);
	bool is_same = fd >= 0 &&
		       (mapping->build_id_size || !has_changed_since(&status, mapping->since_ns));
	return is_same ? TAKE_FD(fd) : -1;
}

/* A file that was moved, deleted or replaced is still there while it is mapped. */
static int open_through_process(const struct mapping *mapping)
{
	AUTO_FREE char *program = xasprintf("/proc/%d/exe", mapping->pid);
	AUTO_FREE char *mapped = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
					   mapping->start, mapping->start + mapping->size);
	struct stat status;
	if (!mapping->inode)
		return -1;

	// Nothing can write to a running program, so its times do not matter. They mislead after a
	// chmod, or where a file server's clock is ahead of ours.
	AUTO_CLOSE int running = open_if_same(program, mapping, &status);
	if (running >= 0 && (!status.st_nlink || lstat(mapped, &status) == 0))
		return TAKE_FD(running);
	AUTO_CLOSE int library = open_if_same(mapped, mapping, &status);
	return library >= 0 && !status.st_nlink ? TAKE_FD(library) : -1;
}

int mapping_open(const struct mapping *mapping)
{
	if (is_vdso(mapping))
		return open_own_vdso();
	int fd = open_under_root(mapping, mapping->pid);
	if (fd < 0 && mapping->parent_pid)
		fd = open_under_root(mapping, mapping->parent_pid);
	if (fd < 0 && mapping->pid)
		fd = open_under_root(mapping, 0);
	return fd < 0 ? open_through_process(mapping) : fd;
}

bool mapping_parse(char *line, struct mapping *mapping)
{
	enum {
		RANGE,
		MODE,
		OFFSET,
		DEVICE,
		INODE,
		COLUMN_COUNT
	};
	char *columns[COLUMN_COUNT], *end;
	line[strcspn(line, "\n")] = '\0';
	for (int i = 0; i < COLUMN_COUNT; i++)
		columns[i] = strsep(&line, " ");
	if (!columns[INODE] || !strchr(columns[MODE], 'x'))
		return false;
	*mapping = (struct mapping){ .start = strtoull(columns[RANGE], &end, 16),
				     .file_offset = strtoull(columns[OFFSET], NULL, 16),
				     .inode = strtoull(columns[INODE], NULL, 10),
				     .path = line ? line + strspn(line, " ") : "" };
	mapping->size = *end ? strtoull(end + 1, NULL, 16) - mapping->start : 0;
	return mapping->size;
}
