/*
 * Things that are saved by name, each as HOME/FOLDER/NAME.json with a "version". A file's name is
 * the thing's, so a copied file is another thing.
 */
#pragma once

#include "base/format/json.h"

struct saved_kind {
	const char *folder;
	const char *noun; /* with its article */
	struct error *(*check)(json_object *thing);
};

/** Whether it can name a file that is not hidden. Failures are ERROR_USAGE. */
struct error *saved_name_check(const char *noun, const char *name);

/** Under its member `name`. Without `may_replace`, an existing one fails with EEXIST. */
struct error *saved_write(const struct saved_kind *kind, json_object *thing, bool may_replace);

/** It comes checked, and with its `name`. An absent one fails with ENOENT. */
struct error *saved_read(const struct saved_kind *kind, const char *name, json_object **thing);
struct error *saved_delete(const struct saved_kind *kind, const char *name);

/** Add them all to a list, by name. Files that cannot be used are told in `problems`. */
void saved_read_all(const struct saved_kind *kind, json_object *things, json_object *problems);
