#include "cli/query/sql_prompt.h"

#include "analysis/sql/lexer.h"
#include "base/text.h"
#include "cli/command.h"

#include <editline/readline.h>
#include <errno.h>
#include <locale.h>
#include <string.h>

#define BLANKS " \t\r\n"

static void start_editing(void)
{
	setlocale(LC_CTYPE, "");
	fputs("End a query with a semicolon. .tables lists the tables, and .help says more.\n",
	      stderr);
}

/* Empty at the end of the input, and after Ctrl-C. */
static void read_typed_line(bool is_continued, struct text *line)
{
	AUTO_FREE char *typed = readline(is_continued ? "...> " : "sql> ");
	if (typed)
		text_printf(line, "%s\n", typed);
	else
		putchar('\n');
}

/* With its end, which may be a carriage return. Empty at the end of the input. */
static struct error *read_piped_line(struct text *line)
{
	for (int byte = 0; byte != '\n' && byte != '\r' && (byte = getchar_unlocked()) != EOF;) {
		if (!byte)
			return error_new(
				ERROR_FAILED,
				"standard input has a NUL byte, as text in UTF-16 does: save it as UTF-8");
		text_append(line, &(char){ (char)byte }, 1);
	}
	size_t mark = byte_order_mark_size(line->bytes ?: "");
	if (line->length > mark)
		text_drop(line, mark);
	return ferror(stdin) ? error_os(errno, "reading standard input") : NULL;
}

static bool is_quit_command(const char *text)
{
	size_t length = strcspn(text, BLANKS ";");
	return length >= 2 &&
	       (strncasecmp(text, ".quit", length) == 0 || strncasecmp(text, ".exit", length) == 0);
}

/* A comment is no part of a statement, so a dot may still follow. */
static bool is_blank_or_comment(const char *line)
{
	line += strspn(line, BLANKS);
	return !*line || strncmp(line, "--", 2) == 0;
}

struct error *prompt_run(const struct prompt *prompt)
{
	bool edits = isatty(STDIN_FILENO);
	if (edits)
		start_editing();
	AUTO_TEXT struct text pending = { 0 };
	struct sql_lexer lexer = { 0 };
	for (;;) {
		*prompt->is_interrupted = false;
		AUTO_TEXT struct text line = { 0 };
		if (edits)
			read_typed_line(pending.length, &line);
		else
			TRY(read_piped_line(&line));
		if (edits && !line.length && *prompt->is_interrupted) {
			pending.length = 0;
			continue;
		}
		if (!line.length)
			return pending.length && !edits
				       ? prompt->run(prompt->context, pending.bytes)
				       : NULL;
		if (!pending.length && is_blank_or_comment(line.bytes))
			continue;
		if (!pending.length) {
			lexer = (struct sql_lexer){ 0 };
			text_drop(&line, strspn(line.bytes, BLANKS));
			if (is_quit_command(line.bytes))
				return NULL;
		}
		sql_lex(&lexer, line.bytes);
		text_append(&pending, line.bytes, line.length);
		char *text = pending.bytes;
		if (*text != '.' && !sql_is_complete(&lexer, text))
			continue;

		if (edits)
			text[pending.length - 1] = '\0'; // the history keeps no line end
		pending.length = 0;
		AUTO(error_free) struct error *err = prompt->run(prompt->context, text);
		if (!edits && err)
			return TAKE(err);
		if (err)
			notice("%s", err->message);
		if (edits)
			add_history(text);
	}
}
