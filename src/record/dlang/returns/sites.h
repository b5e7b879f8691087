/*
 * A "site" is an instruction of a process at which the script needs a breakpoint. This module
 * decides where the sites are, and what each is for.
 *
 * An entry probe or a static probe has one site. A return probe has one at each exit of its
 * function, so that no return address is ever changed. Where an exit is a tail call, the function
 * that it leads to gets sites too, and bpf/sites.h says how those find the probe.
 */
#pragma once

#include "record/dlang/program.h"

struct site {
	struct site_entry entry;
	uint32_t index;
	const struct probed_file *file;
	pid_t pid;
	uint64_t offset, semaphore_offset; /* in the file */
	const struct probe *probe;	   /* the first that needed it */
	bool is_changed, is_attached;
};

typedef VECTOR(struct site *) site_vector;

/* Initialize it as { .script = script }. The sites lie in the script's arena. */
struct site_table {
	struct script *script;
	uint32_t count;
	size_t placed_count;	/* of the script's probes */
	site_vector changed;	/* since whoever attaches them last emptied this */
	string_vector warnings; /* for the user: returns that may be missed */
	struct map by_place, followed, importers;
};

void site_table_fini(struct site_table *table);

/** Give the script's new probes their sites, and follow tail calls into newly loaded libraries. */
void site_table_update(struct site_table *table);

/** Follow a tail call through a pointer, now that a process has shown where it leads. */
void site_table_follow(struct site_table *table, const struct probe *probe, uint64_t target);
