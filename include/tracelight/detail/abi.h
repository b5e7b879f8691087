/*
 * What the tracing macros compile into a program, and the library calls that they make. Programs
 * use the macros, never these names. Released binaries depend on every layout here.
 *
 * A tracepoint hands its values to the library as slots and pieces. Slots are packed bytes: the
 * caller's address (8 bytes), then for each field its value, or the 32-bit size of its piece. A
 * piece points to the bytes of a string, array or sequence, which are copied from where they are.
 * Fields that are recorded come first in both, then those that only filters see.
 */
#ifndef TRACELIGHT_DETAIL_ABI_H
#define TRACELIGHT_DETAIL_ABI_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRACELIGHT_ABI_SONAME "libtracelight.so.0"
#define TRACELIGHT_ABI_PUBLIC __attribute__((visibility("default")))
#if __has_attribute(noplt)
#define TRACELIGHT_ABI_HOT __attribute__((noplt))
#else
#define TRACELIGHT_ABI_HOT
#endif

/* The library reads slots in whole words, up to this far past their end. */
#define TRACELIGHT_ABI_SLOTS_SLACK 8

enum tracelight_abi_shape {
	TRACELIGHT_ABI_INTEGER,
	TRACELIGHT_ABI_FLOAT,
	TRACELIGHT_ABI_STRING,
	TRACELIGHT_ABI_ARRAY,
	TRACELIGHT_ABI_SEQUENCE /* the field before it is its length */
};

#define TRACELIGHT_ABI_SIGNED 0x01
#define TRACELIGHT_ABI_HEX 0x02
#define TRACELIGHT_ABI_NETWORK 0x04
#define TRACELIGHT_ABI_TEXT 0x08 /* its piece stops at the first NUL */
#define TRACELIGHT_ABI_UNWRITTEN 0x10

struct tracelight_abi_label {
	const char *name; /* NULL after the last label */
	uint64_t low, high;
	uint32_t follows_previous;
};

struct tracelight_abi_field {
	const char *name; /* NULL after the last field */
	uint8_t shape;
	uint8_t size; /* bytes in the value, or in one element */
	uint16_t flags;
	uint32_t count; /* elements in an array */
	const struct tracelight_abi_label *labels;
};

/*
 * A probe is the function that lays out an event's fields and emits it. Its real type is `void
 * (struct tracelight_abi_event *, void *caller, arguments...)`.
 */
typedef void (*tracelight_abi_probe)(void);

struct tracelight_abi_class {
	const struct tracelight_abi_field *fields;
	tracelight_abi_probe probe; /* NULL if call sites lay the fields out themselves */
	const char *signature;	    /* the probe's arguments, as written */
};

/* In an enable flag: lay out the fields that only filters see, and call the filtering emit. */
#define TRACELIGHT_ABI_FILTERED 0x40000000

struct tracelight_abi_event {
	const uint32_t *enabled; /* never NULL; points into shared memory once registered */
	const char *name;
	const struct tracelight_abi_class *event_class;
	const int *level; /* these two may be NULL */
	const char *const *model_uri;
	uint64_t library_state[24];
};

/* A site is what a call of a tracepoint reads, wherever the tracepoint's provider is. */
struct tracelight_abi_site {
	const uint32_t *enabled;
	tracelight_abi_probe probe;
	struct tracelight_abi_event *event;
};

/* Joins a site, by name, to a provider that may be loaded and unloaded at any time. */
struct tracelight_abi_link {
	struct tracelight_abi_site *site;
	const char *name;
	const char *signature;
	/* Set by the library. An event that enter() returns stays loaded until leave(). */
	struct tracelight_abi_event *(*enter)(struct tracelight_abi_link *link, void **ticket);
	void (*leave)(void *ticket);
	void (*remove)(struct tracelight_abi_link *link);
	uint64_t library_state[4];
};

struct tracelight_abi_piece {
	const void *bytes;
	size_t size;
};

/* Events that live in the library, by their index in tracelight_abi_builtins. */
enum tracelight_abi_builtin {
	TRACELIGHT_ABI_TRACELOG, /* plus the log level */
	TRACELIGHT_ABI_TRACEF = 15,
	TRACELIGHT_ABI_USER_STRING,
	TRACELIGHT_ABI_USER_STRING_POINTER,
	TRACELIGHT_ABI_USER_PRINTF,
	TRACELIGHT_ABI_USER_FUNCTION_ENTRY,
	TRACELIGHT_ABI_USER_FUNCTION_EXIT,
	TRACELIGHT_ABI_USER_THREAD_BRAND,
	TRACELIGHT_ABI_BUILTIN_LIMIT = 64,
	TRACELIGHT_ABI_WAIT = 0x100 /* added to an index: wait for room, rather than drop */
};

TRACELIGHT_ABI_PUBLIC extern const uint32_t *tracelight_abi_builtins[TRACELIGHT_ABI_BUILTIN_LIMIT];

/* Called from constructors and destructors. */
TRACELIGHT_ABI_PUBLIC void tracelight_abi_register(struct tracelight_abi_event *event);
TRACELIGHT_ABI_PUBLIC void tracelight_abi_bind(struct tracelight_abi_site *site);
TRACELIGHT_ABI_PUBLIC void tracelight_abi_provide(struct tracelight_abi_event *event);
TRACELIGHT_ABI_PUBLIC void tracelight_abi_withdraw(struct tracelight_abi_event *event);
TRACELIGHT_ABI_PUBLIC void tracelight_abi_add_link(struct tracelight_abi_link *link);

/* Safe in signal handlers. */
TRACELIGHT_ABI_PUBLIC TRACELIGHT_ABI_HOT void
tracelight_abi_emit(struct tracelight_abi_event *event, const void *slots,
		    const struct tracelight_abi_piece *pieces);
TRACELIGHT_ABI_PUBLIC TRACELIGHT_ABI_HOT void
tracelight_abi_emit_filtered(struct tracelight_abi_event *event, const void *slots,
			     const struct tracelight_abi_piece *pieces);
TRACELIGHT_ABI_PUBLIC void tracelight_abi_emit_builtin(int builtin, const void *first,
						       const void *second);
TRACELIGHT_ABI_PUBLIC void tracelight_abi_identity_changed(void);

/* Lists the libraries that have been loaded since the last call, if anyone records that. */
TRACELIGHT_ABI_PUBLIC void tracelight_abi_libraries_changed(void);

/* As safe as vsnprintf. Only tracelog events use file, line and function. */
TRACELIGHT_ABI_PUBLIC void tracelight_abi_printf(int builtin, const char *file, int line,
						 const char *function, const char *format, ...)
	__attribute__((format(printf, 5, 6)));
TRACELIGHT_ABI_PUBLIC void tracelight_abi_vprintf(int builtin, const char *file, int line,
						  const char *function, const char *format,
						  va_list arguments)
	__attribute__((format(printf, 5, 0)));

#ifdef __cplusplus
}
#endif

#endif
