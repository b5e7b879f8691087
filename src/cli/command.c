#include "cli/command.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

struct error *option_next(int argc, char **argv, const char *letters, const struct option *names,
			  int *option)
{
	int first_unread = optind;
	*option = getopt_long(argc, argv, letters, names, NULL);
	if (*option != '?' && *option != ':')
		return NULL;

	const char *word = argv[optind - 1];
	const char letter[] = { '-', (char)optopt, '\0' };
	if (optind == first_unread || strncmp(word, "--", 2) != 0)
		word = letter;
	int length = (int)strcspn(word, "=");
	if (*option == ':')
		return error_new(ERROR_USAGE, "option %s needs a value", word);
	if (optopt && word != letter)
		return error_new(ERROR_USAGE, "option %.*s takes no value", length, word);
	return error_new(ERROR_USAGE, "unknown option %.*s", length, word);
}

void notice(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);
	va_end(arguments);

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
