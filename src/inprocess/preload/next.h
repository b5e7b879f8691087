/*
 * A wrapper has the name of a function in the C library, and is found first. It calls the next
 * definition of that name, which these macros find with dlsym(RTLD_NEXT). Each use adds an entry to
 * a section, so that all of them can be looked up at load.
 */
#pragma once

#include "arch/arch.h"
#include "base/compiler.h"

#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

struct next_function {
	const char *name;
	const char *version; /* NULL if all of the C library's are one function */
	void *wrapper;
	void *address;
};

/** The definition that `wrapper` hides, where that is exported under another name or a version. */
#define NEXT_OF(wrapper, name, version)                                                         \
	({                                                                                      \
		static struct next_function next_                                               \
			__attribute__((used, section("next_functions"))) = { name, version,     \
									     (void *)(wrapper), \
									     NULL };            \
		if (unlikely(!next_.address))                                                   \
			helper_find_next();                                                     \
		if (!next_.address)                                                             \
			__builtin_trap();                                                       \
		(__typeof__(&(wrapper)))next_.address;                                          \
	})

/** The definition that ours hides. */
#define NEXT(function) NEXT_OF(function, #function, NULL)

/**
 * For a function that the C library has in two forms. `define` is a macro that defines a wrapper,
 * given its name, the function's and the version. Each version must be in exports.map.
 */
#ifdef ARCH_OLDEST_GLIBC
#define WRAP_VERSIONS(define, function, current)                               \
	define(old_##function, #function, ARCH_OLDEST_GLIBC);                  \
	define(current_##function, #function, current);                        \
	__asm__(".symver old_" #function "," #function "@" ARCH_OLDEST_GLIBC); \
	__asm__(".symver current_" #function "," #function "@@" current)
#else
#define WRAP_VERSIONS(define, function, current) define(function, #function, NULL)
#endif

extern struct next_function __start_next_functions[], __stop_next_functions[];

#define next_foreach(next)                                                                      \
	for (struct next_function *next = __start_next_functions; next < __stop_next_functions; \
	     next++)

/**
 * Look them all up, before main(). Later, dlsym() could clear an error that the program is about to
 * ask dlerror() for.
 */
COLD void helper_find_next(void);
