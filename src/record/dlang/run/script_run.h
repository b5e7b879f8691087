/*
 * Runs a compiled script: loads it, attaches its probes, and hands its firings to callbacks in time
 * order. There is no thread, so nothing happens in user space between polls, not even a tick.
 */
#pragma once

#include "record/dlang/firing.h"
#include "record/dlang/script.h"
#include "record/dlang/type.h"

struct run_settings {
	pid_t tree;	  /* confine the probes to this process and its descendants; 0 for none */
	pid_t child;	  /* our child, which we may stop while we probe new code; or 0 */
	bool awaits_exec; /* the tree is such a child, and nothing fires before its exec */

	void *context;
	void (*on_firing)(void *context, const struct firing *firing);
	void (*on_fault)(void *context, const char *message);
	/*
	 * Tells of something that the probes cannot see. A pid of 0 means no process in particular.
	 * If this is NULL, on_fault is called instead.
	 */
	void (*on_miss)(void *context, pid_t pid, const char *program, const char *message);
	void (*on_drops)(void *context, uint32_t cpu, enum drop_kind kind, uint64_t count);

	/* Without these a stack is empty, and an address stays a number. Names go after `out`. */
	uint64_t (*identify_stack)(void *context, const struct firing *firing,
				   const struct stack_copy *copy);
	void (*name_stack)(void *context, uint64_t id, size_t depth, struct text *out);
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

/** After this, name_stack() is asked about none of the ids that identify_stack() has given. */
void script_run_forget_stacks(struct script_run *run);

/** Whether the script has called exit(). Then it should be stopped. */
bool script_run_has_exited(const struct script_run *run, int *status);

/** Disable the probes, fire END, and hand over all that is left. */
void script_run_stop(struct script_run *run);

/**
 * After stopping, hand over the aggregations that printa() has not printed. They come as one firing
 * that has no probe.
 */
void script_run_report(struct script_run *run);
