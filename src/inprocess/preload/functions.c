/* The hooks that code built with -finstrument-functions calls. The C library's do nothing. */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#define TP_IP_PARAM function
#include "inprocess/preload/functions_provider.h"

#include "inprocess/preload/exec/exec_notes.h"
#include "inprocess/preload/loaded.h"
#include "inprocess/preload/next.h"
#include "inprocess/preload/redirect.h"
#include "inprocess/preload/side_stack.h"

#include <pthread.h>

#define OBJECT_LIMIT 251
#define PAGE_LIMIT 2048
#define PAGE_SHIFT 12

/*
 * The objects that the trace has been told of, by their start, and pages of their code, by their
 * number. So a call costs one load, wherever it goes. Forgetting either only costs time.
 */
static uintptr_t known_objects[OBJECT_LIMIT], known_pages[PAGE_LIMIT];

static void list_libraries(void *unused)
{
	(void)unused;
	tracelight_abi_libraries_changed();
}

static COLD void learn_page(void *function)
{
	struct dl_find_object object;
	if (_dl_find_object(function, &object) < 0)
		return;
	uintptr_t start = (uintptr_t)object.dlfo_map_start,
		  page = (uintptr_t)function >> PAGE_SHIFT;
	uintptr_t *slot = &known_objects[start % OBJECT_LIMIT];
	if (__atomic_load_n(slot, __ATOMIC_RELAXED) != start &&
	    __atomic_exchange_n(slot, start, __ATOMIC_RELAXED) != start)
		side_stack_run(list_libraries, NULL);
	__atomic_store_n(&known_pages[page % PAGE_LIMIT], page, __ATOMIC_RELAXED);
}

static void forget(uintptr_t *known, size_t count)
{
	for (uintptr_t *slot = known; slot < known + count; slot++)
		__atomic_store_n(slot, 0, __ATOMIC_RELAXED);
}

/*
 * Another library may be loaded at the same address. dlopen() is not wrapped, since what it finds
 * depends on who calls it.
 */
EXPORTED int dlclose(void *handle)
{
	int result = NEXT(dlclose)(handle);
	forget(known_objects, OBJECT_LIMIT);
	forget(known_pages, PAGE_LIMIT);
	return result;
}

EXPORTED void __cyg_profile_func_enter(void *function, void *call_site);
EXPORTED void __cyg_profile_func_exit(void *function, void *call_site);

void __cyg_profile_func_enter(void *function, void *call_site)
{
	uintptr_t page = (uintptr_t)function >> PAGE_SHIFT;
	if (unlikely(__atomic_load_n(&known_pages[page % PAGE_LIMIT], __ATOMIC_RELAXED) != page))
		learn_page(function);
	tracepoint(lttng_ust_cyg_profile, func_entry, function, call_site);
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
	tracepoint(lttng_ust_cyg_profile, func_exit, function, call_site);
}

static __attribute__((constructor)) void load(void)
{
	helper_find_next();
	loaded_init();
	side_stacks_init();
	pthread_atfork(NULL, NULL, side_stacks_forget);
	// Naming the C library's hooks has them redirected.
	(void)NEXT(__cyg_profile_func_enter), (void)NEXT(__cyg_profile_func_exit);
	redirect_libc_symbols();
	note_start();
}
