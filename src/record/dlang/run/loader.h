/*
 * Loads a compiled script into the kernel (loader.c) and attaches it to its probes (attach.c).
 * Loading links the generated clauses into the programs of bpf/hooks.h, and sizes their maps.
 */
#pragma once

#include "record/bpfgen/linker.h"
#include "record/dlang/returns/sites.h"
#include "record/kernel/attachment.h"

struct shared_memory {
	void *start;
	size_t size;
};

struct loaded_script {
	struct script *script;
	struct probes *probes;
	struct bpf_object *object;
	struct linked_program linked; /* the one being loaded */
	int globals;
	VECTOR(int) pools; /* as in the script */

	struct shared_memory state_memory, workspaces;
	volatile struct script_state *state;
	uint32_t cpu_count, workspace_count;
	uint32_t probe_capacity, site_capacity;
	struct site_table sites;

	size_t enabled_count; /* of the script's probes */
	VECTOR(int) raw_links;
	VECTOR(struct attachment) perf_links; /* slow to close: see attachments_close() */
};

/** Call loaded_script_fini() even after a failure. */
struct error *script_load(struct script *script, pid_t tree, struct loaded_script *loaded);
void loaded_script_fini(struct loaded_script *loaded);

int loaded_program(const struct loaded_script *loaded, enum hook hook);
/** The raw tracepoint that a hook's program belongs on, or NULL. */
const char *loaded_tracepoint(const struct loaded_script *loaded, enum hook hook);

/** Run BEGIN, END or a tick in this thread. */
void loaded_fire(const struct loaded_script *loaded, enum hook hook, uint64_t probe);

/** Attach the hooks that are on fixed tracepoints. */
struct error *attach_hooks(struct loaded_script *loaded);

/** Enable the probes and sites that are new. Those that the kernel refuses become warnings. */
struct error *attach_probes(struct loaded_script *loaded);

/** With multi-uprobe links, a thousand probes in a process attach and detach as fast as one. */
bool kernel_has_uprobe_sets(void);
#define ATTACH_UPROBE_SET 48 /* BPF_TRACE_UPROBE_MULTI */
