#include "cli/options/parse.h"

#include "base/text.h"
#include "cli/options/help.h"
#include "trace/time_range.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>

/* For a long name, getopt_long returns this plus the index of the row. */
#define FIRST_ROW 256

struct error *take_flag(const struct option_use *use)
{
	*(bool *)use->to = true;
	return NULL;
}

struct error *take_text(const struct option_use *use)
{
	*(const char **)use->to = use->text;
	return NULL;
}

struct error *take_repeated(const struct option_use *use)
{
	vector_push((string_vector *)use->to, use->text);
	return NULL;
}

struct error *option_choose(const struct option_use *use, const char *word, unsigned *number)
{
	const struct choice *choice = choice_find(use->row->choices, word);
	if (!choice)
		return error_new(ERROR_USAGE, "--%s '%s' is not supported; it takes %s",
				 use->row->name, word,
				 choice_names(use->line->arena, use->row->choices));
	*number = choice->number;
	return NULL;
}

struct error *take_choice(const struct option_use *use)
{
	*(unsigned *)use->to = use->row->number;
	return use->row->choices ? option_choose(use, use->text, use->to) : NULL;
}

struct error *take_integer(const struct option_use *use)
{
	char *end;
	errno = 0;
	*(int64_t *)use->to = strtoll(use->text, &end, 10);
	if (errno || end == use->text || *end)
		return error_new(ERROR_USAGE, "--%s takes a whole number, not '%s'", use->row->name,
				 use->text);
	return NULL;
}

struct error *take_time_point(const struct option_use *use)
{
	return time_point_parse(use->text, use->to);
}

static struct error *take_help(const struct option_use *use)
{
	help_print(stdout, use->line->parent, use->line->command);
	return command_answered(use->line);
}

struct error *command_answered(struct command_line *line)
{
	line->is_answered = fflush(stdout) == 0;
	return error_os(errno, "writing the output");
}

/* Say in our own words why getopt_long failed. `first_unread` is what optind was before. */
static struct error *syntax_error(char **argv, const struct option *names, int first_unread,
				  bool lacks_value)
{
	const char *word = argv[optind - 1];
	const char letter[] = { '-', (char)optopt, '\0' };
	if (optind == first_unread || strncmp(word, "--", 2) != 0)
		word = letter;
	int length = (int)strcspn(word, "=");
	if (lacks_value)
		return error_new(ERROR_USAGE, "option %s needs a value", word);
	if (optopt && word != letter)
		return error_new(ERROR_USAGE, "option %.*s takes no value", length, word);
	AUTO_TEXT struct text longer = { 0 };
	for (; word != letter && length > 2 && names->name; names++)
		if (strncmp(names->name, word + 2, length - 2) == 0)
			text_printf(&longer, "%s--%s", longer.length ? ", " : "", names->name);
	if (longer.length)
		return error_new(ERROR_USAGE, "option %.*s is ambiguous: it may be %s", length,
				 word, longer.bytes);
	return error_new(ERROR_USAGE, "unknown option %.*s", length, word);
}

static void pass_on(struct command_line *line, const struct option_row *row, const char *text)
{
	vector_push(&line->passed_on, row->name ? arena_printf(line->arena, "--%s%s%s", row->name,
							       text ? "=" : "", text ?: "")
						: arena_printf(line->arena, "-%c", row->letter));
	if (text && !row->name)
		vector_push(&line->passed_on, text);
}

struct error *options_parse_table(struct command_line *line, const struct option_row *table,
				  void *settings)
{
	AUTO_VECTOR option_row_vector rows = { 0 };
	vector_push(&rows, (struct option_row){ "help", 'h', .take = take_help });
	table_flatten(table, &rows);

	const struct option_row *by_letter[FIRST_ROW] = { 0 };
	struct option *names = ARENA_ARRAY(line->arena, struct option, rows.count + 1),
		      *name = names;
	AUTO_TEXT struct text letters = { 0 };
	text_printf(&letters, "%s:", line->command->stops_at_operand ? "+" : "");
	vector_foreach(row, &rows) {
		int has_arg = row->need != VALUE_REQUIRED ? optional_argument : row->value != NULL;
		if (row->take && row->name)
			*name++ = (struct option){ row->name, has_arg, NULL,
						   FIRST_ROW + (int)(row - rows.items) };
		if (row->take && row->letter && !by_letter[(int)row->letter]) {
			by_letter[(int)row->letter] = row;
			text_printf(&letters, "%c%.*s", row->letter, has_arg, "::");
		}
	}

	char **argv = line->argv;
	optind = 0; // so that getopt_long starts afresh
	for (int first_unread = 0, found;
	     (found = getopt_long(line->argc, argv, letters.bytes, names, NULL)) >= 0;
	     first_unread = optind) {
		if (found == '?' || found == ':')
			return syntax_error(argv, names, first_unread, found == ':');
		const struct option_row *row =
			found < FIRST_ROW ? by_letter[found] : &rows.items[found - FIRST_ROW];
		const char *text = optarg;
		if (row->need == VALUE_IF_GIVEN && !text && argv[optind] && argv[optind][0] != '-')
			text = argv[optind++];
		void *to = settings ? (char *)settings + row->offset : NULL;
		TRY(row->take(&(struct option_use){ row, text, to, line }));
		if (!row->is_local)
			pass_on(line, row, text);
	}
	line->operands = (const char **)argv + optind;
	line->operand_count = line->argc - optind;
	return NULL;
}

struct error *options_parse(struct command_line *line, void *settings)
{
	return options_parse_table(line, line->command->options, settings);
}

struct error *command_run(const struct command *command, int argc, char **argv, int *status)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct command_line line = {
		.command = command, .argc = argc, .argv = argv, .arena = arena
	};
	AUTO(error_free) struct error *err = command->run(&line);
	vector_fini(&line.passed_on);
	*status = line.status;
	return line.is_answered ? NULL : TAKE(err);
}
