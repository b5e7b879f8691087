/*
 * Asks the running kernel which function an address is in, through a BPF program that prints it
 * with "%pS". That takes microseconds, whereas listing all functions (kernel_symbols.h) takes as
 * much CPU time as sampling a program for several seconds. The program is attached to nothing.
 */
#pragma once

#include "base/arena.h"
#include "base/cleanup.h"

#include <stdint.h>

struct kernel_lookup;

/** NULL without the right to load BPF programs, or before Linux 5.13. */
struct kernel_lookup *kernel_lookup_open(void);
void kernel_lookup_close(struct kernel_lookup *lookup);
DEFINE_AUTO(kernel_lookup_close, struct kernel_lookup *)

/** The function's name, in the arena, and how far into it the address is. NULL if there is none. */
const char *kernel_lookup_function(const struct kernel_lookup *lookup, struct arena *arena,
				   uint64_t address, uint64_t *offset);
