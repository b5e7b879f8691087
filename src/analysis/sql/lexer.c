#include "analysis/sql/lexer.h"

#include <sqlite3.h>
#include <string.h>

/* Both return the last byte that they took. */
static char *scan_code(struct sql_scanner *scanner, char *at)
{
	if (strncmp(at, "--", 2) == 0 || strncmp(at, "/*", 2) == 0) {
		scanner->closer = *at == '-' ? '\n' : '/';
		return at + 1;
	}
	if (strchr("'\"`[", *at))
		scanner->closer = (char)(*at == '[' ? ']' : *at);
	if (!strchr(" \t\f\r\n", *at))
		scanner->is_after_semicolon = *at == ';';
	return at;
}

static char *scan_enclosed(struct sql_scanner *scanner, char *at)
{
	if (scanner->closer == '/' && strncmp(at, "*/", 2) != 0)
		return at;
	at += scanner->closer == '/';
	if (scanner->closer == '\n' && *at == '\r')
		*at = '\n';
	if (*at == scanner->closer)
		scanner->closer = '\0';
	return at;
}

void sql_scan(struct sql_scanner *scanner, char *text)
{
	for (char *at = text; *at; at++)
		at = scanner->closer ? scan_enclosed(scanner, at) : scan_code(scanner, at);
}

bool sql_is_complete(const struct sql_scanner *scanner, const char *sql)
{
	// Only the body of a trigger goes on after a semicolon, and SQLite knows that grammar.
	return scanner->is_after_semicolon && !scanner->closer && sqlite3_complete(sql);
}
