/*
 * The inside of control.h, shared by the files that implement its verbs.
 *
 * A struct control holds the sessions and the triggers. control.c has the table of verbs: it checks
 * a request, finds its session, and calls the verb with a struct call. Each other file has the
 * verbs of one subject, and the sections below say which. A new verb is a function there and a row
 * in the table.
 *
 * These files have one header because they call one another. `create` loads a whole session, so it
 * uses every subject's loader, and `describe` every subject's describer. Rotations, snapshots and
 * triggers act on sessions, whose ticks and endings run them in turn.
 */
#pragma once

#include "base/os/sudo.h"
#include "record/recorder/recorder.h"
#include "record/sessions/control.h"

#define NAME_LIMIT 200
#define SESSION_LIMIT 256
#define CHANNEL_LIMIT 256
#define RULE_LIMIT 4096

struct rotation {
	uint64_t period_ns, size; /* 0 for no such schedule */
	uint64_t due_ns;
	uint64_t bytes_archived;
	bool has_run; /* the session has run since the last rotation */
};

/* Its folder is the session's path. An id of 0 means that there is none. */
struct snapshot_output {
	uint64_t id;
	const char *name;
	uint64_t max_size;
};

struct session {
	struct session_config *config;
	struct recorder *recorder; /* from the first start */
	const char *run_path;	   /* the session's path, or its run-N there; NULL in other modes */
	const char *destination;   /* of a streamed trace, on the client's machine */
	struct sudo_user user;	   /* who created it, and owns what it writes */
	bool is_started;
	bool snapshots_on_finishing;
	uint64_t poll_due_ns;
	struct error *failure; /* what stopped it between requests */
	struct rotation rotation;
	struct snapshot_output output;
	uint64_t last_output_id;
	string_vector snapshots; /* the folders written so far */
};

struct control {
	VECTOR(struct session *) sessions;
	struct session *current;
	VECTOR(struct trigger *) triggers;
};

/* One request on its way through a verb. */
struct call {
	struct control *control;
	struct arena *arena;
	json_object *request;
	struct session *session; /* for a verb that acts on one */
	json_object *result;
	const char *code; /* of the failure, where the protocol has one for it */
};

typedef struct error *verb_fn(struct call *call);

#define REFUSE(call, its_code, ...) \
	((call)->code = (its_code), error_new(ERROR_FAILED, __VA_ARGS__))

/** Add a warning to the reply being made or, between requests, to the log. */
void control_warn(const char *format, ...) PRINTF_LIKE(1, 2);

/** NULL if there is none. */
struct session *control_find_session(const struct control *control, const char *name);

/** The name of a session whose daemon died: this one or, for NULL, any. NULL if there is none. */
const char *control_find_abandoned(struct call *call, const char *name);

/* session.c */

struct error *path_check(const char *path);

/** Now, as in 20240131-235959. */
const char *date_stamp(struct arena *arena);

struct session *session_new(const char *name);
void session_free(struct session *session);
DEFINE_AUTO(session_free, struct session *)
struct error *session_set_mode(struct session *session, const char *mode);
struct error *session_start(struct session *session);
struct error *session_stop(struct session *session);
uint64_t session_tick(struct session *session);
json_object *session_describe(const struct session *session);

/* life_cycle.c */

verb_fn verb_create, verb_configure, verb_start, verb_stop, verb_clear, verb_destroy;
verb_fn verb_set_session, verb_describe, verb_sessions;

/** Always ends and frees the session. Unless NULL, *description is its last, and the caller's. */
struct error *session_finish(struct control *control, struct session *session,
			     json_object **description);

/* checkpoint.c: the channels, rules and trackers of a config, to go back to. */

struct checkpoint *checkpoint_take(struct arena *arena, const struct session_config *config);
void checkpoint_restore(const struct checkpoint *checkpoint, struct session_config *config);

/* channels.c */

extern const char *const domain_names[DOMAIN_COUNT];

/** The `domain` of an object. */
struct error *domain_parse(json_object *object, enum domain_kind *domain);

/** The channel that the request names, or the default one. */
struct error *channel_find(struct call *call, struct channel **out);
struct error *channel_find_or_add(struct call *call, struct channel **out);

struct error *channel_configure(struct call *call, json_object *settings);
struct error *channel_load(struct call *call, json_object *description);
void channel_describe(const struct channel *channel, json_object *to);
verb_fn verb_enable_channel, verb_disable_channel, verb_add_context;

/* rules.c */

struct error *rule_add(struct call *call, struct session_config *config, struct channel *channel,
		       json_object *description);
void rule_describe(const struct rule *rule, json_object *to);
verb_fn verb_enable_event, verb_disable_event;

/* trackers.c */

struct error *tracker_load(struct call *call, json_object *description);
void trackers_describe(const struct session_config *config, json_object *list);
verb_fn verb_track, verb_untrack;

/* rotation.c */

struct error *session_rotate(struct session *session, char **path);
struct error *rotation_load(struct call *call, json_object *schedules);

/** Rotate if a schedule says so, and bring *due_ns forward to the next time that one will. */
struct error *rotation_tick(struct session *session, uint64_t *due_ns);
verb_fn verb_rotate, verb_enable_rotation, verb_disable_rotation;

/* snapshots.c */

/** `output` may override the session's name, path and max_size. The session owns *path. */
struct error *session_snapshot(struct session *session, json_object *output,
			       struct snapshot_request window, const char **path);
struct error *snapshot_output_check(json_object *output);
void snapshot_output_set(struct session *session, json_object *output);
verb_fn verb_snapshot, verb_add_output, verb_delete_output;

/* triggers.c */

uint64_t triggers_tick(struct control *control);
void triggers_hurry(struct control *control);

/**
 * Run the actions of every hit so far. A snapshot that waits for time to pass after its hit goes on
 * waiting, unless it is of the session `ending`, which may be NULL.
 */
void triggers_catch_up(struct control *control, const struct session *ending);
void trigger_free(struct trigger *trigger);
verb_fn verb_add_trigger, verb_remove_trigger, verb_triggers;

/* finished.c */

/** `recording` has the `id` and the `folder` of what the session wrote, where it has them. */
struct error *finished_add(json_object *description, json_object *recording);
verb_fn verb_finished, verb_delete;

/* providers.c: what there is to trace, and recovery. */

verb_fn verb_providers, verb_recover;
