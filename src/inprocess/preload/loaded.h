/*
 * Finds the paths, addresses and build ids of the program and libraries that a helper is loaded
 * with. All but loaded_init() is safe in a signal handler.
 */
#pragma once

#include "inprocess/ring/handover.h"

#include <dlfcn.h>
#include <stdbool.h>

#define SMALLEST_PAGE 4096UL

/** Call this before there are threads. It may be called again. */
void loaded_init(void);

/** Valgrind would report our reads of unset words, probes and switches of stack as faults. */
bool is_under_valgrind(void);

const char *program_path(void);

/** An object's path as the loader was given it, so it may be relative. */
const char *loaded_path(const struct dl_find_object *found);

/** Where an object's ELF header is. */
const char *loaded_start(const struct dl_find_object *found);

/** Fill in the size and build id of the object at `start`. */
void loaded_describe(const char *start, struct handover_object *description);

/**
 * Write an absolute form of the path, cut to fit. A name with no slash stays as it is, and so does
 * any path in a sandbox that forbids getcwd.
 */
void absolute_path(const char *path, char *room, size_t size);

bool is_in_same_object(const void *one, const void *other);
bool is_in_libc(const void *address);
