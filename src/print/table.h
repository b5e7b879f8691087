/*
 * A table of text, with columns as wide as their contents. Cells are added row by row, and may hold
 * any bytes.
 */
#pragma once

#include "base/arena.h"
#include "base/format/sink.h"
#include "base/vector.h"

#include <stdint.h>

/** For example, `AUTO_TABLE struct table table = { .layout = "lrr" };` */
struct table {
	const char *layout; /* a letter for each column: l or r, for its alignment */
	string_vector cells;
	struct arena *arena;
};

#define AUTO_TABLE __attribute__((cleanup(table_fini)))

void table_fini(struct table *table);

/** The next cell, along each row in turn. */
void table_add(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
void table_add_count(struct table *table, uint64_t count);
void table_add_duration(struct table *table, uint64_t duration_ns);

/** Several cells, separated by `|`. */
void table_add_titles(struct table *table, const char *titles);

/** `finish_row`, if not NULL, may add to each line, and is given its number from 0. */
void table_print(struct sink *sink, const struct table *table,
		 void (*finish_row)(struct sink *sink, const void *context, size_t row),
		 const void *context);
