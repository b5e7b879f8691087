/* The life of a program, as a helper sees it: exec, fork, dlclose and exit. */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "inprocess/preload/helper_provider.h"

#include "inprocess/preload/exec/exec_notes.h"
#include "inprocess/preload/helper.h"
#include "inprocess/preload/loaded.h"
#include "inprocess/preload/redirect.h"
#include "inprocess/preload/side_stack.h"
#include "inprocess/preload/stacks/places.h"
#include "inprocess/preload/stacks/readable.h"
#include "inprocess/preload/stacks/unwind.h"
#include "inprocess/ring/map_budget.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* This tells a child of vfork, which shares our memory, from its parent. */
static pid_t started_pid;

static void announce(void)
{
	started_pid = getpid();
	tracepoint(HELPER, start, program_path());
}

static void begin_child(void)
{
	side_stacks_forget();
	announce();
}

/* Go's linker marks what it makes with a note. */
static int has_go_note(struct dl_phdr_info *object, size_t size, void *unused)
{
	(void)size, (void)unused;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		const char *at = (const char *)(object->dlpi_addr + segment->p_vaddr);
		const char *end = at + (segment->p_type == PT_NOTE ? segment->p_memsz : 0);
		while (end - at >= (ptrdiff_t)(sizeof(ElfW(Nhdr)) + sizeof("Go"))) {
			const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
			if (memcmp(note + 1, "Go", sizeof("Go")) == 0)
				return true;
			at += sizeof(*note) + ALIGN_UP((size_t)note->n_namesz, 4) +
			      ALIGN_UP((size_t)note->n_descsz, 4);
		}
	}
	return false;
}

void helper_start(void)
{
	if (started_pid)
		return;
	int saved_errno = errno;
	started_pid = getpid();
	helper_find_next();
	loaded_init();
	map_budget_update();
	side_stacks_init();
	readable_init();
	places_init();
	bool can_unwind = unwind_init();
	BIND_EARLY(HELPER, start);
	BIND_EARLY(HELPER, handover);
	announce();
	if (tracepoint_enabled(HELPER, start)) {
		redirect_libc_symbols();
		note_start();
	}
	if (is_under_valgrind())
		note_gap(GAP_VALGRIND);
	if (!can_unwind)
		note_gap(GAP_NO_UNWINDER);
	if (dl_iterate_phdr(has_go_note, NULL))
		note_gap(GAP_GO);
	errno = saved_errno;
}

void helper_hand_over(const void *message, size_t size)
{
	tracepoint(HELPER, handover, message, size);
}

static void end(bool is_orderly)
{
	if (getpid() != started_pid)
		return;
	helper_will_end(is_orderly);
	tracepoint(HELPER, end);
}

static void on_orderly_exit(int status, void *unused)
{
	(void)status, (void)unused;
	end(true);
}

static void on_quick_exit(void)
{
	end(false);
}

static __attribute__((constructor)) void load(void)
{
	helper_start();
	pthread_atfork(NULL, NULL, begin_child);
	// Registered before main, and for no library, it runs after every destructor.
	on_exit(on_orderly_exit, NULL);
	at_quick_exit(on_quick_exit);
}

EXPORTED void _exit(int status)
{
	end(false);
	NEXT(_exit)(status);
	__builtin_unreachable();
}

EXPORTED __typeof__(_Exit) _Exit __attribute__((alias("_exit")));

/* Another library may be loaded at the same address, so cached frames are dropped. */
EXPORTED int dlclose(void *handle)
{
	int result = NEXT(dlclose)(handle);
	unwind_forget();
	return result;
}

/* This ends in a jump, since the loader looks at who called it. */
EXPORTED void *dlmopen(Lmid_t nsid, const char *file, int mode)
{
	if (nsid != LM_ID_BASE)
		note_gap(GAP_OWN_LIBC);
	return NEXT(dlmopen)(nsid, file, mode);
}
