/*
 * What the commands that have verbs share: `session`, `host` and `project`. A verb's options become
 * the members of a JSON object, since most go on as they are into a request or a saved file.
 */
#pragma once

#include "cli/command.h"
#include "record/sessions/client.h"

/** One run of a verb. */
struct invocation {
	struct command_line *line;
	struct arena *arena;
	int *status;
	json_object *options;
	const char **operands;
	size_t operand_count;
	json_object
		*messages; /* holds requests and results, so that they last as long as the verb */
	bool is_quiet, is_parsed;

	/* Only for `session`. */
	struct control_client client;
	const char *host;
	struct link *link;	     /* to that host; if set, requests go there, not to `client` */
	struct transfer *to_receive; /* a stream to go on receiving once the verb is done */
	json_object *refusal;	     /* of the last request that the daemon refused */
};

struct invocation invocation_new(struct command_line *line);
void invocation_fini(struct invocation *invocation);

/** Parse a verb's options, count its operands and run it. `skipped` words come before its name. */
struct error *invocation_run(struct invocation *invocation, const struct command *verb,
			     int skipped);

/** Run the verb that the command line names, or the command's first if it names none. */
struct error *verbs_run(struct command_line *line);

/** One line on stdout, unless --quiet, with any control bytes escaped. */
void say(const struct invocation *invocation, const char *format, ...) PRINTF_LIKE(2, 3);
void print_json(json_object *value);

/** Ask on stderr whether to go on with a deletion. */
struct error *confirm_deleting(void);

/* verb_options.c */

enum key_type {
	AS_FLAG,
	AS_CONSTANT,
	AS_TEXT,
	AS_PATH,       /* made absolute; it may be a file:// URL */
	AS_LOCAL_PATH, /* the same, but on this machine even with --host */
	AS_COUNT,
	AS_SIZE,
	AS_TIME,	 /* in nanoseconds */
	AS_MICROSECONDS, /* the same, but a bare number is microseconds, and inf is -1 */
	AS_LIST,	 /* it can be repeated, and is split at commas */
};

option_fn take_key, take_refused, take_ignored;

/** In a row, in place of TO(): set this member of the verb's options. */
#define TO_KEY(name, type) .take = take_key, .key = name, .number = type

/** Set it to a constant. Two options that disagree about a member are an error. */
#define KEY_IS(name, constant) TO_KEY(name, AS_CONSTANT), .text = constant

/* Hidden options of lttng's: they fail, warn, or ask for what always happens. */
#define REFUSED(reason) .take = take_refused, .text = reason, .need = VALUE_IF_JOINED
#define NO_EFFECT(reason) .take = take_ignored, .text = reason, .value = "VALUE"
#define IGNORED .take = take_ignored

extern const struct option_row json_option[], yes_option[];

struct error *absolute_path(const char *text, char **path);

/** Resolve relative paths from this folder of another host, not from our working directory. */
void paths_start_from(const char *directory);

/** Add the items of a list that is separated by commas. A backslash keeps a comma in its item. */
void list_add_split(json_object *list, const char *text);
