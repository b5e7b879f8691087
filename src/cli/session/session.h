/*
 * What the files of `tracelight session` share. A verb's options are a table, which turns them into
 * the members of a JSON object; the verb makes requests of those, and prints what comes back.
 */
#pragma once

#include "base/arena.h"
#include "cli/command.h"
#include "record/sessions/client.h"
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

enum option_kind {
	/* With no argument */
	OPTION_FLAG,
	OPTION_CHOICE, /* sets its member to `value`; two that disagree are an error */
	OPTION_MET,    /* asks for what always happens */
	/* With one, which help calls `value` */
	OPTION_TEXT,
	OPTION_PATH,	 /* made absolute; may be a file:// URL */
	OPTION_OUR_PATH, /* the same, but on this machine even with --host */
	OPTION_COUNT,
	OPTION_SIZE,
	OPTION_TIME,	     /* to nanoseconds */
	OPTION_MICROSECONDS, /* the same, but a bare number is microseconds, and inf is -1 */
	OPTION_LIST,	     /* can be repeated, and is split at commas */
	OPTION_IDS,	     /* a list that may be left out */
	OPTION_TUNING,	     /* of something that we do not have, and do not need: a warning */
	OPTION_REFUSED,	     /* `help` says why */
};

/* A table ends with a zeroed row, whose `more` may lead to another. */
struct verb_option {
	const char *name;
	char letter;
	enum option_kind kind;
	const char *key;
	const char *value;
	const char *help;
	const struct verb_option *more;
};

struct invocation {
	const char *command;
	struct arena *arena;
	struct control_client client;
	const char *host;
	struct link *link;	     /* to that, which then takes the client's place */
	struct transfer *to_receive; /* once the verb is done */
	json_object *options;
	char **operands;
	int operand_count;
	json_object *messages; /* so that requests and results last as long as the command */
	json_object *refusal;  /* the last */
	bool is_quiet, is_parsed;
	int *status;
};

struct session_verb {
	const char *name, *alias;
	const char *operands; /* as help shows them */
	const char *summary;
	int operands_min, operands_max;
	const struct verb_option *options;
	struct error *(*run)(struct invocation *invocation);
	bool parses_its_operands; /* options included */
	const char *more_help;
};

extern const struct session_verb create_command, configure_command, start_command, stop_command,
	clear_command, destroy_command, delete_command, set_session_command, recover_command,
	view_command, daemon_command, enable_channel_command, disable_channel_command,
	enable_event_command, disable_event_command, add_context_command, track_command,
	untrack_command, list_command, status_command, snapshot_command, rotate_command,
	enable_rotation_command, disable_rotation_command, save_command, load_command,
	add_trigger_command, list_triggers_command, remove_trigger_command;

/* session.c */

#define AUTO_INVOCATION __attribute__((cleanup(invocation_fini)))

struct invocation invocation_new(const char *command, int *status);
void invocation_fini(struct invocation *invocation);

/** argv[0] is the verb's name. */
struct error *invocation_run(struct invocation *invocation, const struct session_verb *verb,
			     int argc, char **argv);

/* session_remote.c */

struct error *session_connect(struct invocation *invocation, const char *host);
struct error *ask_host(struct invocation *invocation, json_object *request, json_object **reply);

/** The folder here of the session that the operand names. */
struct error *find_streamed(struct invocation *invocation, const char **path);
struct error *receive_in_background(struct invocation *invocation);

/* session_options.c */

extern const struct verb_option json_option[], yes_option[], session_option[], domain_options[],
	channel_options[];

/** Into `values`. Moves the operands to the end of argv, and says where they start. */
struct error *options_parse(const struct verb_option *table, int argc, char **argv,
			    bool stops_at_operand, json_object *values, int *first_operand);
void options_print_help(const struct verb_option *table);
struct error *absolute_path(const char *text, char **path);

/** Have that start from this folder of another host, and not from our working directory. */
void paths_start_from(const char *directory);
void list_add_split(json_object *list, const char *text);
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

/** One line on stdout, unless --quiet, with any control bytes escaped. */
void say(const struct invocation *invocation, const char *format, ...) PRINTF_LIKE(2, 3);
void print_json(json_object *value);

/* session_channels.c */

struct error *rule_set_level(json_object *rule, const char *text, bool is_only);
struct error *rule_set_location(struct invocation *invocation, json_object *rule,
				const char *location);

/* session_list.c */

/** "a:* (type: tracepoint) ...", in the arena. */
const char *rule_text(struct arena *arena, json_object *rule);
