/*
 * The inside of the agent, shared by the files that implement its verbs. agent.c has the table of
 * verbs and gives each request a thread, so several verbs may run at once.
 */
#pragma once

#include "base/arena.h"
#include "record/remote/wire.h"

#include <sys/stat.h>

/* One request on its way through a verb. */
struct agent_call {
	struct arena *arena;
	json_object *request;
	const struct text *payload;
	json_object *result;
	struct text *result_payload;
	const char *code; /* of a refusal, unless the error's kind says it */
};

typedef struct error *agent_verb_fn(struct agent_call *call);

/* agent.c */

/** Put a request of the control protocol to the daemon. *reply is the caller's. */
struct error *agent_ask_daemon(json_object *request, json_object **reply);

/* agent_files.c */

agent_verb_fn agent_verb_list, agent_verb_read, agent_verb_write, agent_verb_make_folder;

/** A device or a pipe could hold us for ever. */
struct error *file_check_regular(const char *path, const struct stat *status);

/** Up to 1 MiB into an empty `part`, and the members of the result of `read` into `facts`. */
struct error *file_read_part(const char *path, uint64_t offset, struct text *part,
			     json_object *facts);
struct error *file_write_in_place(const char *path, uint64_t offset, const struct text *bytes);

/* agent_uploads.c */

agent_verb_fn agent_verb_upload, agent_verb_drop_upload;

/** Once no request is left. */
void uploads_drop_all(void);

/* agent_spools.c: a spool is a folder for one job or streamed session. */

#define SPOOL_TRACE "trace"

/** Such a name is safe in a path. */
bool is_spool_id(const char *name);

/** The folder of the spool that the request names. */
struct error *spool_find(struct agent_call *call, const char **path);

/** Whether its job or session may still write to its trace. */
struct error *spool_is_in_use(struct agent_call *call, const char *path, bool *is_in_use);
agent_verb_fn agent_verb_new_spool, agent_verb_drop_spool, agent_verb_spools, agent_verb_start_job,
	agent_verb_job;

/* agent_pull.c */

/** At most this much of the trace in a spool has yet to be delivered. */
uint64_t spool_waiting_bytes(struct arena *arena, const char *trace);
agent_verb_fn agent_verb_pull, agent_verb_spool_starts;
