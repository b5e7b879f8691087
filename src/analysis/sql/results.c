#include "analysis/sql/results.h"

#include "base/format/number.h"
#include "print/csv.h"

#include <math.h>

/* A table's columns are as wide as the cells of this many rows. */
#define PAGE_ROWS 1000

static void put_hex_bytes(struct sink *sink, struct cell blob)
{
	for (uint32_t i = 0; i < blob.length; i++)
		sink_commit(sink, put_hex_byte(sink_room(sink), blob.text[i]));
}

static char *put_number(char *out, struct cell cell)
{
	if (cell.type == CELL_INTEGER)
		return put_signed(out, cell.integer);
	if (isfinite(cell.real))
		return put_exact(out, cell.real);
	return stpcpy(out, isnan(cell.real) ? "NaN" : cell.real > 0 ? "Infinity" : "-Infinity");
}

void json_put_cell(struct json_writer *json, const char *key, struct cell cell)
{
	if (cell.type == CELL_INTEGER)
		json_put_int(json, key, cell.integer);
	else if (cell.type == CELL_REAL)
		json_put_double(json, key, cell.real);
	else if (cell.type == CELL_TEXT)
		json_put_text(json, key, cell.text, cell.length);
	else if (cell.type == CELL_BLOB)
		json_put_hex(json, key, cell.text, cell.length);
	else
		json_put_null(json, key);
}

static bool needs_no_quotes(struct cell cell)
{
	for (uint32_t i = 0; i < cell.length; i++) {
		char byte = cell.text[i];
		if (byte <= ' ' || byte > '~' || byte == '"' || byte == ',' || byte == ';')
			return false;
	}
	return cell.length && !strchr("=+-@", cell.text[0]);
}

static void put_csv(struct sink *sink, struct cell cell)
{
	if (cell.type == CELL_TEXT && needs_no_quotes(cell))
		sink_write(sink, cell.text, cell.length);
	else if (cell.type == CELL_TEXT)
		csv_put_text(sink, cell.text, cell.length);
	else if (cell.type == CELL_BLOB)
		put_hex_bytes(sink, cell);
	else if (cell.type != CELL_NULL)
		sink_commit(sink, put_number(sink_room(sink), cell));
}

static void add_to_page(struct result_printer *printer, size_t column, struct cell cell)
{
	char number[64];
	if (cell.type == CELL_NULL) {
		table_add(&printer->page, "%s", "");
	} else if (cell.type == CELL_TEXT) {
		table_add(&printer->page, "%.*s", (int)cell.length, cell.text);
	} else if (cell.type == CELL_BLOB) {
		AUTO_FREE char *hex = xcalloc(cell.length + 1, 2);
		for (size_t i = 0; i < cell.length; i++)
			put_hex_byte(hex + 2 * i, cell.text[i]);
		table_add(&printer->page, "%s", hex);
	} else {
		*put_number(number, cell) = '\0';
		table_add(&printer->page, "%s", number);
		printer->layout[column] = 'r';
	}
}

static void print_page(struct result_printer *printer)
{
	table_print(printer->sink, &printer->page, NULL, NULL);
	table_fini(&printer->page);
	printer->page = (struct table){ .layout = printer->layout };
}

/* A query can give two columns one name, which an object cannot have. */
static const char *unique_key(struct result_printer *printer, struct map *taken, const char *name)
{
	const char *key = arena_strdup(printer->arena, name);
	for (unsigned number = 2; map_get(taken, key, strlen(key)); number++)
		key = arena_printf(printer->arena, "%s_%u", name, number);
	map_put(taken, key, strlen(key), taken);
	return key;
}

static void begin(struct receiver *receiver, const char *const *names, size_t count)
{
	struct result_printer *printer = (struct result_printer *)receiver;
	AUTO_FINI(map) keys = { 0 };
	if (printer->before_rows)
		printer->before_rows(printer->context);
	printer->arena = arena_new();
	printer->names = ARENA_ARRAY(printer->arena, const char *, count);
	printer->layout = memset(arena_alloc(printer->arena, count + 1), 'l', count);
	printer->page = (struct table){ .layout = printer->layout };
	printer->column_count = count;
	printer->row_count = 0;
	for (size_t i = 0; i < count; i++) {
		struct cell name = text_cell(names[i], strlen(names[i]));
		if (printer->format == RESULT_JSON) {
			printer->names[i] = unique_key(printer, &keys, names[i]);
		} else if (printer->format == RESULT_CSV) {
			put_csv(printer->sink, name);
			sink_put(printer->sink, i + 1 < count ? "," : "\n");
		} else {
			add_to_page(printer, i, name);
		}
	}
	printer->json = (struct json_writer){ .sink = printer->sink };
	if (printer->format == RESULT_JSON)
		json_begin_array(&printer->json, NULL);
}

static void put_object(struct result_printer *printer, const struct cell *cells)
{
	struct json_writer *json = &printer->json;
	json_new_line(json);
	json_begin_object(json, NULL);
	for (size_t i = 0; i < printer->column_count; i++)
		json_put_cell(json, printer->names[i], cells[i]);
	json_end_object(json);
}

static void put_line(struct result_printer *printer, const struct cell *cells)
{
	// An empty line would be no row at all to most readers.
	if (printer->column_count == 1 && cells->type == CELL_NULL)
		sink_put(printer->sink, "\"\"");
	for (size_t i = 0; i < printer->column_count; i++) {
		put_csv(printer->sink, cells[i]);
		sink_put(printer->sink, i + 1 < printer->column_count ? "," : "\n");
	}
}

static bool row(struct receiver *receiver, const struct cell *cells)
{
	struct result_printer *printer = (struct result_printer *)receiver;
	if (printer->format == RESULT_JSON)
		put_object(printer, cells);
	else if (printer->format == RESULT_CSV)
		put_line(printer, cells);
	else
		for (size_t i = 0; i < printer->column_count; i++)
			add_to_page(printer, i, cells[i]);
	if (++printer->row_count % PAGE_ROWS == 0 && printer->format == RESULT_TABLE)
		print_page(printer);
	return !printer->sink->os_errno;
}

static void end(struct receiver *receiver)
{
	struct result_printer *printer = (struct result_printer *)receiver;
	if (printer->format == RESULT_JSON) {
		sink_put(printer->sink, printer->row_count ? "\n" : "");
		json_end_array(&printer->json);
		json_end_document(&printer->json);
	} else if (printer->format == RESULT_TABLE) {
		print_page(printer);
	}
	arena_free(printer->arena);
}

struct result_printer result_printer_make(struct sink *sink, enum result_format format)
{
	return (struct result_printer){ .receiver = { begin, row, end },
					.sink = sink,
					.format = format };
}
