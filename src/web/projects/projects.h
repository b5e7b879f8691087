/*
 * A project is a named collection of traces: a folder in HOME/projects, in which each trace is a
 * folder, or a link to one. So every command that reads traces reads a project, too.
 */
#pragma once

#include "base/arena.h"
#include "base/format/json.h"

/** Add every project to a list, in order of name, each with its traces. */
struct error *projects_list(json_object *projects);

struct error *project_create(const char *project);

/** The same, unless it exists. */
struct error *project_ensure(const char *project);

/** The absolute path of a project that exists or, unless `trace` is NULL, of a trace in it. */
struct error *project_path(const char *project, const char *trace, char **path);

/** Where a new trace goes. Makes the project if it must. Fails if the name is taken. */
struct error *project_place(const char *project, const char *trace, char **path);

/** Add a link to a folder, which need not exist yet. */
struct error *project_link(const char *project, const char *trace, const char *folder);

/** Copy in a finished trace, or link to any trace. It appears whole or not at all. */
struct error *project_import(const char *project, const char *trace, const char *folder,
			     bool as_link);

/** The same, but the folder itself goes there. */
struct error *project_move_in(const char *project, const char *trace, const char *folder);

/* With `trace` NULL, these two act on the project. Neither touches what a link points to. */
struct error *project_rename(const char *project, const char *trace, const char *new_name);

/** Only traces go. A folder that holds other files stays, with those. */
struct error *project_delete(const char *project, const char *trace);

/* These take any trace's folder, in a project or not. */

/** Set the members `name`, `path`, `link`, `state` and `bytes`. */
void trace_describe(struct arena *arena, const char *path, json_object *to);

/** Delete a trace. Refused while it is recorded, or while a host has more of it to deliver. */
struct error *trace_discard(const char *folder);

/** The last name in a path, which a trace gets unless it is given another. */
NEVER_NULL char *trace_name_from(const char *path);
