/* Running one of our commands on another host. */
#pragma once

#include "cli/command.h"
#include "cli/remote/connecting.h"

/** Replace those words of a command line that name files here, after sending the files. */
typedef struct error *send_files_fn(struct job *job, struct command_line *line);

/** Take --host out of a command line, up to any `--`. *name stays NULL if it is not there. */
struct error *take_host_option(struct command_line *line, const char **name);

/** The row that shows that option in a command's help. */
extern const struct option_row host_option[];

/** Connect, and make a job to which files can be sent. */
struct error *job_open(const char *host, struct job **out);

/** Run it on our input and output, until it exits. */
struct error *job_run(struct job *job, const string_vector *words, int *status);

/** Run a whole command line there. `send_files` may be NULL. */
struct error *run_on_host(const char *host, struct command_line *line, send_files_fn *send_files);

/** If the name is of a file here, or of one of the user's own instruments, send that. */
struct error *send_instrument(struct job *job, struct arena *arena, const char **name);
