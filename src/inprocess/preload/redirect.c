#include "inprocess/preload/redirect.h"

#include "inprocess/preload/loaded.h"
#include "inprocess/preload/next.h"
#include "inprocess/ring/objects.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FILTER_SIZE 509 /* a prime, since functions are aligned */

struct symbol_table {
	ElfW(Sym) * first, *end;
	const char *names;
	int protection; /* of its pages */
};

/* No entry gives its size, but linkers put its strings after it. */
static bool find_symbols(const struct dl_find_object *libc, struct symbol_table *table)
{
	const struct link_map *map = libc->dlfo_link_map;
	uintptr_t first = object_table(map->l_addr, map->l_ld, DT_SYMTAB),
		  strings = object_table(map->l_addr, map->l_ld, DT_STRTAB);
	const ElfW(Ehdr) *header = libc->dlfo_map_start;
	const ElfW(Phdr) *segments = (const void *)((const char *)header + header->e_phoff);
	for (int i = 0; i < header->e_phnum; i++) {
		uintptr_t start = map->l_addr + segments[i].p_vaddr;
		uintptr_t end = start + segments[i].p_filesz;
		if (segments[i].p_type != PT_LOAD || first < start || first >= end)
			continue;
		end = strings > first ? MIN(strings, end) : end;
		table->names = (const char *)strings;
		table->first = (ElfW(Sym) *)first;
		table->end = table->first + (end - first) / sizeof(*table->first);
		table->protection = PROT_READ | (segments[i].p_flags & PF_W ? PROT_WRITE : 0) |
				    (segments[i].p_flags & PF_X ? PROT_EXEC : 0);
		return true;
	}
	return false;
}

static bool protect(const struct symbol_table *table, int protection)
{
	uintptr_t start = (uintptr_t)table->first & -(uintptr_t)getpagesize();
	return syscall(SYS_mprotect, start, (uintptr_t)table->end - start, protection) == 0;
}

/* A function that another library wraps after us is left alone: that may yet look for libc's. */
static bool may_redirect(const struct next_function *next)
{
	return is_in_libc(next->address) && is_in_same_object(next->wrapper, next);
}

/* By name, or else by value, so that aliases such as __libc_free and cfree follow. */
static const struct next_function *wrapped_as(uintptr_t address, const char *name)
{
	const struct next_function *alias = NULL;
	next_foreach(next)
	{
		if ((uintptr_t)next->address != address || !may_redirect(next))
			continue;
		if (strcmp(name, next->name) == 0)
			return next;
		alias = alias ?: next;
	}
	return alias;
}

/* Every process pays for this, so a filter first rules out nearly all of the symbols. */
static void redirect(const struct symbol_table *table, uintptr_t base)
{
	bool may_be_wrapped[FILTER_SIZE] = { 0 };
	next_foreach(next)
	{
		may_be_wrapped[(uintptr_t)next->address % FILTER_SIZE] = true;
	}
	for (ElfW(Sym) *symbol = table->first; symbol < table->end; symbol++) {
		uintptr_t address = base + symbol->st_value;
		const struct next_function *next =
			may_be_wrapped[address % FILTER_SIZE] &&
					ELF64_ST_TYPE(symbol->st_info) == STT_FUNC
				? wrapped_as(address, table->names + symbol->st_name)
				: NULL;
		if (next)
			symbol->st_value = (uintptr_t)next->wrapper - base;
	}
}

void redirect_libc_symbols(void)
{
	int saved_errno = errno;
	struct dl_find_object libc;
	struct symbol_table table;
	if (_dl_find_object((void *)gnu_get_libc_version(), &libc) == 0 &&
	    find_symbols(&libc, &table) && protect(&table, table.protection | PROT_WRITE)) {
		redirect(&table, libc.dlfo_link_map->l_addr);
		protect(&table, table.protection);
	}
	errno = saved_errno;
}
