/*
 * Parses ClickHouse's format TabSeparatedWithNamesAndTypes as it arrives, and gives the rows to a
 * receiver.
 */
#pragma once

#include "analysis/sql/results.h"

#define TAB_SEPARATED_LINE_LIMIT (256U << 20)

/** Set `receiver` and zero the others. The caller frees `rest`. */
struct tab_separated {
	struct receiver *receiver;
	bool is_malformed;
	/* The input from the first line that is not part of a table, such as the server's error. */
	struct text rest;

	struct text line;
	char *header;
	VECTOR(const char *) names;
	VECTOR(struct answer_column) columns;
	struct cell *cells; /* once the types are known, and the receiver has begun */
};

/** False once the receiver wants no more, or `rest` has enough. */
bool tab_separated_feed(struct tab_separated *reader, const char *bytes, size_t size);

/** Ends the receiver, if it began. False if the text was malformed or stops inside a line. */
bool tab_separated_finish(struct tab_separated *reader);
