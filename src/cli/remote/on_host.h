/* Running one of our commands on another host. */
#pragma once

#include "cli/remote/connecting.h"

/** Replace those words of a command line that name files here, after sending the files. */
typedef struct error *send_files_fn(struct job *job, struct arena *arena, int argc, char **argv);

send_files_fn instruments_send_files;

/** Connect, and make a job to which files can be sent. */
struct error *job_open(const char *host, struct job **out);

/** Run it on our input and output, until it exits. */
struct error *job_run(struct job *job, const string_vector *words, int *status);

/** Both of those. `send_files` may be NULL. */
struct error *run_on_host(const char *host, int argc, char **argv, send_files_fn *send_files,
			  int *status);

/** If the name is of a file here, or of one of the user's own instruments, send that. */
struct error *send_instrument(struct job *job, struct arena *arena, const char **name);
