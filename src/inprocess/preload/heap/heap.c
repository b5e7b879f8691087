/*
 * The malloc family and mmap, wrapped. A release is recorded before it happens and an allocation
 * after, so that two threads' uses of one address come in their true order.
 */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "inprocess/preload/heap/heap.h"

#include "inprocess/preload/exec/exec_notes.h"
#include "inprocess/preload/heap/heap_provider.h"
#include "inprocess/preload/heap/libc_provider.h"
#include "inprocess/preload/loaded.h"
#include "inprocess/preload/stacks/unwind.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

PER_THREAD bool heap_is_busy;
bool heap_is_started;

/* The constructors of the program's libraries run before ours, and they allocate. */
bool heap_start(void)
{
	if (!environ)
		return false;
	heap_is_started = true;
	helper_start();
	BIND_EARLY(lttng_ust_libc, malloc);
	BIND_EARLY(lttng_ust_libc, free);
	BIND_EARLY(lttng_ust_libc, calloc);
	BIND_EARLY(lttng_ust_libc, realloc);
	BIND_EARLY(lttng_ust_libc, memalign);
	BIND_EARLY(lttng_ust_libc, posix_memalign);
	BIND_EARLY(heap, usage);
	BIND_EARLY(heap, mmap);
	BIND_EARLY(heap, munmap);
	BIND_EARLY(heap, mremap);
	usage_start();
	return true;
}

bool is_of_allocator(void *function)
{
	return is_in_same_object(NEXT(malloc), function);
}

void *operator_new(size_t size) __asm__("_Znwm") __attribute__((weak, visibility("default")));

/* A program that only takes malloc's address has a symbol for it too, but an undefined one. */
static bool has_own_malloc(void)
{
	Dl_info found;
	const ElfW(Sym) *symbol = NULL;
	struct link_map *object = NULL;
	void *first = dlsym(RTLD_DEFAULT, "malloc");
	return dladdr1(first, &found, (void **)&object, RTLD_DL_LINKMAP) && !*object->l_name &&
	       dladdr1(first, &found, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
	       symbol->st_shndx != SHN_UNDEF;
}

/* This also starts the helper, before the program can clear its environment. */
static __attribute__((constructor)) void load(void)
{
	if (!heap_enter())
		return;
	if (has_own_malloc())
		note_gap(GAP_OWN_MALLOC);
	else if (is_of_allocator(operator_new))
		note_gap(GAP_OWN_NEW);
	heap_leave();
}

/* libstdc++ offers this to leak checkers: it frees the reserve for exceptions. */
void free_cxx_reserve(void) __asm__("_ZN9__gnu_cxx9__freeresEv")
	__attribute__((weak, visibility("default")));

void helper_will_end(bool is_orderly)
{
	if (is_orderly && free_cxx_reserve)
		free_cxx_reserve();
	usage_publish();
}

static ALWAYS_INLINE void *leave_with(void *block)
{
	usage_add(usage_of(block));
	heap_leave();
	return block;
}

/*
 * heap_start() needs a lock that the tracer library holds while it maps its files. It also calls
 * dlsym, which would free again an error message that an outer dlsym is freeing.
 */
static ALWAYS_INLINE bool enter_if_started(void)
{
	return heap_is_started && heap_enter();
}

EXPORTED void *malloc(size_t size)
{
	bool is_recorded = heap_enter();
	void *block = NEXT(malloc)(size);
	if (!is_recorded)
		return block;
	tracepoint(lttng_ust_libc, malloc, size, block, CALLER_STACK());
	return leave_with(block);
}

EXPORTED void free(void *ptr)
{
	if (!ptr)
		return;
	if (!enter_if_started())
		return NEXT(free)(ptr);
	tracepoint(lttng_ust_libc, free, ptr);
	int64_t bytes = usage_of(ptr);
	NEXT(free)(ptr);
	usage_add(-bytes);
	heap_leave();
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
	bool is_recorded = heap_enter();
	void *block = NEXT(calloc)(nmemb, size);
	if (!is_recorded)
		return block;
	tracepoint(lttng_ust_libc, calloc, nmemb, size, block, CALLER_STACK());
	return leave_with(block);
}

EXPORTED void *realloc(void *ptr, size_t size)
{
	if (!heap_enter())
		return NEXT(realloc)(ptr, size);
	int64_t old_bytes = usage_of(ptr);
	uintptr_t old_address = (uintptr_t)ptr;
	void *block = NEXT(realloc)(ptr, size);
	tracepoint(lttng_ust_libc, realloc, old_address, size, block, CALLER_STACK());
	if (block || !size)
		usage_add(usage_of(block) - old_bytes);
	heap_leave();
	return block;
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	bool is_recorded = heap_enter();
	int result = NEXT(posix_memalign)(memptr, alignment, size);
	if (!is_recorded)
		return result;
	void *block = result == 0 ? *memptr : NULL;
	tracepoint(lttng_ust_libc, posix_memalign, block, alignment, size, result, CALLER_STACK());
	leave_with(block);
	return result;
}

#define WRAP_ALIGNED(function, parameters, arguments, boundary)                              \
	EXPORTED void *function parameters                                                   \
	{                                                                                    \
		bool is_recorded = heap_enter();                                             \
		void *block = NEXT(function) arguments;                                      \
		if (!is_recorded)                                                            \
			return block;                                                        \
		tracepoint(lttng_ust_libc, memalign, boundary, size, block, CALLER_STACK()); \
		return leave_with(block);                                                    \
	}

WRAP_ALIGNED(memalign, (size_t alignment, size_t size), (alignment, size), alignment)
WRAP_ALIGNED(aligned_alloc, (size_t alignment, size_t size), (alignment, size), alignment)
WRAP_ALIGNED(valloc, (size_t size), (size), getpagesize())
WRAP_ALIGNED(pvalloc, (size_t size), (size), getpagesize())

static size_t in_whole_pages(size_t size)
{
	return ALIGN_UP(size, (size_t)getpagesize());
}

/* Files and reserved addresses are not memory in use, but they may replace some. */
EXPORTED void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	bool is_recorded = enter_if_started();
	void *start = NEXT(mmap)(addr, len, prot, flags, fd, offset);
	if (!is_recorded)
		return start;
	if (start != MAP_FAILED && flags & MAP_ANONYMOUS && prot != PROT_NONE)
		tracepoint(heap, mmap, in_whole_pages(len), start, CALLER_STACK());
	else if (start != MAP_FAILED && flags & MAP_FIXED)
		tracepoint(heap, munmap, in_whole_pages(len), start);
	heap_leave();
	return start;
}

EXPORTED __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

EXPORTED int munmap(void *addr, size_t len)
{
	if (enter_if_started()) {
		if ((uintptr_t)addr % getpagesize() == 0)
			tracepoint(heap, munmap, in_whole_pages(len), addr);
		heap_leave();
	}
	return NEXT(munmap)(addr, len);
}

EXPORTED void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...)
{
	va_list arguments;
	va_start(arguments, flags);
	void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(arguments, void *) : NULL;
	va_end(arguments);
	bool is_recorded = enter_if_started();
	void *start = NEXT(mremap)(addr, old_len, new_len, flags, wanted);
	if (!is_recorded)
		return start;
	if (start != MAP_FAILED)
		tracepoint(heap, mremap, addr,
			   flags & MREMAP_DONTUNMAP ? 0 : in_whole_pages(old_len),
			   in_whole_pages(new_len), start, CALLER_STACK());
	heap_leave();
	return start;
}
