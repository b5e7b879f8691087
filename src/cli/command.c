#include "cli/command.h"

#include "base/os/paths.h"
#include "base/text.h"
#include "cli/second_program.h"
#include "trace/pack_file.h"

#include <ctype.h>
#include <fcntl.h>

void notice(const char *format, ...)
{
	AUTO_FREE char *message = with_path_aliases(FORMAT_VARARGS(format));

	AUTO_TEXT struct text line = { 0 };
	text_printf(&line, "tracelight: ");
	for (const char *at = message; *at; at++) {
		if (iscntrl((unsigned char)*at) && *at != '\n')
			text_printf(&line, "\\x%02x", *at);
		else
			text_append(&line, at, 1);
	}
	fprintf(stderr, "%s\n", line.bytes);
}

/* Otherwise a file of ours would get that number, and our messages would be written into it. */
static void hold_closed_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
			return;
}

int command_main(const struct command *command, int argc, char **argv)
{
	hold_closed_descriptors();
	find_unpacker = second_program_find_unpacker;
	int status = 0;
	AUTO(error_free) struct error *err = command_run(command, argc, argv, &status);
	if (!err)
		return status;

	notice("%s", err->message);
	if (err->kind == ERROR_USAGE)
		notice("see 'tracelight %s --help'", command->name);
	if (status || command->failure_status)
		return status ?: command->failure_status;
	return err->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}
