#include "print/table.h"

#include "base/format/units.h"
#include "base/format/utf8.h"
#include "print/fields_text.h"

/* A longer cell, such as a C++ function's name, pushes its own row aside and not all of them. */
#define MAX_COLUMN_WIDTH 48

void table_fini(struct table *table)
{
	vector_fini(&table->cells);
	auto_arena_free(&table->arena);
}

void table_add(struct table *table, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_VARARGS(format);
	table->arena = table->arena ?: arena_new();
	vector_push(&table->cells, arena_strdup(table->arena, text));
}

void table_add_count(struct table *table, uint64_t count)
{
	table_add(table, "%s", format_count(count).text);
}

void table_add_duration(struct table *table, uint64_t duration_ns)
{
	table_add(table, "%s", format_duration(duration_ns).text);
}

void table_add_titles(struct table *table, const char *titles)
{
	for (size_t length; *titles; titles += length + (titles[length] == '|')) {
		length = strcspn(titles, "|");
		table_add(table, "%.*s", (int)length, titles);
	}
}

/* The columns that put_plain_string() takes for it, counting one for each character. */
static size_t width_of(const char *text)
{
	size_t width = 0;
	for (size_t left = strlen(text), count; left; text += count ?: 1, left -= count ?: 1) {
		count = printable_length((const uint8_t *)text, left);
		width += count ? 1 : strlen("\\xNN");
	}
	return width;
}

void table_print(struct sink *sink, const struct table *table,
		 void (*finish_row)(struct sink *sink, const void *context, size_t row),
		 const void *context)
{
	size_t columns = strlen(table->layout);
	AUTO_FREE size_t *widths = xcalloc(columns, sizeof(*widths));
	for (size_t i = 0; i < table->cells.count; i++) {
		size_t width = width_of(table->cells.items[i]);
		widths[i % columns] = MAX(widths[i % columns], MIN(width, MAX_COLUMN_WIDTH));
	}

	// Spaces are written only before text, so that no line ends with any.
	int pending_spaces = 0;
	for (size_t i = 0; i < table->cells.count; i++) {
		const char *cell = table->cells.items[i];
		size_t column = i % columns;
		int padding = MAX((int)widths[column] - (int)width_of(cell), 0);
		bool aligns_right = table->layout[column] == 'r';
		pending_spaces += aligns_right ? padding : 0;
		if (*cell) {
			sink_printf(sink, "%*s", pending_spaces, "");
			put_plain_string(sink, cell);
			pending_spaces = 0;
		}
		pending_spaces += 2 + (aligns_right ? 0 : padding);
		if (column + 1 < columns)
			continue;
		if (finish_row) {
			sink_printf(sink, "%*s", pending_spaces, "");
			finish_row(sink, context, i / columns);
		}
		sink_put(sink, "\n");
		pending_spaces = 0;
	}
}
