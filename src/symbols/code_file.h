/*
 * A code file is what unwinding needs of an ELF file: its segments, its build id and its unwind
 * tables. All of that is read at the start, so the file may change afterwards.
 */
#pragma once

#include "symbols/mapping.h"
#include "symbols/unwind_rule.h"

struct code_file;

/** NULL if it is no ELF file for this CPU. Keeps no hold on the descriptor. */
struct code_file *code_file_read(int fd);
void code_file_free(struct code_file *file);
DEFINE_AUTO(code_file_free, struct code_file *)

/** Returns its size, which is 0 if it has none. */
size_t code_file_build_id(const struct code_file *file, const uint8_t **id);

/** The file's own address for one in a mapping of it. */
uint64_t code_file_address(const struct code_file *file, const struct mapping *mapping,
			   uint64_t address);

/** NULL if there is none. */
const struct unwind_rule *code_file_rule(const struct code_file *file, struct arena *arena,
					 uint64_t address);

/** By the unwind tables, which a stripped file keeps. Failing those, the address itself. */
uint64_t code_file_function_start(const struct code_file *file, uint64_t address);

/** Of a function that the unwind tables say begins at `start`; otherwise `start` itself. */
uint64_t code_file_function_end(const struct code_file *file, uint64_t start);
