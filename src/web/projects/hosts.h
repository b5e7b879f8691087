/* Saved hosts: the JSON objects that docs/remote.md describes. */
#pragma once

#include "base/arena.h"
#include "record/remote/host.h"
#include "web/projects/saved_files.h"

extern const struct saved_kind saved_hosts;

/** Check it, fill in what it leaves out, and save it. */
struct error *host_save(json_object *host, bool may_replace);
struct error *host_remove(const char *name);

/**
 * The host of this name: a saved one, this machine, or else whatever ssh makes of the name. Its
 * strings are in the arena.
 */
struct error *host_find(struct arena *arena, const char *name, struct host *host);
