#include "print/reports/comparison_output.h"

#include "base/format/units.h"
#include "print/fields_text.h"
#include "print/table.h"

#include <math.h>
#include <stdio.h>

/* Rows that did not change are shown only this close to either end of the table. */
#define UNCHANGED_SHOWN 12

static const struct wording {
	const char *json, *text;
} changes[] = {
	[CHANGE_NONE] = { "unchanged", "unchanged" },
	[CHANGE_ROSE] = { "rose", "ROSE" },
	[CHANGE_FELL] = { "fell", "FELL" },
	[CHANGE_UNKNOWN] = { "unknown", "too few" },
	[CHANGE_ADDED] = { "added", "ADDED" },
	[CHANGE_REMOVED] = { "removed", "REMOVED" },
	[CHANGE_NOT_RECORDED] = { "not_recorded", "not recorded" },
}, outcomes[] = {
	[OUTCOME_PASS] = { "pass", "pass" },
	[OUTCOME_UNKNOWN] = { "unknown", "CANNOT TELL" },
	[OUTCOME_FAIL] = { "fail", "FAIL" },
};

/* The magnitude of an amount, without its sign. */
static struct unit_text format_amount(enum unit unit, double amount)
{
	struct unit_text out = { "?" };
	amount = fabs(amount);
	if (amount >= 0x1p63)
		return out;
	uint64_t whole = (uint64_t)llround(amount);
	if (unit == UNIT_NS)
		return format_duration(whole);
	if (amount >= 100 || fabs(amount - (double)whole) < 1e-9)
		return unit == UNIT_BYTES ? format_size(whole) : format_count(whole);
	snprintf(out.text, sizeof(out.text), amount < 0.01 ? "%.1g%s" : "%.2f%s", amount,
		 unit == UNIT_BYTES ? " B" : "");
	return out;
}

static void add_amount(struct table *table, enum unit unit, bool is_known, double amount)
{
	table_add(table, "%s", is_known && !isnan(amount) ? format_amount(unit, amount).text : "-");
}

static void add_percentage(struct table *table, double base, double new)
{
	if (base > 0 && new != base)
		table_add(table, "%+.1f%%", 100 * (new - base) / base);
	else
		table_add(table, "%s", "");
}

static void add_diff_row(struct table *table, enum unit unit, const struct diff_row *row)
{
	add_amount(table, unit, row->change != CHANGE_ADDED, row->base);
	add_amount(table, unit, row->change != CHANGE_REMOVED, row->new);
	if (row->change == CHANGE_ADDED || row->change == CHANGE_REMOVED ||
	    row->change == CHANGE_NOT_RECORDED) {
		table_add_titles(table, "-||");
	} else {
		const char *sign = row->new > row->base ? "+" : row->new < row->base ? "-" : "";
		table_add(table, "%s%s", sign, format_amount(unit, row->new - row->base).text);
		add_percentage(table, row->base, row->new);
	}
	add_amount(table, unit, isfinite(row->noise), row->noise);
	bool is_masked = row->change == CHANGE_NONE && diff_row_is_manyfold(row);
	table_add(table, "%s", is_masked ? "within noise" : changes[row->change].text);
}

/* Last on its line, because a C++ name can be of any length. */
static void put_name(struct sink *sink, const void *names, size_t row)
{
	put_plain_string(sink, ((const string_vector *)names)->items[row]);
}

void diff_print(struct sink *sink, const struct diff *diff)
{
	const struct report_kind *subject = diff->metric->subject;
	enum unit unit = metric_unit(diff->metric);
	AUTO_FREE char *title = metric_title(diff->metric);
	sink_printf(sink, "%s: ", subject->name);
	put_plain_string(sink, title);
	sink_put(sink, ". A change within the noise is called unchanged.\n\n");

	AUTO_TABLE struct table table = { .layout = "rrrrrl" };
	AUTO_VECTOR string_vector names = { 0 };
	table_add_titles(&table, "Base|New|Change||Noise|Verdict");
	vector_push(&names, subject->comparison.row_title);
	size_t hidden = 0;
	for (size_t i = 0; i < diff->rows.count; i++) {
		const struct diff_row *row = &diff->rows.items[i];
		bool is_at_an_end = i < UNCHANGED_SHOWN || i + UNCHANGED_SHOWN >= diff->rows.count;
		if (!is_at_an_end &&
		    (row->change == CHANGE_NONE || row->change == CHANGE_UNKNOWN)) {
			hidden++;
			continue;
		}
		add_diff_row(&table, unit, row);
		vector_push(&names, row->name);
	}
	// Spans lie inside one another, so their sum means little.
	if (metric_adds_up(diff->metric) && diff->metric->subject->topic != TOPIC_SPANS) {
		add_diff_row(&table, unit, &diff->whole);
		vector_push(&names, "(all)");
	}
	table_print(sink, &table, put_name, &names);
	if (hidden)
		sink_printf(sink, "... and %s more with no clear change; --json has all\n",
			    format_count(hidden).text);
}

/* Rounded to 15 digits, which hides the error of the arithmetic. */
static void put_figure(struct json_writer *json, const char *key, bool is_known, double number)
{
	if (!is_known || !isfinite(number))
		return json_put_null(json, key);
	char *out = json_value_room(json, key);
	sink_commit(json->sink, out + sprintf(out, "%.15g", number));
}

void json_put_diff(struct json_writer *json, const char *key, const struct diff *diff)
{
	json_begin_array(json, key);
	vector_foreach(row, &diff->rows) {
		json_new_line(json);
		json_begin_object(json, NULL);
		json_put_string_or_null(json, "name", row->name);
		put_figure(json, "base", true, row->base);
		put_figure(json, "new", true, row->new);
		put_figure(json, "noise", true, row->noise);
		json_put_string_or_null(json, "unit", unit_names[metric_unit(diff->metric)]);
		json_put_string_or_null(json, "verdict", changes[row->change].json);
		json_end_object(json);
	}
	json_end_array(json);
}

static bool has_base(const struct finding *finding)
{
	return finding->has_figures && finding->limit->factor > 0;
}

static void add_finding(struct table *table, const struct finding *finding)
{
	enum unit unit = metric_unit(&finding->limit->metric);
	table_add(table, "%s", outcomes[finding->outcome].text);
	table_add(table, "%s", finding->limit->text);
	add_amount(table, unit, has_base(finding), finding->base);
	add_amount(table, unit, finding->has_figures, finding->new);
	add_percentage(table, finding->base, finding->new);
	add_amount(table, unit, finding->has_figures, finding->most);
	if (!finding->has_figures || isinf(finding->high))
		table_add(table, "-");
	else if (exceeds(finding->high, fmax(finding->low, 0)))
		table_add(table, "%s to %s", format_amount(unit, fmax(finding->low, 0)).text,
			  format_amount(unit, finding->high).text);
	else
		table_add(table, "exact");
}

void findings_print(struct sink *sink, const finding_vector *findings)
{
	AUTO_TABLE struct table table = { .layout = "llrrrrl" };
	table_add_titles(&table, "Result|Rule|Base|New||Limit|New, given the noise");
	vector_foreach(finding, findings)
		add_finding(&table, finding);
	table_print(sink, &table, NULL, NULL);

	const char *gap = "\n";
	vector_foreach(finding, findings) {
		if (!finding->reason)
			continue;
		AUTO_FREE char *line = xasprintf("%s: %s", finding->limit->text, finding->reason);
		sink_put(sink, gap);
		put_plain_string(sink, line);
		sink_put(sink, "\n");
		gap = "";
	}
}

void findings_print_json(struct sink *sink, const finding_vector *findings)
{
	struct json_writer *json = &(struct json_writer){ .sink = sink };
	json_begin_array(json, NULL);
	vector_foreach(finding, findings) {
		json_new_line(json);
		json_begin_object(json, NULL);
		json_put_string_or_null(json, "rule", finding->limit->text);
		json_put_string_or_null(json, "result", outcomes[finding->outcome].json);
		put_figure(json, "base", has_base(finding), finding->base);
		put_figure(json, "new", finding->has_figures, finding->new);
		put_figure(json, "limit", finding->has_figures, finding->most);
		put_figure(json, "low", finding->has_figures,
			   isinf(finding->low) ? finding->low : fmax(finding->low, 0));
		put_figure(json, "high", finding->has_figures, finding->high);
		json_put_string_or_null(json, "unit",
					unit_names[metric_unit(&finding->limit->metric)]);
		json_put_string_or_null(json, "reason", finding->reason);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_document(json);
}
