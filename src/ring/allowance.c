#include "ring/allowance.h"

#include "base/compiler.h"
#include "ring/objects.h"

#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* In a static program, these have addresses only if it calls them. */
#pragma weak mlockall
#pragma weak setuid
#pragma weak setresuid

static size_t share = SIZE_MAX, taken;
static bool may_lock;

struct survey {
	size_t image_size;
	bool locks, changes_user;
};

static void note_symbol(const ElfW(Sym) * symbol, const char *names, struct survey *survey)
{
	if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_WEAK)
		return;
	const char *name = names + symbol->st_name;
	survey->locks |= strcmp(name, "mlockall") == 0;
	survey->changes_user |= strcmp(name, "setuid") == 0 || strcmp(name, "setresuid") == 0;
}

/* Each import has a relocation. No table counts the symbols, not even the hash table. */
static void read_imports(uintptr_t base, const ElfW(Dyn) * dynamic, struct survey *survey)
{
	const ElfW(Sym) *symbols = (const void *)object_table(base, dynamic, DT_SYMTAB);
	const char *names = (const void *)object_table(base, dynamic, DT_STRTAB);
	const struct {
		uintptr_t start;
		size_t size, nameless_count;
	} tables[] = {
		{ object_table(base, dynamic, DT_JMPREL), object_table(0, dynamic, DT_PLTRELSZ),
		  0 },
		{ object_table(base, dynamic, DT_RELA), object_table(0, dynamic, DT_RELASZ),
		  object_table(0, dynamic, DT_RELACOUNT) },
	};
	for (size_t i = 0; symbols && names && i < ARRAY_SIZE(tables); i++) {
		const ElfW(Rela) *table = (const void *)tables[i].start;
		for (size_t j = tables[i].nameless_count; j < tables[i].size / sizeof(*table); j++)
			note_symbol(&symbols[ELF64_R_SYM(table[j].r_info)], names, survey);
	}
}

static int survey_object(struct dl_phdr_info *info, size_t size, void *context)
{
	struct survey *survey = context;
	(void)size;
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		if (segment->p_type == PT_LOAD)
			survey->image_size += segment->p_memsz;
		else if (segment->p_type == PT_DYNAMIC)
			read_imports(info->dlpi_addr,
				     (const void *)(info->dlpi_addr + segment->p_vaddr), survey);
	}
	return 0;
}

/* Trying is the one way to know: a capability in a user namespace does not count. */
static bool can_lock_beyond(size_t limit)
{
	void *trial =
		mmap(NULL, limit + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
	return trial != MAP_FAILED && munmap(trial, limit + 1) == 0;
}

void allowance_survey(void)
{
	bool is_static = !getauxval(AT_BASE);
	struct survey survey = { .locks = is_static && &mlockall,
				 .changes_user = is_static && (&setuid || &setresuid) };
	dl_iterate_phdr(survey_object, &survey);

	size_t total = limit_of(RLIMIT_AS) / 4, lockable = limit_of(RLIMIT_MEMLOCK);
	// A program that is itself over the limit cannot lock all its memory, with us or without.
	if (survey.locks && lockable != RLIM_INFINITY && lockable > survey.image_size &&
	    (survey.changes_user || !can_lock_beyond(lockable)))
		total = MIN(total, (lockable - survey.image_size) / 2);
	__atomic_store_n(&share, total, __ATOMIC_RELAXED);
	__atomic_store_n(&may_lock, survey.locks, __ATOMIC_RELAXED);
}

size_t allowance_left(void)
{
	size_t total = __atomic_load_n(&share, __ATOMIC_RELAXED),
	       used = __atomic_load_n(&taken, __ATOMIC_RELAXED);
	return total > used ? (total - used) / 2 : 0;
}

bool program_may_lock_memory(void)
{
	return __atomic_load_n(&may_lock, __ATOMIC_RELAXED);
}

static void *count_mapping(void *mapping, size_t size)
{
	if (mapping == MAP_FAILED)
		return NULL;
	madvise(mapping, size, MADV_DONTDUMP);
	__atomic_fetch_add(&taken, size, __ATOMIC_RELAXED);
	return mapping;
}

void *allowance_map(int fd, off_t offset, size_t size)
{
	return count_mapping(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset),
			     size);
}

void *allowance_map_again(void *mapping, size_t size)
{
	return count_mapping(mremap(mapping, 0, size, MREMAP_MAYMOVE), size);
}

void allowance_unmap(void *mapping, size_t size)
{
	munmap(mapping, size);
	__atomic_fetch_sub(&taken, size, __ATOMIC_RELAXED);
}
