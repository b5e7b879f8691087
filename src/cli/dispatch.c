#include "cli/dispatch.h"

#include "cli/options/help.h"
#include "cli/second_program.h"
#include "record/remote/prompt.h"

#include <errno.h>
#include <string.h>

static const struct command help_command;

static const struct command program = {
	.summary = "Trace programs and the Linux kernel",
	.usage = "COMMAND [OPTIONS]",
	.verbs =
		(const struct command *const[]){
			&record_command, &session_command, &script_command,
			&print_command,	 &info_command,	   &report_command,
			&why_command,	 &diff_command,	   &check_command,
			&ui_command,	 &sql_command,	   &export_command,
			&pack_command,	 &lttv_command,	   &instruments_command,
			&doctor_command, &host_command,	   &project_command,
			&agent_command,	 &help_command,	   NULL },
};

static struct error *help(struct command_line *line)
{
	char *topic = line->argv[1] ?: "--help";
	const struct command *command = command_find_verb(&program, topic);
	if (command && line->argv[2] && command_find_verb(command, line->argv[2]))
		return command_run(command, 3, (char *[]){ topic, line->argv[2], "--help", NULL },
				   &line->status);
	if (command)
		return command_run(command, 2, (char *[]){ topic, "--help", NULL }, &line->status);
	if (*topic != '-')
		return error_new(ERROR_USAGE, "unknown command '%s'", topic);
	// Only the second program has the tables of all the commands.
	if (second_program_can_take_over())
		error_free(second_program_exec(line->argc, line->argv));
	if (strcmp(topic, "--json") == 0) {
		AUTO_JSON json_object *tables = json_object_new_object();
		member_set_text(tables, "version", TRACELIGHT_VERSION);
		help_describe(NULL, &program, tables);
		puts(message_text(tables));
	} else {
		help_print(stdout, NULL, &program);
	}
	return command_answered(line);
}

static const struct command help_command = {
	.name = "help",
	.summary = "List the commands, or explain one; --json describes them all for programs",
	.usage = "[COMMAND [VERB] | --json]",
	.run = help,
};

int program_main(int argc, char **argv)
{
	for (const struct command *const *command = program.verbs; *command; command++)
		if ((*command)->link &&
		    strcmp((*command)->link, program_invocation_short_name) == 0)
			return command_main(*command, argc, argv);
	if (argc < 2) {
		if (second_program_can_take_over())
			error_free(second_program_exec(0, NULL));
		help_print(stderr, NULL, &program);
		return EXIT_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("tracelight " TRACELIGHT_VERSION);
		return EXIT_SUCCESS;
	}
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
		argv[1] = "help";
	const struct command *command = command_find_verb(&program, argv[1]);
	if (command)
		return command_main(command, argc - 1, argv + 1);
	if (argc == 2 && getenv(PROMPT_VARIABLE))
		return answer_as_askpass(argv[1]);
	notice("unknown command '%s'; 'tracelight help' lists them", argv[1]);
	return EXIT_USAGE;
}
