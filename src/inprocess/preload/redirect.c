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
static void redirect(const struct symbol_table *table, uintptr_t base, bool is_by_name)
{
	next_foreach(next)
	{
		uintptr_t value = (uintptr_t)next->address - base;
		for (ElfW(Sym) *symbol = may_redirect(next) ? table->first : table->end;
		     symbol < table->end; symbol++)
			if (symbol->st_value == value &&
			    ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
			    (!is_by_name ||
			     strcmp(table->names + symbol->st_name, next->name) == 0))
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
		redirect(&table, libc.dlfo_link_map->l_addr, true);
		redirect(&table, libc.dlfo_link_map->l_addr, false);
		protect(&table, table.protection);
	}
	errno = saved_errno;
}
