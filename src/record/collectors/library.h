/*
 * The library of instruments that can be chosen by name: the built-in ones, and the user's in
 * HOME/instruments. A user's instrument replaces a built-in one of the same name.
 */
#pragma once

#include "trace/instruments/dtracelet.h"

struct library_entry {
	const char *id;
	const char *path;
	bool is_built_in;
	const struct dtracelet *definition; /* NULL if the file is faulty */
	const char *obstacle;		    /* why it cannot run here; NULL if it can */
};

typedef VECTOR(struct library_entry) library_entry_vector;

/** The built-in ones, then the user's, each by id. Runs their validation scripts. */
struct error *library_list(struct arena *arena, const char *home, library_entry_vector *entries);

/**
 * Load by id in any letter case, or from a file if `name` has a slash, ends in .xml or is no id.
 * With `home` NULL, only built-in ids are known. An unknown name is ERROR_USAGE.
 */
struct error *library_find(struct arena *arena, const char *home, const char *name,
			   struct dtracelet **out);

/** Write a working example under this id, for the user to edit. */
struct error *library_create(struct arena *arena, const char *home, const char *id,
			     const char **path);

/** Why it cannot run here, or NULL. Runs its validation script. */
struct error *instrument_check(const struct dtracelet *instrument);
