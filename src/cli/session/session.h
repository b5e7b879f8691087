/*
 * What the files of `tracelight session` share. Each verb turns its options into requests to the
 * session daemon, and prints the replies in lttng's words.
 */
#pragma once

#include "cli/verbs.h"
#include "record/sessions/control.h"

#define NO_AGENTS "only the kernel (-k) and tracepoints (-u) can be traced"
#define NO_NETWORK "on the receiving machine, use --host with --stream DIR"

/* Some of lttng's exit statuses */
enum {
	EXIT_WARNING = 4,
	EXIT_NO_SESSION = 23,
	EXIT_FILE_EXISTS = 85,
	EXIT_BAD_LEVEL = 97,
};

extern const struct command create_verb, configure_verb, start_verb, stop_verb, clear_verb,
	destroy_verb, delete_verb, set_session_verb, recover_verb, view_verb, daemon_verb,
	enable_channel_verb, disable_channel_verb, enable_event_verb, disable_event_verb,
	add_context_verb, track_verb, untrack_verb, list_verb, status_verb, snapshot_verb,
	rotate_verb, enable_rotation_verb, disable_rotation_verb, save_verb, load_verb,
	add_trigger_verb, list_triggers_verb, remove_trigger_verb;

/* session_remote.c */

struct error *session_connect(struct invocation *invocation, const char *host);
struct error *ask_host(struct invocation *invocation, json_object *request, json_object **reply);

/** The folder here of the session that the operand names. */
struct error *find_streamed(struct invocation *invocation, const char **path);
struct error *receive_in_background(struct invocation *invocation);

/* session_options.c */

extern const struct option_row session_option[], domain_options[], channel_options[],
	no_wait_option[];

struct error *require_domain(const struct invocation *invocation);

/** What channel_options gave, as a channel has it. The caller frees it. */
json_object *channel_settings(json_object *options);

/* session_requests.c */

/** A request with those of the options that the keys name. It lasts as long as the command. */
json_object *request_new(struct invocation *invocation, const char *verb, const char *keys);

/** The same, for the session that the first operand names, if there is one. */
json_object *request_on_operand(struct invocation *invocation, const char *verb);

/** Prints the reply's warnings. A refusal is an error, and sets lttng's exit status for it. */
struct error *ask(struct invocation *invocation, json_object *request, json_object **result);

/** For verbs that go on after a failure: prints the earlier error, and returns the later. */
struct error *carry_on(struct error *earlier, struct error *later);

/* session_channels.c */

struct error *rule_set_level(json_object *rule, const char *text, bool is_only);
struct error *rule_set_location(struct invocation *invocation, json_object *rule,
				const char *location);

/* session_list.c */

/** "a:* (type: tracepoint) ...", in the arena. */
const char *rule_text(struct arena *arena, json_object *rule);
