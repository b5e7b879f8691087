/* Finds where a probed file has its functions, and where its stubs for imported functions lead. */
#pragma once

#include "record/dlang/providers/process.h"

struct code_range {
	uint64_t start, size;
};

static inline bool range_holds(struct code_range range, uint64_t address)
{
	return address - range.start < range.size;
}

/** False if the file has no such bytes. */
bool file_read_code(const struct probed_file *file, struct code_range range, uint8_t *bytes);

/**
 * The function, or part of one, that holds an address: by its symbol, or else by the unwind tables,
 * and then `*name` is NULL. Its size is 0 if neither knows it.
 */
struct code_range file_function_at(const struct probed_file *file, uint64_t address,
				   const char **name);

/** For a function of no stated size, as in assembly: up to the next symbol, or 0 bytes. */
struct code_range file_room_of_function(const struct probed_file *file, uint64_t start);

/** Whether the symbol is that of the rarely run part of some function. */
bool is_cold_part(const char *name);

/** Such a part of the function with this name. Its size is 0 if there is none, or several. */
struct code_range file_cold_part(const struct probed_file *file, const char *name);

/** What the procedure linkage table (PLT) or the global offset table (GOT) has for a function. */
struct import {
	uint64_t slot;	  /* where the dynamic loader puts its address; 0 if it is no import */
	const char *name; /* if it is to be found by that, in any file */
	uint64_t address; /* if it is one of this file's indirect functions, and we know its code */
};

struct import file_import_in_slot(const struct probed_file *file, uint64_t slot);
struct import file_import_of_stub(const struct probed_file *file, uint64_t address);

/** Whether a function takes its arguments as Go passes them, in other registers than C's. */
bool is_go_function(const struct probed_file *file, const char *name);

/**
 * A Go function starts again after its stack has grown or it has been preempted. This is the
 * instruction after its check for that, which each call reaches once.
 */
uint64_t go_function_entry(const struct probed_file *file, uint64_t start);
