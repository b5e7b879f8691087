/*
 * The runs of experiments, which are kept until the user deletes them. Each is a folder
 * HOME/runs/ID, with its trace in a subfolder, and with a note of what was run.
 */
#pragma once

#include "base/arena.h"
#include "base/format/json.h"

struct run {
	const char *id, *folder, *trace_path;
};

/** Make the folder of a new run. Its trace gets a name that no other run has. */
struct error *run_create(struct arena *arena, json_object *experiment, struct run *run);

/** Note how it ended. A run that recorded nothing is forgotten. */
void run_finish(const struct run *run, int status);

/** Add every run to a list, the latest first. */
struct error *runs_list(json_object *runs);

struct error *run_find(struct arena *arena, const char *id, struct run *run);

/* Both are refused while it is being recorded. */
struct error *run_delete(const struct run *run);
struct error *run_move(const struct run *run, const char *project, const char *trace);
