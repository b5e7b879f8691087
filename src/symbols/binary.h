/*
 * A binary is a program or library, opened to turn its addresses into functions, files and lines.
 *
 * No name is better than a wrong one. A file is read only if it is the very one that was traced: it
 * has the same build id or, if neither has one, it has not changed since it was loaded.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"
#include "symbols/frame.h"

#include <stdbool.h>
#include <stdint.h>

enum {
	BUILD_ID_MAX_BYTES = 64
};

/** What a trace says of a file. */
struct binary_identity {
	const char *path;
	bool has_build_id;
	uint8_t build_id_size; /* 0 if it has one that the trace does not give */
	uint8_t build_id[BUILD_ID_MAX_BYTES];
	int64_t loaded_ns; /* from the Unix epoch */
};

struct symbol {
	const char *function; /* demangled; NULL if unknown */
	uint64_t offset;      /* from the function's start */
	const char *file;     /* of the source; NULL if unknown */
	int line;
};

struct binary;

/** Falls back on the file that /usr/lib/debug has for the build id. */
struct error *binary_open(const struct binary_identity *identity, struct binary **out);

/** Add the paths of the files whose coming, going or changing could change its names. */
void binary_list_paths(const struct binary_identity *identity, struct arena *arena,
		       string_vector *paths);

/** Read a file that is known to be the right one; NULL if it is no ELF file. `fd` is not kept. */
struct binary *binary_read(int fd, const char *path);
void binary_close(struct binary *binary);
DEFINE_AUTO(binary_close, struct binary *)

/**
 * `offset` counts from where the file's first segment was loaded. A return address is described by
 * the call before it. The answer is cached, and lives as long as the binary.
 */
const struct symbol *binary_resolve(struct binary *binary, uint64_t offset, bool is_return_address);

/**
 * The functions inlined at one of the file's own addresses, innermost first, and then the one that
 * they are in. Returns how many: 0 if there is no symbol. Strings live as long as the binary.
 */
size_t binary_frames(struct binary *binary, uint64_t address, struct frame *frames, size_t limit);

struct listed_symbol {
	/* This is mangled, may have a version after an @, and lasts only for the call. */
	const char *name;
	uint64_t address, size;
	unsigned type; /* STT_FUNC and so on */
	bool is_local;
};

/** Call `take` for each symbol of the fullest table, be that in the file or in a debug file. */
void binary_list_symbols(int fd, const char *path,
			 void (*take)(void *context, const struct listed_symbol *symbol),
			 void *context);

/**
 * The static variable at an offset, as "queue" or "queue+48", to be freed. NULL if there is none,
 * or the file is another. Reads only the symbol table.
 */
char *binary_name_variable(int fd, const struct binary_identity *identity, uint64_t offset);
