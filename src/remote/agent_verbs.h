/* What the files that implement the agent's verbs share. Several may run at once. */
#pragma once

#include "base/arena.h"
#include "remote/wire.h"

/* One request on its way through a verb. */
struct errand {
	struct arena *arena;
	json_object *request;
	const struct text *payload;
	json_object *result;
	struct text *result_payload;
};

typedef struct error *errand_fn(struct errand *errand);

/* agent.c */

/** Put a request of the control protocol to the daemon. *reply is the caller's. */
struct error *agent_ask_daemon(json_object *request, json_object **reply);

/* agent_files.c */

errand_fn errand_list, errand_read, errand_write, errand_make_folder;

/* agent_spools.c: a spool is a folder for one job or streamed session. */

#define SPOOL_TRACE "trace"

/** The folder of the spool that the request names. */
struct error *spool_find(struct errand *errand, const char **path);

/** Whether its job or session may still write to its trace. */
struct error *spool_is_in_use(struct errand *errand, const char *path, bool *is_in_use);
errand_fn errand_new_spool, errand_drop_spool, errand_spools, errand_start_job, errand_job;

/* agent_pull.c */

errand_fn errand_pull;
