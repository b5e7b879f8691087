/*
 * Hosts and experiments are saved by name, each as a JSON object in HOME/FOLDER/NAME.json with a
 * "version". The name is kept only in the file's name, so copying a file makes a new one.
 */
#pragma once

#include "base/format/json.h"

struct saved_kind {
	const char *folder;
	const char *noun; /* with its article */
	struct error *(*check)(json_object *object);
};

/** Whether it can name a file that is not hidden. Failures are ERROR_USAGE. */
struct error *saved_name_check(const char *noun, const char *name);

/** Save it under its member `name`. Without `may_replace`, an existing one fails with EEXIST. */
struct error *saved_write(const struct saved_kind *kind, json_object *object, bool may_replace);

/** It comes checked, and with its `name`. An absent one fails with ENOENT. */
struct error *saved_read(const struct saved_kind *kind, const char *name, json_object **object);
struct error *saved_delete(const struct saved_kind *kind, const char *name);

/** Add all of a kind to a list, in order of name. Files that cannot be used go in `problems`. */
void saved_read_all(const struct saved_kind *kind, json_object *objects, json_object *problems);
