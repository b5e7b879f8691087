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

#define KNOWN_LIMIT 251

/* The objects that the trace has been told of, by their start. Forgetting one only costs time. */
static uintptr_t known[KNOWN_LIMIT];

/* Where the thread's last function was. */
static PER_THREAD struct {
	uintptr_t start, size;
} recent;

static uintptr_t *known_slot(uintptr_t start)
{
	return &known[start % KNOWN_LIMIT];
}

static void list_libraries(void *unused)
{
	(void)unused;
	tracelight_abi_libraries_changed();
}

static COLD void enter_object(void *function)
{
	struct dl_find_object object;
	if (_dl_find_object(function, &object) < 0)
		return;
	recent.start = (uintptr_t)object.dlfo_map_start;
	recent.size = (uintptr_t)object.dlfo_map_end - recent.start;
	if (__atomic_exchange_n(known_slot(recent.start), recent.start, __ATOMIC_RELAXED) !=
	    recent.start)
		side_stack_run(list_libraries, NULL);
}

/*
 * Another library may be loaded at the same address. dlopen() is not wrapped, since what it finds
 * depends on who calls it.
 */
EXPORTED int dlclose(void *handle)
{
	int result = NEXT(dlclose)(handle);
	for (size_t i = 0; i < KNOWN_LIMIT; i++)
		__atomic_store_n(&known[i], 0, __ATOMIC_RELAXED);
	return result;
}

EXPORTED void __cyg_profile_func_enter(void *function, void *call_site);
EXPORTED void __cyg_profile_func_exit(void *function, void *call_site);

void __cyg_profile_func_enter(void *function, void *call_site)
{
	if ((uintptr_t)function - recent.start >= recent.size ||
	    __atomic_load_n(known_slot(recent.start), __ATOMIC_RELAXED) != recent.start)
		enter_object(function);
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
