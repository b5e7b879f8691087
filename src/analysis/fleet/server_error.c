#include "analysis/fleet/server_error.h"

#include <fnmatch.h>
#include <string.h>

#define CODE_LABEL "Code: "
#define MESSAGE_BYTES 4000

static bool follows(const char *text, const char *at, const char *words)
{
	size_t length = strlen(words);
	return (size_t)(at - text) >= length && strncmp(at - length, words, length) == 0;
}

const char *server_error_find(const char *text, int *code)
{
	static const char *const foreign_kinds[] = { "std::exception. ", "Poco::Exception. " };
	for (const char *at = text; (at = strstr(at, CODE_LABEL)); at++) {
		const char *number = at + strlen(CODE_LABEL),
			   *end = number + strspn(number, "0123456789");
		if (end == number || (*end != '.' && *end != ',') || end[1] != ' ')
			continue;
		if (code)
			*code = (int)strtol(number, NULL, 10);
		for (size_t i = 0; i < ARRAY_SIZE(foreign_kinds); i++)
			if (follows(text, at, foreign_kinds[i]))
				return at - strlen(foreign_kinds[i]);
		return at;
	}
	return NULL;
}

static bool cut_at(char *text, const char *words)
{
	char *at = strstr(text, words);
	if (at)
		*at = '\0';
	return at;
}

/* Old releases wrap each message in C++: Code: 60, e.displayText() = MESSAGE, e.what() = TYPE. */
static char *unwrap(char *line)
{
	static const char start[] = "e.displayText() = ";
	if (!strstr(line, ", type: "))
		cut_at(line, ", e.what() = ");
	char *inner = strstr(line, start);
	return inner && server_error_find(line, NULL) == line ? inner + strlen(start) : line;
}

void server_error_explain(struct text *message, const char *report)
{
	AUTO_FREE char *copy = xasprintf("%.*s", MESSAGE_BYTES, report);
	(void)(cut_at(copy, ", Stack trace") || cut_at(copy, " Stack trace:"));
	// The newest releases close a report with its length and a tag, and then this.
	bool has_trailer = cut_at(copy, "__exception__");
	const char *last = NULL;
	for (char *rest = copy, *line; (line = strsep(&rest, "\r\n"));) {
		line = unwrap(line);
		if (!*line || (last && strcmp(line, last) == 0) ||
		    (has_trailer && fnmatch("+([0-9]) +([!\\ ])", line, FNM_EXTMATCH) == 0))
			continue;
		text_printf(message, "%s%s", last ? "\n  " : "", line);
		last = line;
	}
}
