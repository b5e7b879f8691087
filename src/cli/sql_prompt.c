#include "cli/sql_prompt.h"

#include "base/late_library.h"
#include "cli/command.h"
#include "sql/database.h"

#include <editline/readline.h>
#include <locale.h>

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static struct {
	__typeof__(readline) *readline;
	__typeof__(add_history) *add_history;
} libedit;

static struct error *start_editing(void)
{
	const struct late_function functions[] = { LATE_FUNCTION(libedit, readline),
						   LATE_FUNCTION(libedit, add_history) };
	TRY(late_library_load("libedit.so.2", "libedit2", functions, ARRAY_SIZE(functions)));
	setlocale(LC_CTYPE, "");
	fputs("End a query with a semicolon. .tables lists the tables, and .help says more.\n",
	      stderr);
	return NULL;
}

/* To be freed. NULL at the end of the input, and after Ctrl-C. */
static char *read_line(bool edits, bool is_continued)
{
	if (edits)
		return libedit.readline(is_continued ? "...> " : "sql> ");
	AUTO_FREE char *line = NULL;
	size_t capacity;
	if (getline(&line, &capacity, stdin) < 0)
		return NULL;
	line[strcspn(line, "\n")] = '\0';
	bool is_marked = strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0;
	return xstrdup(line + (is_marked ? strlen(BYTE_ORDER_MARK) : 0));
}

static bool is_farewell(const char *text)
{
	size_t length = strcspn(text, BLANKS ";");
	return length >= 2 &&
	       (strncasecmp(text, ".quit", length) == 0 || strncasecmp(text, ".exit", length) == 0);
}

/* A comment is no part of a statement, so a dot may still follow. */
static bool is_idle_line(const char *line)
{
	line += strspn(line, BLANKS);
	return !*line || strncmp(line, "--", 2) == 0;
}

struct error *prompt_run(const struct prompt *prompt)
{
	bool edits = isatty(STDIN_FILENO);
	if (edits)
		TRY(start_editing());
	AUTO_TEXT struct text pending = { 0 };
	for (;;) {
		*prompt->is_interrupted = false;
		AUTO_FREE char *line = read_line(edits, pending.length);
		if (edits && !line)
			putchar('\n');
		if (edits && !line && *prompt->is_interrupted) {
			pending.length = 0;
			continue;
		}
		if (!line)
			return pending.length && !edits
				       ? prompt->run(prompt->context, pending.bytes)
				       : NULL;
		if (!pending.length && is_idle_line(line))
			continue;
		text_printf(&pending, "%s%s", pending.length ? "\n" : "", line);
		const char *text = pending.bytes + strspn(pending.bytes, BLANKS);
		if (is_farewell(text))
			return NULL;
		if (*text != '.' && !sql_is_complete(text))
			continue;

		pending.length = 0;
		AUTO(error_free) struct error *err = prompt->run(prompt->context, text);
		if (!edits && err)
			return TAKE(err);
		if (err)
			notice("%s", err->message);
		if (edits)
			libedit.add_history(text);
	}
}
