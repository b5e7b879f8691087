/*
 * An object is a program or library that is loaded in a process. This reads an object's headers
 * from memory, with libc alone, and makes the state dump: the events that list a process's objects,
 * so that readers can turn addresses into names. A program dumps its own state as it starts, and a
 * recorder dumps that of programs that are already running.
 */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <tracelight/detail/abi.h>

/* How much of an ELF file's start identifies it. The headers and the build id lie there. */
#define OBJECT_KEY_BYTES 1024

/** A hash of those bytes, which is the same in every process. */
uint64_t object_key(const void *elf_start);

struct loaded_object {
	const char *path;
	uint64_t base; /* where its first byte is */
	uint64_t size;
	bool is_position_independent;
	const uint8_t *build_id;
	size_t build_id_size;
};

/**
 * Fill in all but the path from the first `size` bytes of an object that is mapped at `address`.
 * The build id points into those bytes. False if they are not those of a 64-bit ELF file.
 */
bool object_read(const void *elf_start, size_t size, uint64_t address,
		 struct loaded_object *object);

/** The address that a loaded object's dynamic section gives under this tag, or 0. */
uintptr_t object_table(uintptr_t base, const Elf64_Dyn *dynamic, Elf64_Sxword tag);

/** Visit the name of each symbol that a loaded object must get from another, once or more. */
void object_visit_imports(uintptr_t base, const Elf64_Dyn *dynamic,
			  void (*visit)(const char *name, void *context), void *context);

enum dump_class {
	DUMP_START,
	DUMP_PROCNAME,
	DUMP_BIN_INFO,
	DUMP_BUILD_ID,
	DUMP_FILE,
	DUMP_END,
	DUMP_LOAD,
	DUMP_LOAD_BUILD_ID,
	DUMP_CLASS_COUNT,
};

/** An event that has only its name and class filled in. */
struct tracelight_abi_event dump_event(enum dump_class class);

/* Where a state dump's events go. */
struct dump_sink {
	/** `slots_size` counts the caller's address, which is 0. */
	void (*emit)(const struct dump_sink *sink, enum dump_class class, const void *slots,
		     size_t slots_size, const struct tracelight_abi_piece *pieces,
		     size_t piece_count);
	void *context;
};

void dump_start(const struct dump_sink *sink, const char *process_name);
void dump_object(const struct dump_sink *sink, const struct loaded_object *object,
		 bool is_newly_loaded);
void dump_file(const struct dump_sink *sink, int fd, const char *name);
void dump_end(const struct dump_sink *sink);
