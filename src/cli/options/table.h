/*
 * Commands and their options, declared as tables. Parsing (parse.h), --help (help.h), the manual
 * pages and shell completion all come from these, so a new option is one new row:
 *
 *	#define OPTIONS_TYPE struct info_job
 *	static const struct option_row rows[] = {
 *		{ "json", 0, NULL, "As one JSON object", TO(as_json) },
 *		{ "output", 'o', "FILE", "Write it here", TO(path), .completes = COMPLETE_FILES },
 *		{ 0 },
 *	};
 *
 * A table is in the order in which help shows it, and may have headings and text among its options.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct command_line;
struct invocation;
struct option_use;
struct time_point;

/* What the shell offers for a value or an operand. packaging/manual/complete.* know these names. */
#define COMPLETE_FILES "files"
#define COMPLETE_FOLDERS "folders"
#define COMPLETE_TRACES "traces" /* folders and packs */
#define COMPLETE_PIDS "pids"
#define COMPLETE_HOSTS "hosts"
#define COMPLETE_COMMANDS "commands"
#define COMPLETE_INSTRUMENTS "instruments"

/** One of the words that a value or an operand may be. A list of them ends with a zeroed one. */
struct choice {
	const char *name;
	const char *help; /* either every choice of a list has it, or none */
	unsigned number;  /* this and `data` are for the code that acts on the choice */
	const void *data;
};

enum row_kind {
	ROW_OPTION,
	ROW_TERM, /* something else that is typed, and what it means */
	ROW_HEADING,
	ROW_TEXT,
};

enum value_need {
	VALUE_REQUIRED,
	VALUE_IF_JOINED, /* it may be left out, and otherwise follows an = */
	VALUE_IF_GIVEN,	 /* the same, but it may also be the next word */
};

typedef struct error *option_fn(const struct option_use *use);
typedef struct error *verb_fn(struct invocation *invocation);

/** A table of these ends with a zeroed one. Where two rows have one letter, the first gets it. */
struct option_row { // NOLINT(clang-analyzer-optin.performance.Padding): the order suits the rows
	const char *name;  /* without its dashes; NULL if there is only a letter */
	char letter;	   /* 0 if there is only a name */
	const char *value; /* what help calls the value; NULL if the option takes none */
	const char *help;  /* NULL hides the option */

	option_fn *take; /* NULL if the row is only shown, as for a second form of an option */
	size_t offset;	 /* of the destination, in the structure that is being filled */
	unsigned number; /* with `key` and `text`, lets one `take` serve several rows */
	const char *key, *text;

	enum value_need need;
	const struct choice *choices;
	const char *completes;
	bool is_local; /* it concerns this machine, so --host does not pass it on */

	enum row_kind kind;
	const struct option_row *included;
};

/* The standard ways to take an option, among which TO() chooses. */
option_fn take_flag, take_text, take_repeated, take_choice, take_integer, take_time_point;

/** Have `function` take the option, with this member of OPTIONS_TYPE as its destination. */
#define TO_WITH(member, function) .offset = offsetof(OPTIONS_TYPE, member), .take = function

/**
 * Store the option in this member, in the way that suits its type. An enum gets the number of the
 * choice that was named or, if the row has no choices, the row's own number.
 */
// clang-format off
#define TO(member) TO_WITH(member, _Generic(&((OPTIONS_TYPE *)0)->member, \
	bool *: take_flag, const char **: take_text, string_vector *: take_repeated, \
	unsigned *: take_choice, int64_t *: take_integer, struct time_point *: take_time_point))

/* Rows that are not options. An included table may fill a member of OPTIONS_TYPE. */
#define TERM(term, meaning) { .kind = ROW_TERM, .name = term, .help = meaning }
#define HEADING(heading) { .kind = ROW_HEADING, .help = heading }
#define TEXT(paragraph) { .kind = ROW_TEXT, .help = paragraph }
#define INCLUDE(table) { .included = table }
#define INCLUDE_FOR(member, table) { .included = table, .offset = offsetof(OPTIONS_TYPE, member) }
// clang-format on

/** The program itself, one of its commands, or a verb of a command, as in `session create`. */
struct command {
	const char *name;
	const char *alias;   /* a verb's other name */
	const char *link;    /* run under this name, the program is this command */
	const char *summary; /* NULL keeps it out of the lists, and gives it no manual page */
	const char *usage;   /* what follows the name, a line for each form; a verb needs none */
	const char *about;   /* the summary, unless set */
	const char *examples, *exit_status;

	const struct option_row *options;
	bool stops_at_operand;		    /* all that follows the first is operands too */
	const struct choice *keywords;	    /* what the first operand may be */
	const char *completes;		    /* the other operands */
	const struct command *const *verbs; /* ends with NULL */

	struct error *(*run)(struct command_line *line);
	int failure_status; /* if set, the status of every failure, wrong usage included */

	/* Only for a verb: see VERB() and cli/verbs.h. */
	verb_fn *run_verb;
	const char *operands;
	size_t operands_min, operands_max;
	bool parses_its_options; /* it gets them among its operands */
};

/** A row of `verbs`: its operands as help shows them, how many there may be, and then the rest. */
// clang-format off
#define VERB(word, form, least, most, function, table, ...) &(const struct command){ \
	.name = word, .operands = form, .operands_min = least, .operands_max = most, \
	.run_verb = function, .options = table, .summary = __VA_ARGS__ }
#define INCLUDE_VERBS(list) &(const struct command){ .verbs = list }
// clang-format on

typedef VECTOR(const struct command *) command_vector;
typedef VECTOR(struct option_row) option_row_vector;

/** Add the rows of a table, which may be NULL, with those of the tables that it includes. */
void table_flatten(const struct option_row *table, option_row_vector *rows);

/** Add the verbs of a command, with those of the lists that it includes. */
void command_list_verbs(const struct command *command, command_vector *verbs);

/** By name or alias. NULL if there is none. */
const struct command *command_find_verb(const struct command *command, const char *name);

/** In any letter case. NULL if there is none, or if `name` is NULL. */
const struct choice *choice_find(const struct choice *choices, const char *name);

/** "a, b, c", in the arena. */
const char *choice_names(struct arena *arena, const struct choice *choices);
