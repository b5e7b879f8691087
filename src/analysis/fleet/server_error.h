/* Parses the text in which ClickHouse reports an error, as its releases since 18.16 write it. */
#pragma once

#include "base/text.h"

/** Find the first error report, or return NULL. *code, if given, becomes the error's number. */
const char *server_error_find(const char *text, int *code);

/** Append a report's lines for people to read, without repeats or the server's stack trace. */
void server_error_explain(struct text *message, const char *report);
