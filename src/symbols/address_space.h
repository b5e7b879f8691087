/*
 * An address space is where one process has its code, from one exec to the next. It remembers what
 * was replaced in the last few seconds, so a stack that waited in a buffer is read as things were
 * when it was taken.
 */
#pragma once

#include "symbols/module.h"

/* How long after it was taken a stack may still be read correctly. */
#define MAPPING_HISTORY_NS (10 * NS_PER_SEC)

struct address_space;

NEVER_NULL struct address_space *address_space_new(void);

/** A copy for the child of a fork. `child` is its id in /proc. */
NEVER_NULL struct address_space *address_space_fork(const struct address_space *parent,
						    pid_t child);
void address_space_free(struct address_space *space);
DEFINE_AUTO(address_space_free, struct address_space *)

/** Add a mapping, which hides what it overlaps from its `since_ns` on. The path is copied. */
void address_space_map(struct address_space *space, const struct mapping *mapping);

/** Add the code that the text of /proc/PID/maps lists. The text is overwritten. `pid` may be 0. */
void address_space_map_listed(struct address_space *space, char *maps, pid_t pid);

/** A number for the mappings as they are, which no others have had. 0 if they differed then. */
uint64_t address_space_version(struct address_space *space, uint64_t time_ns);

/** NULL if no code is known to be there. */
struct location *address_space_locate(struct address_space *space, struct module_set *modules,
				      uint64_t address, uint64_t time_ns);
