/* A command that is a table of verbs, with the option tables of session.h. */
#pragma once

#include "cli/session/session.h"

struct verb_command {
	const char *name;
	const char *about, *examples;
	const struct session_verb *verbs; /* the first runs if none is named */
	size_t verb_count;
};

struct error *verbs_run(const struct verb_command *command, int argc, char **argv, int *status);

/** Ask on stderr whether to go on with a deletion. */
struct error *confirm_deleting(void);
