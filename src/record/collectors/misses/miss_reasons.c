#include "record/collectors/misses/miss_reasons.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "symbols/elf_file.h"
#include "symbols/mapping.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define INTERPRETER_DEPTH 4

const char *gap_reason(uint32_t gap)
{
	static const char *const reasons[GAP_COUNT] = {
		[GAP_NO_PRELOAD] = "it was started without LD_PRELOAD",
		[GAP_NO_VARIABLES] = "it was started without the TRACELIGHT_ variables",
		[GAP_NO_FILES] = "it was started where the recorder's files in /dev/shm are hidden",
		[GAP_SHELL] =
			"it ran a shell command without LD_PRELOAD, the TRACELIGHT_ variables or their files",
		[GAP_CHILD] =
			"it started a program without LD_PRELOAD, the TRACELIGHT_ variables or their files",
		[GAP_OWN_MALLOC] = "it has a malloc of its own",
		[GAP_OWN_NEW] = "its allocator serves `new` without malloc",
		[GAP_GO] = "its Go code has its own allocator and locks",
		[GAP_OWN_LOCKS] = "it waits on futexes of its own, which may be locks",
		[GAP_OPENMP_LOCKS] = "it has OpenMP's critical sections or locks",
		[GAP_SPIN_LOCKS] = "it has spin locks",
		[GAP_JAVA_LOCKS] = "it is a JVM, whose waits for Java's locks count as idle",
		[GAP_SHARED_SEMAPHORE] =
			"its waits for a semaphore between processes count as idle, though that may be a lock",
		[GAP_VALGRIND] = "it runs under Valgrind",
		[GAP_OWN_LIBC] = "what it loaded with dlmopen has its own C library",
		[GAP_NO_UNWINDER] =
			"its stacks have one frame, since the helper was built with an unknown libgcc",
		[GAP_NO_TIMER] = "the kernel gave a thread of it no timer",
		[GAP_SANDBOX] = "its seccomp filter forbids calls that the timer needs",
		[GAP_SIGNAL_TAKEN] = "it took over the timer's signal",
		[GAP_SMALL_SIGNAL_STACK] = "a thread's signal stack is too small for the timer",
	};
	return gap < GAP_COUNT ? reasons[gap] : NULL;
}

static int open_file(const char *path)
{
	AUTO_FREE char *absolute = realpath(path, NULL);
	// A deleted program has no real path, but /proc still opens it.
	return mapping_open(&(struct mapping){ .path = absolute ?: path });
}

static int open_program(const char *path)
{
	if (strchr(path, '/'))
		return open_file(path);
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "");
	int fd = -1;
	for (char *rest = folders, *folder; fd < 0 && (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *candidate = xasprintf("%s/%s", *folder ? folder : ".", path);
		fd = open_file(candidate);
	}
	return fd;
}

static int open_past_interpreters(const char *path)
{
	int fd = open_program(path);
	for (int depth = 0; fd >= 0 && depth < INTERPRETER_DEPTH; depth++) {
		char line[256] = "", interpreter[sizeof(line)];
		if (pread(fd, line, sizeof(line) - 1, 0) < 0 ||
		    sscanf(line, "#! %255s", interpreter) != 1)
			break;
		close(fd);
		fd = open_file(interpreter);
	}
	return fd;
}

static const char *obstacle_in_loader(Elf *elf, int fd)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_INTERP)
			continue;
		char loader[PATH_MAX] = "";
		bool is_musl = pread(fd, loader, sizeof(loader) - 1, (off_t)segment.p_offset) > 0 &&
			       strstr(loader, "ld-musl-");
		return is_musl ? "it is built for musl, and the helper for glibc" : NULL;
	}
	return "it is linked statically";
}

static const char *obstacle_in_file(int fd)
{
	AUTO(elf_end) Elf *elf = elf_file_read(fd);
	if (!elf)
		return NULL;
	return elf_file_is_native(elf) ? obstacle_in_loader(elf, fd)
				       : "it is built for another architecture";
}

struct diagnosis diagnose_program(const char *path, uint32_t gap)
{
	AUTO_CLOSE int fd = open_past_interpreters(path);
	struct stat status = { 0 };
	if (fd >= 0)
		fstat(fd, &status);
	const char *certain = (fd >= 0 ? obstacle_in_file(fd) : NULL) ?: gap_reason(gap);
	bool is_privileged = status.st_mode & (S_ISUID | S_ISGID) ||
			     fgetxattr(fd, "security.capability", NULL, 0) > 0;
	const char *likely =
		is_privileged ? "it is setuid, setgid or has capabilities, so it ignores LD_PRELOAD"
			      : "the helper did not start in it";
	return (struct diagnosis){ certain ?: likely, certain, status.st_ino };
}

static const char *allocator_reason(const char *function)
{
	static const struct {
		const char *function, *reason;
	} allocators[] = {
		{ "je_mallocx", "it has jemalloc linked in" },
		{ "_rjem_mallocx", "it has jemalloc linked in" },
		{ "tc_malloc", "it has tcmalloc linked in" },
		{ "mi_malloc", "it has mimalloc linked in" },
		{ "mi_malloc_aligned", "it has mimalloc linked in" },
	};
	for (size_t i = 0; function && i < ARRAY_SIZE(allocators); i++)
		if (strcmp(function, allocators[i].function) == 0)
			return allocators[i].reason;
	return NULL;
}

static const char *allocator_in_section(Elf *elf, Elf_Scn *section)
{
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header) ||
	    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
		return NULL;
	Elf_Data *symbols = elf_getdata(section, NULL);
	const char *reason = NULL;
	GElf_Sym symbol;
	for (int i = 0; !reason && gelf_getsym(symbols, i, &symbol); i++)
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
			reason = allocator_reason(elf_strptr(elf, header.sh_link, symbol.st_name));
	return reason;
}

const char *linked_allocator_reason(const char *path)
{
	AUTO_CLOSE int fd = open_file(path);
	AUTO(elf_end) Elf *elf = elf_file_read(fd);
	const char *reason = NULL;
	for (Elf_Scn *section = NULL; !reason && (section = elf_nextscn(elf, section));)
		reason = allocator_in_section(elf, section);
	return reason;
}
