/*
 * A module is a program or library that stacks run through, as the recorder knows it. A location is
 * one instruction in a module. A module's unwind tables are read at once. Its names can take
 * seconds to read, so a separate thread names the locations.
 */
#pragma once

#include "symbols/frame.h"
#include "symbols/mapping.h"
#include "symbols/unwind_rule.h"

/** One instruction of one module, or a frame known only by name. */
struct location {
	uint64_t id;			/* a hash */
	const struct unwind_rule *rule; /* NULL if there is none */
	bool is_in_file;
	bool is_named;		    /* read it with location_is_named() */
	uint32_t frame_count;	    /* once named; all but the last are inlined */
	const struct frame *frames; /* innermost first */
	uint32_t written_in;	    /* the last chunk of the trace that defines its frames */
};

struct module;
struct module_set;

NEVER_NULL struct module_set *module_set_new(void);

/** This frees all its modules and locations too. */
void module_set_free(struct module_set *set);

/** A number that no other set has had. */
uint64_t module_set_serial(const struct module_set *set);
size_t module_set_count(const struct module_set *set);

/** If the file is gone, or is not the one that was mapped, a module with no names or rules. */
NEVER_NULL struct module *module_set_open(struct module_set *set, const struct mapping *mapping);

/** The location of an address in the mapping that the module was opened for. */
NEVER_NULL struct location *module_locate(struct module *module, const struct mapping *mapping,
					  uint64_t address);

NEVER_NULL struct location *module_set_locate_in_kernel(struct module_set *set, uint64_t address);

/** A location that is this one frame, which is copied. */
NEVER_NULL struct location *module_set_name(struct module_set *set, const struct frame *frame);

/** Wait until every location so far is named. */
void module_set_wait(struct module_set *set);

static inline bool location_is_named(const struct location *location)
{
	// Pairs with the release in name_location().
	return __atomic_load_n(&location->is_named, __ATOMIC_ACQUIRE);
}
