/* Turns what a dtracelet's script prints into events of its packets, with their stacks. */
#pragma once

#include "record/dlang/firing.h"
#include "record/stacks/process_maps.h"

struct script_events;

NEVER_NULL struct script_events *script_events_new(struct collector_host *host,
						   struct process_maps *maps);
void script_events_free(struct script_events *events);

void script_events_add(struct script_events *events, const struct firing *firing);

/** Emit a last line that has no newline. */
void script_events_finish(struct script_events *events);

/**
 * For off-cpu, at the end. A thread whose stack is in no record yet is still asleep, and D cannot
 * go through the threads, so this prints the line that the script would when each of them woke.
 */
void script_events_end_sleeps(struct script_events *events);
