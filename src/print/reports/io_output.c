#include "print/reports/io_output.h"

#include "base/format/units.h"
#include "print/fields_text.h"
#include "print/reports/report_parts.h"

#define FILES_SHOWN 25
#define STACKS_SHOWN 10
#define SLOWEST_STACK_RATIO 100 /* leaves out start-up's few reads */

static void put_file(struct sink *sink, const struct io_row *row)
{
	put_plain_string(sink, row->file ?: "[unknown]");
}

/* Last on its line, because a path can be of any length. */
static void finish_file_row(struct sink *sink, const void *files, size_t row)
{
	if (row)
		put_file(sink, ((const io_row_vector *)files)->items[row - 1]);
	else
		sink_put(sink, "File");
}

static void add_transfers(struct table *table, uint64_t count, uint64_t bytes)
{
	table_add_count(table, count);
	table_add(table, "%s", count ? format_size(bytes).text : "-");
}

static void print_files(struct sink *sink, const io_row_vector *files)
{
	AUTO_TABLE struct table table = { .layout = "rrrrrrrr" };
	table_add_titles(&table, "Time|Max|Reads|Read|Writes|Written|Syncs|Errors");
	for (size_t i = 0; i < MIN(files->count, FILES_SHOWN); i++) {
		const struct io_totals *totals = &files->items[i]->totals;
		table_add_duration(&table, totals->total_ns);
		table_add_duration(&table, totals->max_ns);
		add_transfers(&table, totals->counts[IO_READ], totals->read_bytes);
		add_transfers(&table, totals->counts[IO_WRITE], totals->written_bytes);
		table_add_count(&table, totals->counts[IO_SYNC]);
		table_add_count(&table, totals->errors);
	}
	table_print(sink, &table, finish_file_row, files);
	if (files->count > FILES_SHOWN)
		sink_printf(sink, "... and %s more that took less time; --json has all\n",
			    format_count(files->count - FILES_SHOWN).text);
}

static void print_stack(struct sink *sink, const struct io_row *row)
{
	static const char *const names[] = { "read", "write", "sync" };
	const struct io_totals *totals = &row->totals;
	sink_printf(sink, "\n%s in ", format_duration(totals->total_ns).text);
	for (int operation = 0; operation < IO_OPERATION_COUNT; operation++) {
		uint64_t count = totals->counts[operation];
		if (count)
			sink_printf(sink, "%s %s%s, ", format_count(count).text, names[operation],
				    count == 1 ? "" : "s");
	}
	if (totals->read_bytes + totals->written_bytes)
		sink_printf(sink, "%s, ",
			    format_size(totals->read_bytes + totals->written_bytes).text);
	sink_put(sink, "on ");
	put_file(sink, row);
	sink_put(sink, row->has_other_files ? " and others\n" : "\n");
	report_put_stack(sink, row->stack);
}

void io_report_print(struct sink *sink, const struct io_report *report)
{
	print_files(sink, &report->files);
	struct io_row *const *stacks = report->stacks.items;
	size_t shown = 0;
	while (shown < MIN(report->stacks.count, STACKS_SHOWN) &&
	       stacks[shown]->totals.total_ns >= stacks[0]->totals.total_ns / SLOWEST_STACK_RATIO)
		print_stack(sink, stacks[shown++]);
	if (report->stacks.count > shown)
		sink_printf(sink, "\n... and %s more that took less time; --json has all\n",
			    format_count(report->stacks.count - shown).text);
	if (!report->is_from_instrument)
		sink_put(sink,
			 "\nThis is from system calls. For stacks, record with -i read-write.\n");
}

static void put_rows(struct json_writer *json, const char *key, const io_row_vector *rows)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < rows->count; i++) {
		const struct io_row *row = rows->items[i];
		json_new_line(json);
		json_begin_object(json, NULL);
		json_put_string_or_null(json, row->stack ? "slowest_file" : "name", row->file);
		json_put_uint(json, "total_ns", row->totals.total_ns);
		json_put_uint(json, "max_ns", row->totals.max_ns);
		json_put_uint(json, "reads", row->totals.counts[IO_READ]);
		json_put_uint(json, "read_bytes", row->totals.read_bytes);
		json_put_uint(json, "writes", row->totals.counts[IO_WRITE]);
		json_put_uint(json, "written_bytes", row->totals.written_bytes);
		json_put_uint(json, "syncs", row->totals.counts[IO_SYNC]);
		json_put_uint(json, "errors", row->totals.errors);
		if (row->stack)
			json_put_stack(json, row->stack);
		json_end_object(json);
	}
	json_end_array(json);
}

void io_report_print_json(struct sink *sink, const struct io_report *report)
{
	struct json_writer *json = &(struct json_writer){ .sink = sink };
	json_begin_object(json, NULL);
	put_rows(json, "files", &report->files);
	json_new_line(json);
	put_rows(json, "stacks", &report->stacks);
	json_end_object(json);
	json_end_document(json);
}
