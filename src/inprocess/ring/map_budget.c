#include "inprocess/ring/map_budget.h"

#include "base/compiler.h"
#include "inprocess/ring/objects.h"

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

/* The lower the limit, the likelier that the program needs nearly all of it. */
#define ROOMY_LIMIT (256UL << 20)
#define SMALLEST_BUDGET (768UL << 10)

static size_t hard_budget = SIZE_MAX, soft_budget = SIZE_MAX, taken;
static bool may_lock;

struct scan {
	size_t image_size;
	bool locks, changes_user;
};

static void note_import(const char *name, void *context)
{
	struct scan *scan = context;
	scan->locks |= strcmp(name, "mlockall") == 0;
	scan->changes_user |= strcmp(name, "setuid") == 0 || strcmp(name, "setresuid") == 0;
}

static int scan_object(struct dl_phdr_info *info, size_t size, void *context)
{
	struct scan *scan = context;
	(void)size;
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		if (segment->p_type == PT_LOAD)
			scan->image_size += segment->p_memsz;
		else if (segment->p_type == PT_DYNAMIC)
			object_visit_imports(info->dlpi_addr,
					     (const void *)(info->dlpi_addr + segment->p_vaddr),
					     note_import, scan);
	}
	return 0;
}

/* Only trying can tell, since a capability in a user namespace does not count. */
static bool can_lock_beyond(size_t limit)
{
	void *trial =
		mmap(NULL, limit + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
	return trial != MAP_FAILED && munmap(trial, limit + 1) == 0;
}

static size_t soft_budget_for(size_t limit)
{
	return limit >= ROOMY_LIMIT ? SIZE_MAX
				    : MAX(limit * limit / ROOMY_LIMIT / 4, SMALLEST_BUDGET);
}

bool address_space_is_tight(void)
{
	return limit_of(RLIMIT_AS) < ROOMY_LIMIT ||
	       __atomic_load_n(&hard_budget, __ATOMIC_RELAXED) < ROOMY_LIMIT / 4;
}

void map_budget_update(void)
{
	bool is_static = !getauxval(AT_BASE);
	struct scan scan = { .locks = is_static && &mlockall,
			     .changes_user = is_static && (&setuid || &setresuid) };
	dl_iterate_phdr(scan_object, &scan);

	size_t limit = limit_of(RLIMIT_AS), total = limit / 4, lockable = limit_of(RLIMIT_MEMLOCK);
	// A program that is itself over the limit cannot lock all its memory, with us or without.
	if (scan.locks && lockable != RLIM_INFINITY && lockable > scan.image_size &&
	    (scan.changes_user || !can_lock_beyond(lockable)))
		total = MIN(total, (lockable - scan.image_size) / 2);
	__atomic_store_n(&hard_budget, total, __ATOMIC_RELAXED);
	__atomic_store_n(&soft_budget, MIN(total, soft_budget_for(limit)), __ATOMIC_RELAXED);
	__atomic_store_n(&may_lock, scan.locks, __ATOMIC_RELAXED);
}

/* Each mapping is offered half of what remains, so that there is some for the next. */
static size_t left_of(const size_t *whole)
{
	size_t total = __atomic_load_n(whole, __ATOMIC_RELAXED),
	       used = __atomic_load_n(&taken, __ATOMIC_RELAXED);
	return total > used ? (total - used) / 2 : 0;
}

size_t map_budget_left(void)
{
	return left_of(&soft_budget);
}

size_t map_budget_hard_left(void)
{
	return left_of(&hard_budget);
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

void *budgeted_map(int fd, off_t offset, size_t size)
{
	return count_mapping(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset),
			     size);
}

void *budgeted_map_again(void *mapping, size_t size)
{
	return count_mapping(mremap(mapping, 0, size, MREMAP_MAYMOVE), size);
}

void budgeted_unmap(void *mapping, size_t size)
{
	munmap(mapping, size);
	__atomic_fetch_sub(&taken, size, __ATOMIC_RELAXED);
}
