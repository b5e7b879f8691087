/*
 * Ownership by scope. `AUTO(thing_free) struct thing *t = ...` releases t on every return, and
 * TAKE(t) hands it on. Initialize such variables where they are declared; keep goto away from them.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/** Make `release` usable with AUTO. It is never called with NULL. */
#define DEFINE_AUTO(release, type)                        \
	static inline void auto_##release(type *variable) \
	{                                                 \
		if (*variable)                            \
			release(*variable);               \
	}

#define AUTO(release) __attribute__((cleanup(auto_##release), unused))
#define AUTO_FREE __attribute__((cleanup(auto_free), unused))
#define AUTO_CLOSE __attribute__((cleanup(auto_close)))

#define TAKE(pointer)                                   \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

#define TAKE_FD(fd)                \
	({                         \
		int taken_ = (fd); \
		(fd) = -1;         \
		taken_;            \
	})

static inline void auto_free(void *variable)
{
	free(*(void **)variable);
}

static inline void auto_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

DEFINE_AUTO(fclose, FILE *)

/** `AUTO_FINI(thing) t = ...` declares a `struct thing`, and calls thing_fini() on every return. */
#define AUTO_FINI(type) __attribute__((cleanup(type##_fini))) struct type
