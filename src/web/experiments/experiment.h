/*
 * An experiment is a target and the instruments to run it with: the JSON object that
 * docs/web-api.md describes. A saved one is HOME/experiments/NAME.json, with a "version".
 */
#pragma once

#include "base/arena.h"
#include "web/projects/saved_files.h"

/** Failures are ERROR_USAGE. The functions below take only one that has passed. */
struct error *experiment_check(json_object *experiment);

/** Add what follows `tracelight record`, but for the output. */
struct error *experiment_words(struct arena *arena, json_object *experiment, string_vector *words);

bool experiment_is_remote(json_object *experiment);

/** Its name, or else its target's, fit to name a folder. */
const char *experiment_title(struct arena *arena, json_object *experiment);

extern const struct saved_kind saved_experiments;
