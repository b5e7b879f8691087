/* The files that are installed with the program, found from where it is. */
#pragma once

#include "base/error.h"

enum installed_folder {
	INSTALLED_HELPERS,
	INSTALLED_INSTRUMENTS,
};

/** Of a file that must be there, or with "" of the folder. *path is the caller's to free. */
struct error *installed_path(enum installed_folder folder, const char *name, char **path);

/** Add one of the helpers to LD_PRELOAD, for the command to inherit. */
struct error *preload_helper(const char *name);
