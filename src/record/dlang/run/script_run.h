/*
 * A script in the kernel. Its records come through a channel's rings, and are handed over in time
 * order. Nothing happens between calls, not even a tick.
 */
#pragma once

#include "record/dlang/firing.h"
#include "record/dlang/script.h"
#include "record/dlang/type.h"

struct run_settings {
	pid_t tree;	  /* confine the probes to this process and its descendants; 0 for none */
	pid_t child;	  /* ours, so it may be stopped while new code gets its probes; or 0 */
	bool awaits_exec; /* the tree is such a child, and nothing fires before its exec */

	void *context;
	void (*on_firing)(void *context, const struct firing *firing);
	void (*on_fault)(void *context, const char *message);
	/* Of something that the probes cannot see; a pid of 0 is no one process. NULL for on_fault.
	 */
	void (*on_miss)(void *context, pid_t pid, const char *program, const char *message);
	void (*on_drops)(void *context, uint32_t cpu, enum drop_kind kind, uint64_t count);

	/* These append to `out`. Without them a stack is empty, and an address stays a number. */
	void (*name_stack)(void *context, const struct firing *firing,
			   const struct stack_copy *copy, size_t depth, struct text *out);
	void (*name_address)(void *context, pid_t pid, uint64_t time_ns, uint64_t address,
			     enum symbol_style style, struct text *out);
};

struct script_run;

/** Finds the probes, enables them, and fires BEGIN. The script must outlive the run. */
struct error *script_run_start(struct script *script, const struct run_settings *settings,
			       struct script_run **out);
void script_run_close(struct script_run *run);
DEFINE_AUTO(script_run_close, struct script_run *)

/** Returns how many nanoseconds may pass before the next call. */
uint64_t script_run_poll(struct script_run *run);

/** Whether the script has called exit(). Then it should be stopped. */
bool script_run_has_exited(const struct script_run *run, int *status);

/** Disable the probes, fire END, and hand over all that is left. */
void script_run_stop(struct script_run *run);

/** After that: the rows of the aggregations that printa() has not printed, in a firing with no
 * probe. */
void script_run_report(struct script_run *run);
