/* What the commands that reach other hosts share: connecting, Ctrl-C, and following jobs. */
#pragma once

#include "record/remote/job.h"

/** Until follow_jobs(), an interrupt makes whatever waits for a host fail. */
struct error *connect_to_host(const char *name, struct link **link);

/** How to retry a cut link while the user waits: for an hour, with messages. */
extern const struct retry_policy foreground_retries;

/** A new job, which is one command run on a host. It takes over the link. */
struct job *job_on(struct link *link);
void job_free(struct job *job);
DEFINE_AUTO(job_free, struct job *)

typedef VECTOR(struct job *) job_vector;

#define AUTO_JOBS __attribute__((cleanup(jobs_fini)))
void jobs_fini(job_vector *jobs);

/**
 * Run the jobs at the same time, passing signals on to them; a third SIGINT or SIGTERM gives up.
 * Prints what each has streamed. *status is the first exit status that is not 0.
 */
struct error *follow_jobs(const job_vector *jobs, int *status);

/** Fetch a trace that is on the host into a new folder. */
struct error *fetch_trace(struct link *link, const char *path, const char *folder);

/** Add how to go on with a transfer to the error that stopped it. */
struct error *advise_resuming(struct error *err, const struct transfer *transfer);
