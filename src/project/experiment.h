/*
 * An experiment is a target and the instruments to run it with: the JSON object that
 * docs/web-api.md describes. A saved one is HOME/experiments/NAME.json, with a "version".
 */
#pragma once

#include "base/arena.h"
#include "control/message.h"

/** Failures are ERROR_USAGE. The functions below take only one that has passed. */
struct error *experiment_check(json_object *experiment);

/** Add what follows `tracelight record`, but for the output. */
struct error *experiment_words(struct arena *arena, json_object *experiment, string_vector *words);

/** Its name, or else its target's, fit to name a folder. */
const char *experiment_title(struct arena *arena, json_object *experiment);

/* experiment_files.c */

/** In place of any with its name. */
struct error *experiment_save(json_object *experiment);
struct error *experiment_delete(const char *name);

/** Add the saved ones to a list, by name. Files that cannot be used are told in `problems`. */
void experiments_load(json_object *experiments, json_object *problems);
