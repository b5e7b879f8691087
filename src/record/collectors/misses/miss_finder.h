/*
 * Finds the processes of a command that a helper did not reach, or saw only in part, and names them
 * in the coverage. It needs no privilege.
 *
 * A program is a **suspect** from when it is heard of until the helper says that it has started in
 * it. It is heard of through the exec log (inprocess/ring/slots/exec_log.h) however short its life,
 * if a program with the helper started it; and otherwise by looking through /proc.
 */
#pragma once

#include "record/collectors/collector.h"

struct reach;

struct reach_settings {
	const char *helper; /* as in "heap" */
	bool watches_heap;  /* so an allocator that is linked in hides calls from it */
	bool is_for_java;   /* only a JVM is meant to load it */
	bool is_timer;	    /* its samples should add up to each process's CPU time */
};

/** Sets a variable, for the command to inherit. Of the host it uses only `program` and `miss`. */
struct error *reach_open(struct collector_host *host, struct reach_settings settings,
			 struct reach **out);
void reach_close(struct reach *reach);
DEFINE_AUTO(reach_close, struct reach *)

/** The command has yet to call exec. */
void reach_start(struct reach *reach, pid_t command);
void reach_poll(struct reach *reach);

/** The next poll is the last. */
void reach_stop(struct reach *reach);

/** Count a sample, by the ids that its process sees. */
void reach_add_sample(struct reach *reach, const struct collected_origin *origin,
		      uint64_t period_ns);
