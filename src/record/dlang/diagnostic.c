#include "record/dlang/diagnostic.h"

#include "base/text.h"

#include <string.h>

/* Bytes of the line that are shown on either side. */
#define EXCERPT_RADIUS 70

static bool begins_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

static int count_characters(const char *from, const char *to)
{
	int count = 0;
	for (; from < to; from++)
		count += begins_character(*from);
	return count;
}

struct error *error_at(struct position position, const char *tag, const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_VARARGS(format);

	const char *text = position.source->text, *here = text + position.offset;
	const char *newline = memrchr(text, '\n', position.offset);
	const char *line = newline ? newline + 1 : text;
	const char *from = here - MIN(here - line, EXCERPT_RADIUS);
	while (from < here && !begins_character(*from))
		from++;
	AUTO_TEXT struct text excerpt = { 0 };
	for (const char *at = from;
	     !strchr("\r\n", *at) && (at < here + EXCERPT_RADIUS || !begins_character(*at)); at++)
		text_append(&excerpt, *at == '\t' ? " " : at, 1);
	return error_new(ERROR_CORRUPT, "%s:%u:%d: %s [%s]\n  %s\n  %*s^", position.source->name,
			 position.line, count_characters(line, here) + 1, message, tag,
			 excerpt.bytes ?: "", count_characters(from, here), "");
}
