/*
 * Matches probe descriptions to probes. A "provider" is a family of probes, such as syscall or pid.
 * For each description we make a search, to which every provider offers its probes, and which takes
 * those that match.
 */
#pragma once

#include "record/dlang/program.h"

/* The ids that dtrace -l shows. Those of fixed probes are their hooks. */
#define FIRST_SYSCALL_ID 100
#define FIRST_TRACEPOINT_ID 2000
#define FIRST_MADE_ID 20000

struct search {
	struct script *script;
	struct clause *clause;
	struct description *description;
};

/* A probe of which there is only one. */
struct fixed_probe {
	const char *name; /* NULL ends a table */
	enum hook hook;
	const struct type *argument_types[3];
	const char *solaris_function; /* which a description may name, as in proc::proc_exit:exit */
};

typedef struct error *provider_fn(struct search *search);
provider_fn offer_dtrace, offer_syscall, offer_profile, offer_proc, offer_sched, offer_sdt;

/** Match all but the probes in processes, which can be looked for later. */
struct error *match_kernel_probes(struct script *script);

/** Add the probes in the code that a process has mapped now. */
void match_process_probes(struct script *script, pid_t pid);
void process_files_close(struct script *script);

/** An empty pattern matches all. */
bool field_matches(const char *pattern, const char *text);
bool search_wants(const struct search *search, const char *provider, const char *module,
		  const char *function, const char *name);
struct probe probe_named(const char *provider, const char *module, const char *function,
			 const char *name);

/** Give the clause this probe, or the same one if it is known. An id of 0 is made up. */
void search_take(struct search *search, const struct probe *model);
void search_offer_fixed(struct search *search, const char *provider,
			const struct fixed_probe *table);

struct probe_name {
	char text[sizeof(struct probe_names)];
};

/** provider:module:function:name */
struct probe_name probe_full_name(const struct probe *probe);
