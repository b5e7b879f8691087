#include "cli/dispatch.h"

#include "record/remote/prompt.h"

#include <fcntl.h>
#include <string.h>

const struct command *command_find(const struct command *commands, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(commands[i].name, name) == 0)
			return &commands[i];
	return NULL;
}

/* Otherwise a file of ours would get that number, and our messages would be written into it. */
static void hold_closed_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
			return;
}

static struct error *run_here_or_there(const struct command *command, int argc, char **argv,
				       int *status)
{
	const char *host = NULL;
	if (command->is_portable)
		TRY(take_host_option(&argc, argv, &host));
	if (!host)
		return command->run(argc, argv, status);
	argv[0] = (char *)command->name;
	return run_on_host(host, argc, argv, command->send_files, status);
}

int command_run(const struct command *command, int argc, char **argv)
{
	hold_closed_descriptors();
	int status = 0;
	AUTO(error_free) struct error *err = run_here_or_there(command, argc, argv, &status);
	if (!err)
		return status;

	notice("%s", err->message);
	if (err->kind == ERROR_USAGE)
		notice("see 'tracelight %s --help'", command->name);
	if (status || command->failure_status)
		return status ?: command->failure_status;
	return err->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}

int commands_main(const struct command *commands, size_t count, int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";
	const struct command *command = command_find(commands, count, name);
	if (command)
		return command_run(command, argc - 1, argv + 1);
	if (argc == 2 && getenv(PROMPT_VARIABLE))
		return answer_as_askpass(name);
	notice("unknown command '%s'; 'tracelight help' lists them", name);
	return EXIT_USAGE;
}
