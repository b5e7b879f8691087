#include "cli/command.h"

#include "base/text.h"

#include <ctype.h>

void notice(const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_VARARGS(format);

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
