#include "fleet/tab_separated.h"

#include <errno.h>

struct answer_column {
	enum cell_type type;
	bool is_escaped; /* arrays and tuples keep the escapes of the strings in them */
};

static bool skip(const char **text, const char *prefix)
{
	bool is_there = strncmp(*text, prefix, strlen(prefix)) == 0;
	*text += is_there ? strlen(prefix) : 0;
	return is_there;
}

static struct answer_column column_of_type(const char *type)
{
	skip(&type, "LowCardinality(");
	skip(&type, "Nullable(");
	if (skip(&type, "Int") || skip(&type, "UInt"))
		return (struct answer_column){ CELL_INTEGER, false };
	if (skip(&type, "Float"))
		return (struct answer_column){ CELL_REAL, false };
	bool is_compound = skip(&type, "Array(") || skip(&type, "Tuple(") || skip(&type, "Map(");
	return (struct answer_column){ CELL_TEXT, !is_compound };
}

/* In place. It gives the new length. */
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

static struct cell parse_cell(char *text, struct answer_column column)
{
	if (strcmp(text, "\\N") == 0)
		return NULL_CELL;
	if (column.type == CELL_REAL)
		return (struct cell){ CELL_REAL, .real = strtod(text, NULL) };
	if (column.type == CELL_INTEGER) {
		errno = 0;
		int64_t integer = strtoll(text, NULL, 10);
		if (!errno)
			return integer_cell(integer);
	}
	return text_cell(text, column.is_escaped ? unescape(text) : strlen(text));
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
	for (; line && count < reader->columns.count; count++)
		reader->cells[count] =
			parse_cell(strsep(&line, "\t"), reader->columns.items[count]);
	reader->is_malformed = line || count < reader->columns.count;
	return !reader->is_malformed && reader->receiver->row(reader->receiver, reader->cells);
}

bool tab_separated_feed(struct tab_separated *reader, const char *bytes, size_t size)
{
	for (const char *end; (end = memchr(bytes, '\n', size));
	     size -= end + 1 - bytes, bytes = end + 1) {
		text_append(&reader->line, bytes, end - bytes);
		reader->line.length = 0;
		if (!reader->header)
			take_names(reader, reader->line.bytes);
		else if (!(reader->cells ? take_row : take_types)(reader, reader->line.bytes))
			return false;
	}
	text_append(&reader->line, bytes, size);
	reader->is_malformed = reader->line.length > TAB_SEPARATED_LINE_LIMIT;
	return !reader->is_malformed;
}

bool tab_separated_finish(struct tab_separated *reader)
{
	bool is_whole =
		!reader->is_malformed && !reader->line.length && (reader->cells || !reader->header);
	if (reader->cells)
		reader->receiver->end(reader->receiver);
	text_fini(&reader->line);
	vector_fini(&reader->names);
	vector_fini(&reader->columns);
	free(reader->header);
	free(reader->cells);
	return is_whole;
}
