/* `tracelight agent`, which --host runs on the other machine, and our askpass helper for ssh. */
#include "record/remote/agent/agent.h"

#include "cli/command.h"
#include "record/remote/prompt.h"

#include <signal.h>
#include <string.h>

static struct error *run(struct command_line *line)
{
	bool keeps_job = false;
	TRY(options_parse(line, &keeps_job));
	if (line->operand_count)
		return error_new(ERROR_USAGE, "agent takes no arguments");
	return keeps_job ? agent_supervise_job() : agent_run();
}

const struct command agent_command = {
	.name = "agent",
	.summary = "What --host runs at the far end",
	.usage = "",
	.about =
		"What --host runs on the other machine, through ssh. It answers requests from its standard "
		"input until that ends, and opens no port. docs/agent-protocol.md defines them.",
	.options = (const struct option_row[]){ { "keep-job", .take = take_flag }, { 0 } },
	.run = run,
};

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
