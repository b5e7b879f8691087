/* Finds the locks that bypass the wrappers, so that the coverage names their process. */
#include "inprocess/preload/exec/exec_notes.h"
#include "inprocess/preload/exec/sandbox.h"
#include "inprocess/preload/helper.h"
#include "inprocess/ring/objects.h"

#include <link.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>

static const struct {
	const char *prefix;
	enum gap gap;
} lock_imports[] = {
	{ "GOMP_critical_", GAP_OPENMP_LOCKS },	   { "GOMP_ordered_start", GAP_OPENMP_LOCKS },
	{ "GOMP_atomic_start", GAP_OPENMP_LOCKS }, { "__kmpc_critical", GAP_OPENMP_LOCKS },
	{ "__kmpc_ordered", GAP_OPENMP_LOCKS },	   { "omp_set_lock", GAP_OPENMP_LOCKS },
	{ "omp_set_nest_lock", GAP_OPENMP_LOCKS }, { "pthread_spin_lock", GAP_SPIN_LOCKS },
	{ "JLI_Launch", GAP_JAVA_LOCKS },	   { "JNI_CreateJavaVM", GAP_JAVA_LOCKS },
};

static uint32_t found_gaps;
static bool is_fork;

static void note_import(const char *name, void *unused)
{
	(void)unused;
	for (size_t i = 0; i < ARRAY_SIZE(lock_imports); i++) {
		const char *prefix = lock_imports[i].prefix;
		if (*name == *prefix && strncmp(name, prefix, strlen(prefix)) == 0)
			__atomic_fetch_or(&found_gaps, 1U << lock_imports[i].gap, __ATOMIC_RELAXED);
	}
}

static int read_imports(struct dl_phdr_info *object, size_t size, void *unused)
{
	(void)size;
	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
			object_visit_imports(
				object->dlpi_addr,
				(const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr),
				note_import, unused);
	return 0;
}

static bool is_found(enum gap gap)
{
	return __atomic_load_n(&found_gaps, __ATOMIC_RELAXED) & 1U << gap;
}

static void scan_imports(void)
{
	dl_iterate_phdr(read_imports, NULL);
	for (enum gap gap = 0; gap < GAP_COUNT; gap++)
		if (is_found(gap))
			note_gap(gap);
}

static void begin_child(void)
{
	is_fork = true;
}

static __attribute__((constructor)) void load(void)
{
	helper_start();
	pthread_atfork(NULL, NULL, begin_child);
	scan_imports();
}

/* For what dlopen has added. After a fork, a thread that is gone may hold the loader's lock. */
void helper_will_end(bool is_orderly)
{
	if (is_orderly && !is_fork)
		scan_imports();
}

/* The tracer's own waits are not private ones, and a JVM's are for its safepoints. */
void helper_before_futex(int operation)
{
	if ((operation == FUTEX_WAIT_PRIVATE || operation == FUTEX_WAIT_BITSET_PRIVATE) &&
	    !is_found(GAP_JAVA_LOCKS))
		note_gap(GAP_OWN_LOCKS);
}
