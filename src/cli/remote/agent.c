#include "record/remote/agent/agent.h"

#include "cli/command.h"
#include "record/remote/prompt.h"

#include <signal.h>
#include <string.h>

static const char usage[] =
	"Usage: tracelight agent\n"
	"\n"
	"What --host runs on the other machine, through ssh. It answers requests from its standard\n"
	"input until that ends, and opens no port. docs/agent-protocol.md defines them.\n";

struct error *cmd_agent(int argc, char **argv, int *status)
{
	static const struct option names[] = {
		{ "keep-job", no_argument, NULL, 'k' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;
	(void)status;
	TRY(option_next(argc, argv, ":h", names, &option));
	if (option == 'h') {
		fputs(usage, stdout);
		return NULL;
	}
	if (optind < argc)
		return error_new(ERROR_USAGE, "agent takes no arguments");
	return option == 'k' ? agent_keep_job() : agent_run();
}

static bool parent_is_ssh(void)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/comm", getppid());
	AUTO(fclose) FILE *file = fopen(path, "re");
	char name[8];
	return file && fgets(name, sizeof(name), file) && strcmp(name, "ssh\n") == 0;
}

int answer_as_askpass(const char *question)
{
	const char *kind = getenv("SSH_ASKPASS_PROMPT");
	AUTO(secret_free) char *answer = prompt_ask(getenv(PROMPT_VARIABLE), kind, question);
	if (answer)
		return prompt_answer(STDOUT_FILENO, answer) ? EXIT_SUCCESS : EXIT_FAILURE;
	// The login goes on after a notice, and after a "no".
	if (kind && (strcmp(kind, PROMPT_NOTICE) == 0 || strcmp(kind, PROMPT_CONFIRM) == 0))
		return EXIT_FAILURE;
	// ssh would take that for an empty password, and ask again.
	fputs(PROMPT_UNANSWERED "\n", stderr);
	if (parent_is_ssh())
		kill(getppid(), SIGTERM);
	return EXIT_FAILURE;
}
