/* The text in which ClickHouse reports a failure, as its releases since 18.16 write it. */
#pragma once

#include "base/text.h"

/** Where the first report begins, or NULL. Unless it is NULL, *code is then the server's number. */
const char *server_error_find(const char *text, int *code);

/** Append what a report says to people: all its lines, but for repeats and the server's stack. */
void server_error_explain(struct text *message, const char *report);
