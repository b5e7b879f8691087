/* What the files that implement the agent's verbs share. Several may run at once. */
#pragma once

#include "base/arena.h"
#include "record/remote/wire.h"

#include <sys/stat.h>

/* One request on its way through a verb. */
struct errand {
	struct arena *arena;
	json_object *request;
	const struct text *payload;
	json_object *result;
	struct text *result_payload;
	const char *code; /* of a refusal, unless the error's kind says it */
};

typedef struct error *errand_fn(struct errand *errand);

/* agent.c */

/** Put a request of the control protocol to the daemon. *reply is the caller's. */
struct error *agent_ask_daemon(json_object *request, json_object **reply);

/* agent_files.c */

errand_fn errand_list, errand_read, errand_write, errand_make_folder;

/** A device or a pipe could hold us for ever. */
struct error *file_check_regular(const char *path, const struct stat *status);

/** Up to 1 MiB into an empty `part`, and the members of the result of `read` into `facts`. */
struct error *file_read_part(const char *path, uint64_t offset, struct text *part,
			     json_object *facts);
struct error *file_write_in_place(const char *path, uint64_t offset, const struct text *bytes);

/* agent_uploads.c */

errand_fn errand_upload, errand_drop_upload;

/** Once no request is left. */
void uploads_drop_all(void);

/* agent_spools.c: a spool is a folder for one job or streamed session. */

#define SPOOL_TRACE "trace"

/** Such a name is safe in a path. */
bool is_spool_id(const char *name);

/** The folder of the spool that the request names. */
struct error *spool_find(struct errand *errand, const char **path);

/** Whether its job or session may still write to its trace. */
struct error *spool_is_in_use(struct errand *errand, const char *path, bool *is_in_use);
errand_fn errand_new_spool, errand_drop_spool, errand_spools, errand_start_job, errand_job;

/* agent_pull.c */

/** At most this much of the trace in a spool has yet to be delivered. */
uint64_t spool_waiting_bytes(struct arena *arena, const char *trace);
errand_fn errand_pull, errand_spool_starts;
