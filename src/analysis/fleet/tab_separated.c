#include "analysis/fleet/tab_separated.h"

#include "analysis/fleet/server_error.h"

#include <errno.h>

#define REST_BYTES (16 << 10)

struct answer_column {
	enum cell_type type;
	bool is_escaped; /* arrays and tuples keep the escapes of the strings in them */
};

static struct answer_column column_of_type(const char *type)
{
	skip_prefix(&type, "LowCardinality(");
	skip_prefix(&type, "Nullable(");
	if (skip_prefix(&type, "Int") || skip_prefix(&type, "UInt"))
		return (struct answer_column){ CELL_INTEGER, false };
	if (skip_prefix(&type, "Float"))
		return (struct answer_column){ CELL_REAL, false };
	bool is_compound = skip_prefix(&type, "Array(") || skip_prefix(&type, "Tuple(") ||
			   skip_prefix(&type, "Map(");
	return (struct answer_column){ CELL_TEXT, !is_compound };
}

/* Unescape in place, and return the new length. */
static size_t unescape(char *text)
{
	static const char letters[] = "bfrnt0", meanings[] = "\b\f\r\n\t";
	char *out = text;
	for (const char *at = text; *at; at++) {
		const char *letter = *at == '\\' && at[1] ? strchr(letters, *++at) : NULL;
		*out++ = *(letter ? &meanings[letter - letters] : at);
	}
	*out = '\0';
	return out - text;
}

/* False if the text is not of the column's type. */
static bool parse_cell(char *text, struct answer_column column, struct cell *cell)
{
	char *end = text;
	errno = 0;
	if (strcmp(text, "\\N") == 0) {
		*cell = NULL_CELL;
		return true;
	}
	if (column.type == CELL_TEXT) {
		*cell = text_cell(text, column.is_escaped ? unescape(text) : strlen(text));
		return true;
	}
	if (column.type == CELL_REAL)
		*cell = (struct cell){ CELL_REAL, .real = strtod(text, &end) };
	else
		*cell = integer_cell(strtoll(text, &end, 10));
	// An integer that is too wide for a cell is kept as its digits.
	if (column.type == CELL_INTEGER && errno == ERANGE)
		*cell = text_cell(text, strlen(text));
	return end > text && !*end;
}

static void take_names(struct tab_separated *reader, const char *line)
{
	reader->header = xstrdup(line);
	for (char *rest = reader->header, *name; (name = strsep(&rest, "\t"));) {
		unescape(name);
		vector_push(&reader->names, name);
	}
}

static bool take_types(struct tab_separated *reader, char *line)
{
	for (const char *type; (type = strsep(&line, "\t"));)
		vector_push(&reader->columns, column_of_type(type));
	reader->is_malformed = reader->columns.count != reader->names.count;
	if (reader->is_malformed)
		return false;
	reader->cells = xcalloc(reader->names.count, sizeof(*reader->cells));
	reader->receiver->begin(reader->receiver, reader->names.items, reader->names.count);
	return true;
}

static bool take_row(struct tab_separated *reader, char *line)
{
	// An empty line comes before the row of WITH TOTALS.
	if (!*line && (reader->columns.count > 1 || reader->columns.items->type != CELL_TEXT))
		return true;
	size_t count = 0;
	while (line && count < reader->columns.count && !reader->is_malformed) {
		reader->is_malformed = !parse_cell(
			strsep(&line, "\t"), reader->columns.items[count], &reader->cells[count]);
		count++;
	}
	reader->is_malformed |= line || count < reader->columns.count;
	return !reader->is_malformed && reader->receiver->row(reader->receiver, reader->cells);
}

/*
 * A server that fails after its status has gone writes the error where the next line would be. The
 * newest put a mark with a carriage return before it, and in a value that is always escaped.
 */
static bool is_error(const char *line)
{
	return strchr(line, '\r') || (server_error_find(line, NULL) == line &&
				      !strchr(line, '\t') && strstr(line, "xception"));
}

static bool take_line(struct tab_separated *reader)
{
	char *line = reader->line.bytes;
	// Parsing changes the line.
	reader->rest.length = 0;
	text_append(&reader->rest, line, MIN(reader->line.length, REST_BYTES));
	text_append(&reader->rest, "\n", 1);
	reader->line.length = 0;
	reader->is_malformed = is_error(line);
	if (reader->is_malformed)
		return false;
	if (reader->header)
		return (reader->cells ? take_row : take_types)(reader, line);
	take_names(reader, line);
	return true;
}

bool tab_separated_feed(struct tab_separated *reader, const char *bytes, size_t size)
{
	for (const char *end; !reader->is_malformed && (end = memchr(bytes, '\n', size));
	     size -= end + 1 - bytes, bytes = end + 1) {
		text_append(&reader->line, bytes, end - bytes);
		if (!take_line(reader) && !reader->is_malformed)
			return false;
	}
	text_append(reader->is_malformed ? &reader->rest : &reader->line, bytes, size);
	reader->is_malformed |= reader->line.length > TAB_SEPARATED_LINE_LIMIT;
	return !reader->is_malformed || (!reader->line.length && reader->rest.length < REST_BYTES);
}

bool tab_separated_finish(struct tab_separated *reader)
{
	bool is_whole =
		!reader->is_malformed && !reader->line.length && (reader->cells || !reader->header);
	if (!reader->is_malformed)
		text_fini(&reader->rest);
	if (reader->line.length)
		text_append(&reader->rest, reader->line.bytes,
			    MIN(reader->line.length, REST_BYTES));
	if (reader->cells)
		reader->receiver->end(reader->receiver);
	text_fini(&reader->line);
	vector_fini(&reader->names);
	vector_fini(&reader->columns);
	free(reader->header);
	free(reader->cells);
	return is_whole;
}
