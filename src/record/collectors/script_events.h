/*
 * Turns the firings of an instrument's script into events, and gives them their stacks.
 *
 * Each packet has a record format: its kind, then %d for each integer field and "%s" for each
 * string, with single spaces between and a newline at the end. A printf() with exactly that format
 * prints nothing: its typed values go straight into the event. The built-in instruments use only
 * these. Any other output is printed and parsed, by compat/dlight, to the same effect.
 */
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
 * go through the threads, so this emits the record that the script would when each of them woke.
 */
void script_events_end_sleeps(struct script_events *events);
