#include "analysis/sql/lexer.h"

#include <sqlite3.h>
#include <string.h>

/* These two return the last byte that they consumed. */
static char *lex_code(struct sql_lexer *lexer, char *at)
{
	if (strncmp(at, "--", 2) == 0 || strncmp(at, "/*", 2) == 0) {
		lexer->closer = *at == '-' ? '\n' : '/';
		return at + 1;
	}
	if (strchr("'\"`[", *at))
		lexer->closer = (char)(*at == '[' ? ']' : *at);
	if (!strchr(" \t\f\r\n", *at))
		lexer->is_after_semicolon = *at == ';';
	return at;
}

static char *lex_enclosed(struct sql_lexer *lexer, char *at)
{
	if (lexer->closer == '/' && strncmp(at, "*/", 2) != 0)
		return at;
	at += lexer->closer == '/';
	if (lexer->closer == '\n' && *at == '\r')
		*at = '\n';
	if (*at == lexer->closer)
		lexer->closer = '\0';
	return at;
}

void sql_lex(struct sql_lexer *lexer, char *text)
{
	for (char *at = text; *at; at++)
		at = lexer->closer ? lex_enclosed(lexer, at) : lex_code(lexer, at);
}

bool sql_is_complete(const struct sql_lexer *lexer, const char *sql)
{
	// Only the body of a trigger goes on after a semicolon, and SQLite knows that grammar.
	return lexer->is_after_semicolon && !lexer->closer && sqlite3_complete(sql);
}
