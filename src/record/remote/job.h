/*
 * A job is one of Tracelight's commands that runs on a host as if it ran here. We poll the agent to
 * pass on input and signals, and to fetch output and the exit status. All of these are counted by
 * offset or serial number, so a job goes on where it was after the link is cut.
 */
#pragma once

#include "base/arena.h"
#include "record/remote/retry.h"

/* The signals to pass on: how many there have been, and a ring of the latest. */
struct job_signals {
	atomic_uint count;
	atomic_int numbers[256];
};

struct job {
	/* The caller sets these, and leaves the others zero. */
	struct link *link;
	struct retry_policy retries;
	bool takes_input; /* from our stdin */
	const struct job_signals *signals;
	struct transfer *transfer; /* of its trace, if that is streamed; the job's to close */

	/* The caller may read these. */
	char *spool, *spool_path;
	bool is_started, has_exited;
	int status;

	json_object *start; /* the request, until the job is started */
	bool knows_offsets; /* false for a resumed job, until the first reply */
	uint64_t output_ends[2], input_start, serial;
	struct text input;
	unsigned signals_sent;
	int files_sent;
	int polls_to_skip; /* while the trace is behind, since the job had nothing to say */
	bool output_is_closed, has_told_closed;
};

/** Unless it was started, its spool goes too. */
void job_fini(struct job *job);

/** Make its spool. */
struct error *job_prepare(struct job *job, bool streams);

/** Make a file in the spool. *there is its path, in the arena. */
struct error *job_send_bytes(struct job *job, struct arena *arena, const char *name,
			     const struct text *bytes, const char **there);

/** The same for one of our files, under the same last name. */
struct error *job_send_file(struct job *job, struct arena *arena, const char *path,
			    const char **there);

/** `words` begins with the command's name. It starts in job_follow(). */
void job_set_command(struct job *job, bool records, const string_vector *words);

/** Go on with the job whose trace `transfer` brings. */
void job_resume(struct job *job, struct transfer *transfer);

/** Until it has exited and its trace is whole. */
struct error *job_follow(struct job *job);
