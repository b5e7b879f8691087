/* Writes a report's table as text. */
#include "analysis/reports/cells.h"

#include "base/format/units.h"
#include "print/table.h"

#include <assert.h>

struct text_table {
	const void *report;
	struct table table;
	VECTOR(const void *) rows;
	struct text layout;
	unsigned first_octave; /* of any row's histogram */
};

static void text_table_fini(struct text_table *text)
{
	table_fini(&text->table);
	vector_fini(&text->rows);
	text_fini(&text->layout);
}

/* A bar for each power of two, as high as its share of the row's fullest. */
static void add_histogram(struct text_table *text, const struct distribution *distribution)
{
	static const char *const bars[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	uint64_t counts[DISTRIBUTION_OCTAVES], fullest = 1;
	distribution_octaves(distribution, counts);
	unsigned end = 0;
	for (unsigned i = 0; i < DISTRIBUTION_OCTAVES; i++) {
		fullest = MAX(fullest, counts[i]);
		end = counts[i] ? i + 1 : end;
	}
	AUTO_TEXT struct text line = { 0 };
	for (unsigned i = text->first_octave; i < end; i++)
		text_printf(&line, "%s", bars[(counts[i] * 8 + fullest - 1) / fullest]);
	table_add(&text->table, "%s", line.bytes ?: "");
}

static void add_value(struct text_table *text, const struct report_cell *cell)
{
	if (cell->shown || cell->type == REPORT_TEXT)
		table_add(&text->table, "%s", cell->shown ?: cell->text ?: "");
	else if (cell->type == REPORT_HISTOGRAM)
		add_histogram(text, cell->histogram);
	else if (cell->type == REPORT_DURATION)
		table_add_duration(&text->table, cell->number);
	else if (cell->type == REPORT_BYTES)
		table_add(&text->table, "%s", format_size(cell->number).text);
	else if (cell->type == REPORT_COUNT)
		table_add_count(&text->table, cell->number);
	else
		assert(!"a cell of this type needs `shown` to be in a text table");
}

static void add_title(struct text_table *text, const struct report_cell *cell, const char *title)
{
	bool is_histogram = cell->type == REPORT_HISTOGRAM;
	text_printf(&text->layout, is_histogram || cell->type == REPORT_TEXT ? "l" : "r");
	table_add(&text->table, "%s%s%s", title ?: cell->title,
		  is_histogram ? ", doubling from " : "",
		  is_histogram ? format_duration(1ULL << text->first_octave).text : "");
}

/* Add the cell that "outer.inner=Title" names, or with `is_heading`, its title. */
static void add_by_key(struct text_table *text, const struct cells *row, const char *key,
		       bool is_heading)
{
	size_t length = strcspn(key, ".=");
	for (const struct report_cell *cell = row->all; cell < row->all + row->count; cell++) {
		if (strncmp(cell->key, key, length) != 0 || cell->key[length])
			continue;
		if (key[length] == '.') {
			AUTO_FINI(cells) inner = { text->report, .is_for_text = true };
			cell->table.fill(&inner, cell->table.rows);
			add_by_key(text, &inner, key + length + 1, is_heading);
		} else if (is_heading) {
			add_title(text, cell, key[length] ? key + length + 1 : NULL);
		} else {
			add_value(text, cell);
		}
	}
}

static void add_line(struct text_table *text, cells_fn *fill, const void *source, const char *keys,
		     bool is_heading)
{
	AUTO_FINI(cells) row = { text->report, .is_for_text = true };
	fill(&row, source);
	for (size_t i = 0; !keys && i < row.count; i++)
		add_by_key(text, &row, row.all[i].key, is_heading);
	AUTO_FREE char *copy = keys ? xstrdup(keys) : NULL;
	for (char *rest = copy, *key; (key = strsep(&rest, "|"));)
		add_by_key(text, &row, key, is_heading);
}

static unsigned find_first_octave(const struct text_table *text, cells_fn *fill)
{
	uint64_t least = UINT64_MAX;
	vector_foreach(source, &text->rows) {
		AUTO_FINI(cells) row = { .report = text->report };
		fill(&row, *source);
		for (const struct report_cell *cell = row.all; cell < row.all + row.count; cell++)
			if (cell->type == REPORT_HISTOGRAM && cell->histogram->count)
				least = MIN(least, cell->histogram->min);
	}
	return least == UINT64_MAX ? 0 : 63 - __builtin_clzll(least | 1);
}

bool report_table_print(struct sink *sink, const void *report, struct report_table table,
			const struct table_view *view)
{
	AUTO_FINI(text_table) text = { .report = report };
	size_t count = MIN(table.count, view->limit ?: SIZE_MAX);
	for (size_t i = 0; i < count; i++)
		if (!view->has_row || view->has_row(report_table_row(&table, i)))
			vector_push(&text.rows, report_table_row(&table, i));
	if (!text.rows.count)
		return false;
	text.first_octave = find_first_octave(&text, table.fill);
	add_line(&text, table.fill, text.rows.items[0], view->keys, true);
	vector_foreach(row, &text.rows)
		add_line(&text, table.fill, *row, view->keys, false);
	text.table.layout = text.layout.bytes;
	sink_put(sink, view->before ?: "");
	table_print(sink, &text.table, NULL, NULL);
	if (view->more)
		report_put_more(sink, "", table.count, count, view->more);
	return true;
}

void report_put_more(struct sink *sink, const char *before, size_t count, size_t shown,
		     const char *more)
{
	if (count > shown)
		sink_printf(sink, "%s... and %s %s\n", before, format_count(count - shown).text,
			    more);
}
