/*
 * The far end of a link. It passes the control protocol's requests to its user's daemon, and adds
 * the verbs that docs/agent-protocol.md defines. It keeps nothing: what must outlive a connection
 * is in the daemon, in a job's supervisor, or on disk.
 */
#pragma once

#include "base/error.h"

/** Greet, and answer requests from stdin on stdout until that ends. */
struct error *agent_run(void);

/** Run as a job's supervisor, in a process that the agent started. Returns once it has forked. */
struct error *agent_supervise_job(void);
