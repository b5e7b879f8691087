/*
 * What the files of `tracelight session` share. Each verb turns its options into requests to the
 * session daemon, and prints the replies in lttng's words.
 */
#pragma once

#include "cli/verbs.h"
#include "record/sessions/control.h"

#define NO_AGENTS "only the kernel (-k) and tracepoints (-u) can be traced"
#define NO_NETWORK "on the receiving machine, use --host with --stream DIR"

/* The exit statuses of lttng's that the verbs set by name. */
enum {
	EXIT_WARNING = 4,
	EXIT_NO_SESSION = 23,
	EXIT_FILE_EXISTS = 85,
	EXIT_BAD_LEVEL = 97,
};

extern const struct command *const life_cycle_verbs[],
	*const channel_verbs[], *const list_verbs[], *const output_verbs[],
							     *const trigger_verbs[],
								     *const saved_verbs[];

/* remote.c */

struct error *session_connect(struct invocation *invocation, const char *host);
struct error *ask_host(struct invocation *invocation, json_object *request, json_object **reply);

/** Bring the local copy of the named session's streamed trace up to date, and give its folder. */
struct error *find_streamed(struct invocation *invocation, const char **path);

/** Leave a process that goes on receiving `to_receive` after the command has returned. */
struct error *receive_in_background(struct invocation *invocation);

/* options.c */

extern const struct option_row session_option[], domain_options[], channel_options[],
	no_wait_option[];

struct error *require_domain(const struct invocation *invocation);

/** The values of channel_options, as the members of a channel in a request. The caller frees it. */
json_object *channel_settings(json_object *options);

/* requests.c */

/** A request with those of the options that the keys name. It lasts as long as the command. */
json_object *request_new(struct invocation *invocation, const char *verb, const char *keys);

/** The same, for the session that the first operand names, if there is one. */
json_object *request_on_operand(struct invocation *invocation, const char *verb);

/** Prints the reply's warnings. A refusal is an error, and sets lttng's exit status for it. */
struct error *ask(struct invocation *invocation, json_object *request, json_object **result);

/** For verbs that go on after a failure: prints the earlier error, and returns the later. */
struct error *keep_later_error(struct error *earlier, struct error *later);

/* channels.c */

struct error *rule_set_level(json_object *rule, const char *text, bool is_only);
struct error *rule_set_location(struct invocation *invocation, json_object *rule,
				const char *location);

/* list.c */

/** A rule as lttng lists it, such as "a:* (type: tracepoint) [enabled]", in the arena. */
const char *rule_text(struct arena *arena, json_object *rule);
