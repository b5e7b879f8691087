/*
 * Finds where SQL statements end, by following quotes and comments. It keeps its state between
 * lines, so that each byte of a long input is read only once.
 */
#pragma once

#include <stdbool.h>

/** A zeroed one is at the start of a statement. */
struct sql_lexer {
	char closer; /* of the quote or comment that is open: '\n' for --, and '/' for a block */
	bool is_after_semicolon;
};

/**
 * Read on through `text`, which must not end between the two signs that open or close a comment.
 * SQL ends a comment only at a line feed, so a lone carriage return there is changed into one.
 */
void sql_lex(struct sql_lexer *lexer, char *text);

/** Whether `sql`, all of which has been scanned, ends with a whole statement. */
bool sql_is_complete(const struct sql_lexer *lexer, const char *sql);
