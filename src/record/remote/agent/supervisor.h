/*
 * A job is a command on the host. Its supervisor is a process that holds its pipes or terminal, so
 * that both outlive a connection. Agents reach the supervisor by the socket in the job's spool.
 * Output stays in its memory until a client has it, which works on a full disk too.
 */
#pragma once

#include "record/remote/wire.h"

#include <sys/types.h>

/** A file in the spool that the supervisor holds a lock on until the job has exited. */
#define JOB_RUNNING_FILE "running"

enum job_kind {
	JOB_RECORDING,	/* a command of Tracelight's, which goes on without a client */
	JOB_TRACELIGHT, /* any other of them */
	JOB_SHELL,	/* a line for the user's shell */
	JOB_TERMINAL,	/* that shell, on a terminal */
};

/* supervisor_child.c */

struct job_process {
	enum job_kind kind;
	pid_t pid;
	int input, outputs[2]; /* none of them blocks; -1 where there is none */
};

/** Start what a `start-job` request says, in a session of its own. */
struct error *job_process_start(json_object *request, struct job_process *process);

/** Take a terminal's size from a request, if that has one. */
void job_process_resize(const struct job_process *process, json_object *request);
