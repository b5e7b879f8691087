/*
 * A function that can fail returns `struct error *`, NULL on success. Each layer adds what only it
 * knows, and the program's edge prints the result once. Callers branch on the kind, never the text.
 */
#pragma once

#include "base/alloc.h"
#include "base/cleanup.h"

enum error_kind {
	ERROR_FAILED,  /* none of the others */
	ERROR_OS,      /* a system call failed; see os_errno */
	ERROR_USAGE,   /* the command line is wrong */
	ERROR_CORRUPT, /* input breaks its format or one of our limits */
};

struct error {
	enum error_kind kind;
	int os_errno;
	char *message;
};

NEVER_NULL struct error *error_new(enum error_kind kind, const char *format, ...) PRINTF_LIKE(2, 3);

/** "what we were doing: strerror(os_errno)" */
NEVER_NULL struct error *error_os(int os_errno, const char *format, ...) PRINTF_LIKE(2, 3);

/** Put "context: " before the message, and return the same error. */
NEVER_NULL struct error *error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* The analyzer overlooks NEVER_NULL, and would follow a failure as if it were a success. */
#ifdef __clang_analyzer__
#define ASSUME_ERROR(call) ((call) ?: (__builtin_unreachable(), (struct error *)0))
#define error_new(...) ASSUME_ERROR(error_new(__VA_ARGS__))
#define error_os(...) ASSUME_ERROR(error_os(__VA_ARGS__))
#define error_wrap(...) ASSUME_ERROR(error_wrap(__VA_ARGS__))
#endif

/** Keep the earlier of two failures and free the other. Either may be NULL. */
struct error *error_first(struct error *earlier, struct error *later);

void error_free(struct error *error);
DEFINE_AUTO(error_free, struct error *)

/** Return from the calling function if `call` fails. */
#define TRY(call)                                  \
	do {                                       \
		struct error *try_error_ = (call); \
		if (unlikely(try_error_))          \
			return try_error_;         \
	} while (0)
