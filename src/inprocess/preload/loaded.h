/* The program and libraries that are loaded. All but loaded_init() may be in a signal handler. */
#pragma once

#include "inprocess/ring/handover.h"

#include <dlfcn.h>
#include <stdbool.h>

#define SMALLEST_PAGE 4096UL

/** Before there are threads. It may be called again. */
void loaded_init(void);

/** Valgrind takes a look at unset words, a probe or a switch of stacks for the program's faults. */
bool is_under_valgrind(void);

const char *program_path(void);

/** As the loader was given it, so it may be relative. */
const char *loaded_path(const struct dl_find_object *found);

/** Where its ELF header is. */
const char *loaded_start(const struct dl_find_object *found);

/** Fill in the size and build id of the object at `start`. */
void loaded_describe(const char *start, struct handover_object *description);

/** Cut to fit. A name with no slash stays as it is, as does any in a sandbox that forbids getcwd.
 */
void absolute_path(const char *path, char *room, size_t size);

bool is_in_same_object(const void *one, const void *other);
bool is_in_libc(const void *address);
