#include "inprocess/preload/loaded.h"

#include "inprocess/preload/exec/sandbox.h"
#include "inprocess/ring/objects.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef SYS_readlink
#define READLINK_CALL SYS_readlink
#else
#define READLINK_CALL SYS_readlinkat
#endif

static char program[PATH_MAX];
static bool has_valgrind;

void loaded_init(void)
{
	if (*program)
		return;
	int saved_errno = errno;
	has_valgrind = strstr(getenv("LD_PRELOAD") ?: "", "/vgpreload_core-");
	const char *started = (const char *)getauxval(AT_EXECFN);
	if (!sandbox_allows(READLINK_CALL))
		absolute_path(started ?: "?", program, sizeof(program));
	// Of a program that was started as "ld.so PROGRAM", /proc names the loader.
	else if ((!getauxval(AT_BASE) ||
		  readlink("/proc/self/exe", program, sizeof(program) - 1) < 0) &&
		 !realpath(started, program))
		strcpy(program, "?");
	errno = saved_errno;
}

bool is_under_valgrind(void)
{
	return has_valgrind;
}

const char *program_path(void)
{
	return program;
}

const char *loaded_path(const struct dl_find_object *found)
{
	return *found->dlfo_link_map->l_name ? found->dlfo_link_map->l_name : program;
}

/* For a program or loader with gaps between its segments, what was found is only one of those. */
const char *loaded_start(const struct dl_find_object *found)
{
	const struct link_map *map = found->dlfo_link_map;
	const ElfW(Phdr) *segments = (const ElfW(Phdr) *)getauxval(AT_PHDR);
	for (size_t i = 0; !*map->l_name && i < getauxval(AT_PHNUM); i++)
		if (segments[i].p_type == PT_LOAD)
			return (const char *)((map->l_addr + segments[i].p_vaddr) & -SMALLEST_PAGE);
	return memcmp(found->dlfo_map_start, ELFMAG, SELFMAG) == 0 || !map->l_addr
		       ? found->dlfo_map_start
		       : (const char *)map->l_addr;
}

void loaded_describe(const char *start, struct handover_object *description)
{
	struct loaded_object object = { 0 };
	object_read(start, SMALLEST_PAGE, 0, &object);
	description->size = object.size;
	if (object.build_id && object.build_id_size <= sizeof(description->build_id)) {
		description->build_id_size = object.build_id_size;
		memcpy(description->build_id, object.build_id, object.build_id_size);
	}
}

void absolute_path(const char *path, char *room, size_t size)
{
	long used = *path != '/' && strchr(path, '/') ? OWN_CALL(SYS_getcwd, room, size - 1) : 0;
	used = MAX(used, 0);
	if (used)
		room[used - 1] = '/';
	while (used && path[0] == '.' && path[1] == '/')
		path += 2;
	*(char *)mempcpy(room + used, path, strnlen(path, size - used - 1)) = '\0';
}

bool is_in_same_object(const void *one, const void *other)
{
	struct dl_find_object first, second;
	return _dl_find_object((void *)one, &first) == 0 &&
	       _dl_find_object((void *)other, &second) == 0 &&
	       first.dlfo_link_map == second.dlfo_link_map;
}

bool is_in_libc(const void *address)
{
	return is_in_same_object(address, gnu_get_libc_version());
}
