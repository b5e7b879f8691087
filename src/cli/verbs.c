#include "cli/verbs.h"

#include "cli/options/help.h"
#include "cli/remote/connecting.h"
#include "print/fields_text.h"

struct invocation invocation_new(struct command_line *line)
{
	return (struct invocation){ .line = line,
				    .arena = line->arena,
				    .status = &line->status,
				    .options = json_object_new_object(),
				    .messages = json_object_new_array() };
}

void invocation_fini(struct invocation *invocation)
{
	control_client_fini(&invocation->client);
	auto_transfer_close(&invocation->to_receive);
	auto_link_free(&invocation->link);
	json_object_put(invocation->options);
	json_object_put(invocation->messages);
}

struct error *invocation_run(struct invocation *invocation, const struct command *verb, int skipped)
{
	struct command_line *line = invocation->line;
	line->parent = line->command;
	line->command = verb;
	line->argc -= skipped;
	line->argv += skipped;
	line->operands = (const char **)line->argv + 1;
	line->operand_count = line->argc - 1;
	if (!verb->parses_its_options)
		TRY(options_parse(line, invocation->options));
	if (line->operand_count < verb->operands_min)
		return error_new(ERROR_FAILED, "%s needs %s", verb->name, verb->operands);
	if (line->operand_count > verb->operands_max)
		return error_new(ERROR_FAILED, "%s does not expect '%s'", verb->name,
				 line->operands[verb->operands_max]);
	invocation->operands = line->operands;
	invocation->operand_count = line->operand_count;
	invocation->is_parsed = true;
	return verb->run_verb(invocation);
}

struct error *verbs_run(struct command_line *line)
{
	const char *word = line->argv[1] ?: "-";
	if (WORD_INDEX(((const char *[]){ "-h", "--help", "help" }), word) >= 0) {
		help_print(stdout, NULL, line->command);
		return command_answered(line);
	}
	bool is_named = *word != '-';
	const struct command *verb =
		is_named ? command_find_verb(line->command, word) : line->command->verbs[0];
	if (!verb)
		return error_new(ERROR_USAGE, "unknown verb '%s'", word);
	AUTO_FINI(invocation) invocation = invocation_new(line);
	struct error *err = invocation_run(&invocation, verb, is_named);
	if (err && !invocation.is_parsed)
		err->kind = ERROR_USAGE;
	if (!err && fflush(stdout) != 0)
		return error_new(ERROR_FAILED, "writing the output: %m");
	return err;
}

void say(const struct invocation *invocation, const char *format, ...)
{
	AUTO_FREE char *line = FORMAT_VARARGS(format);
	AUTO_SCRATCH struct scratch scratch = { 0 };
	put_plain_string(scratch_begin(&scratch), line);
	if (!invocation->is_quiet)
		puts(scratch_text(&scratch).bytes);
}

void print_json(json_object *value)
{
	AUTO_SCRATCH struct scratch scratch = { 0 };
	json_put_tree(&(struct json_writer){ .sink = scratch_begin(&scratch) }, NULL, value);
	puts(scratch_text(&scratch).bytes);
}

struct error *confirm_deleting(void)
{
	fputs("Go on? [y/N] ", stderr);
	char answer[8] = "";
	if (scanf("%7[^\r\n]", answer) == 1 &&
	    (strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0))
		return NULL;
	fputs(isatty(STDIN_FILENO) ? "" : "\n", stderr);
	return error_new(ERROR_FAILED, "nothing was deleted; --yes answers for you");
}
