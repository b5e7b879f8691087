/*
 * Where one process has its code, from one exec to the next. It remembers what was replaced in the
 * last few seconds, so a stack that waited in a buffer is read as things were when it was taken.
 */
#pragma once

#include "symbols/module.h"

/* How late a stack may come. */
#define MAPPING_HISTORY_NS (10 * NS_PER_SEC)

struct address_space;

NEVER_NULL struct address_space *address_space_new(void);

/** For a child, by its id in /proc. */
NEVER_NULL struct address_space *address_space_fork(const struct address_space *parent,
						    pid_t child);
void address_space_free(struct address_space *space);
DEFINE_AUTO(address_space_free, struct address_space *)

/** From its time on, it hides what it overlaps. The path is copied. */
void address_space_map(struct address_space *space, const struct mapping *mapping);

/** Map the code in text as /proc/PID/maps has it, which is cut up. `pid` may be 0. */
void address_space_map_listed(struct address_space *space, char *maps, pid_t pid);

/** NULL if no code is known to be there. */
struct location *address_space_locate(struct address_space *space, struct module_set *modules,
				      uint64_t address, uint64_t time_ns);
