#include "cli/verbs.h"

#include <string.h>

static void print_help(const struct verb_command *command)
{
	printf("Usage: tracelight %s VERB [OPTIONS]\n\n%s\n\n", command->name, command->about);
	for (const struct session_verb *verb = command->verbs;
	     verb < command->verbs + command->verb_count; verb++) {
		AUTO_FREE char *form = xasprintf("%s %s", verb->name, verb->operands ?: "");
		printf("  %-29s %s\n", form, verb->summary);
	}
	printf("\n'tracelight %s VERB --help' lists a verb's options.\n\n%s", command->name,
	       command->examples);
}

static struct error *run_named(const struct verb_command *command, struct invocation *invocation,
			       int argc, char **argv)
{
	if (argc > 1 && WORD_INDEX(((const char *[]){ "-h", "--help", "help" }), argv[1]) >= 0) {
		print_help(command);
		return NULL;
	}
	if (argc < 2 || argv[1][0] == '-')
		return invocation_run(invocation, command->verbs, argc, argv);
	for (const struct session_verb *verb = command->verbs;
	     verb < command->verbs + command->verb_count; verb++)
		if (strcmp(verb->name, argv[1]) == 0 || strcmp(verb->alias ?: "-", argv[1]) == 0)
			return invocation_run(invocation, verb, argc - 1, argv + 1);
	return error_new(ERROR_USAGE, "unknown verb '%s'", argv[1]);
}

struct error *verbs_run(const struct verb_command *command, int argc, char **argv, int *status)
{
	AUTO_INVOCATION struct invocation invocation = invocation_new(command->name, status);
	struct error *err = run_named(command, &invocation, argc, argv);
	if (err && !invocation.is_parsed)
		err->kind = ERROR_USAGE;
	return err ?: fflush(stdout) ? error_new(ERROR_FAILED, "writing the output: %m") : NULL;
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
