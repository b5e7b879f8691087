#include "print/reports/span_output.h"

#include "base/format/units.h"
#include "print/fields_text.h"
#include "print/json.h"
#include "print/reports/report_parts.h"
#include "print/time_text.h"

#include <inttypes.h>

#define SLOWEST_SHOWN 10
#define SLOWEST_SHOWN_OF_ONE_NAME 3

struct octave_range {
	unsigned first, last;
};

static struct octave_range octaves_in_use(const struct span_report *report)
{
	uint64_t min = UINT64_MAX, max = 0;
	vector_foreach(row, &report->rows) {
		min = (*row)->durations.count ? MIN(min, (*row)->durations.min) : min;
		max = MAX(max, (*row)->durations.max);
	}
	return (struct octave_range){ 63 - __builtin_clzll(MIN(min, max) | 1),
				      63 - __builtin_clzll(max | 1) };
}

/* A bar for each power of two, as high as its share of the row's fullest. */
static void add_histogram(struct table *table, const struct distribution *distribution,
			  struct octave_range range)
{
	static const char *const bars[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	uint64_t counts[DISTRIBUTION_OCTAVES], fullest = 1;
	distribution_octaves(distribution, counts);
	unsigned end = range.first;
	for (unsigned i = range.first; i <= range.last; i++) {
		fullest = MAX(fullest, counts[i]);
		end = counts[i] ? i + 1 : end;
	}
	AUTO_TEXT struct text line = { 0 };
	for (unsigned i = range.first; i < end; i++)
		text_printf(&line, "%s", bars[(counts[i] * 8 + fullest - 1) / fullest]);
	table_add(table, "%s", line.bytes ?: "");
}

static void print_durations(struct sink *sink, const struct span_report *report)
{
	AUTO_TABLE struct table table = { .layout = report->is_of_calls ? "lrrrrrrl" : "lrrrrrl" };
	struct octave_range range = octaves_in_use(report);
	table_add_titles(&table, report->is_of_calls ? "Call|Count|Errors" : "Span|Count");
	table_add_titles(&table, "Total|p50|p99|Max");
	table_add(&table, "Histogram, doubling from %s", format_duration(1ULL << range.first).text);
	vector_foreach(row, &report->rows) {
		if (!span_row_has_own(*row))
			continue;
		table_add(&table, "%s", (*row)->name);
		table_add_count(&table, (*row)->count);
		if (report->is_of_calls)
			table_add_count(&table, (*row)->errors);
		if ((*row)->durations.count)
			table_add_duration(&table, span_row_total_ns(*row));
		else
			table_add(&table, "-");
		table_add_percentiles(&table, &(*row)->durations);
		add_histogram(&table, &(*row)->durations, range);
	}
	table_print(sink, &table, NULL, NULL);
}

struct named_slow {
	const char *name;
	const struct slow_span *span;
};

static int compare_slow(const void *left, const void *right)
{
	const struct slow_span *a = ((const struct named_slow *)left)->span;
	const struct slow_span *b = ((const struct named_slow *)right)->span;
	return DESCENDING(a->duration_ns, b->duration_ns) ?: DESCENDING(b->begin_ns, a->begin_ns);
}

static void put_slow(struct sink *sink, const void *slowest, size_t row)
{
	const struct named_slow *named = (const struct named_slow *)slowest + row;
	const struct slow_span *span = named->span;
	put_plain_string(sink, named->name);
	const struct ctf_field *payload = kept_payload(&span->begin);
	if (payload || span->has_result) {
		sink_put(sink, "(");
		if (span->fields_text)
			put_plain_string(sink, span->fields_text);
		else if (payload)
			put_plain_members(sink, payload, span->begin.values);
		sink_put(sink, ")");
	}
	if (span->has_result)
		sink_printf(sink, " = %" PRId64, span->result);
	if (call_error_name(span->result))
		sink_printf(sink, " %s", call_error_name(span->result));
	if (span->file) {
		sink_put(sink, " on ");
		put_plain_string(sink, span->file);
	}
}

static void print_slowest(struct sink *sink, const struct span_report *report)
{
	// A few of each name, or the calls that wait for work would hide all others.
	size_t of_each = report->rows.count == 1 ? SLOWEST_KEPT : SLOWEST_SHOWN_OF_ONE_NAME;
	AUTO_VECTOR VECTOR(struct named_slow) slowest = { 0 };
	vector_foreach(row, &report->rows)
		for (size_t i = 0; i < MIN((*row)->slowest_count, of_each); i++)
			vector_push(&slowest,
				    (struct named_slow){ (*row)->name, &(*row)->slowest[i] });
	if (!slowest.count)
		return;
	vector_sort(&slowest, compare_slow);
	slowest.count = MIN(slowest.count, SLOWEST_SHOWN);

	AUTO_TABLE struct table table = { .layout = "rll" };
	struct time_writer clock = { 0 };
	vector_foreach(slow, &slowest) {
		char time[96];
		*put_time(time, &clock, slow->span->begin_ns, 0) = '\0';
		table_add_duration(&table, slow->span->duration_ns);
		table_add(&table, "at %s%s%s", time, slow->span->host ? " on " : "",
			  slow->span->host ?: "");
		table_add_thread(&table, slow->span->thread.name, slow->span->thread.tid);
	}
	sink_printf(sink, "\nSlowest (at most %zu of a name)\n", of_each);
	table_print(sink, &table, put_slow, slowest.items);
}

static void print_untimed(struct sink *sink, const struct span_report *report)
{
	static const char *const reasons[SPAN_OUTCOME_COUNT] = {
		[SPAN_ACROSS_LOSS] = "across lost events",
		[SPAN_UNFINISHED] = "with no end",
		[SPAN_ID_REUSED] = "whose id was reused before they ended",
		[SPAN_NO_BEGIN] = "with no beginning",
	};
	const char *title = "\nLeft out of the times\n";
	for (size_t outcome = SPAN_COMPLETE + 1; outcome < SPAN_OUTCOME_COUNT; outcome++) {
		AUTO_TEXT struct text names = { 0 };
		uint64_t total = 0, rows = 0;
		vector_foreach(row, &report->rows) {
			uint64_t count = (*row)->outcomes[outcome];
			total += count;
			rows += count > 0;
			if (count && rows <= 5)
				text_printf(&names, "%s%s %s", rows > 1 ? ", " : "", (*row)->name,
					    format_count(count).text);
		}
		if (!total)
			continue;
		sink_printf(sink, "%s  %s %s: ", title, format_count(total).text, reasons[outcome]);
		put_plain_string(sink, names.bytes);
		sink_put(sink, rows > 5 ? ", ...\n" : "\n");
		title = "";
	}
}

static void print_under_way(struct sink *sink, const struct span_report *report, const char *before)
{
	AUTO_TABLE struct table table = { .layout = "lrr" };
	table_add_titles(&table, "Under way when the range began|Count|Time in the range");
	bool has_any = false;
	vector_foreach(row, &report->rows) {
		if (!(*row)->under_way)
			continue;
		has_any = true;
		table_add(&table, "%s", (*row)->name);
		table_add_count(&table, (*row)->under_way);
		table_add_duration(&table, (*row)->under_way_ns);
	}
	if (!has_any)
		return;
	sink_put(sink, before);
	table_print(sink, &table, NULL, NULL);
}

void span_report_print(struct sink *sink, const struct span_report *report)
{
	bool has_own = false;
	vector_foreach(row, &report->rows)
		has_own |= span_row_has_own(*row);
	if (has_own)
		print_durations(sink, report);
	print_slowest(sink, report);
	print_under_way(sink, report, has_own ? "\n" : "");
	print_untimed(sink, report);
}

static void put_histogram(struct json_writer *json, const struct distribution *distribution)
{
	uint64_t counts[DISTRIBUTION_OCTAVES];
	distribution_octaves(distribution, counts);
	json_begin_array(json, "histogram");
	for (unsigned i = 0; i < DISTRIBUTION_OCTAVES; i++) {
		if (!counts[i])
			continue;
		json_begin_object(json, NULL);
		json_put_uint(json, "from_ns", i ? (uint64_t)1 << i : 0);
		json_put_uint(json, "count", counts[i]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_slow_span(struct json_writer *json, const struct slow_span *span, bool is_call)
{
	json_begin_object(json, NULL);
	json_put_int(json, "begin_ns", span->begin_ns);
	json_put_uint(json, "duration_ns", span->duration_ns);
	if (span->host)
		json_put_string_or_null(json, "host", span->host);
	json_put_string_or_null(json, "thread", span->thread.name);
	json_put_thread_ids(json, &span->thread);
	const char *fields = span->fields_json ?: "{}";
	if (kept_payload(&span->begin))
		json_put_field(json, "fields", kept_payload(&span->begin), span->begin.values);
	else
		json_put_raw(json, "fields", fields, strlen(fields));
	if (is_call) {
		json_put_int_or_null(json, "ret", span->has_result, span->result);
		json_put_string_or_null(json, "file", span->file);
	}
	json_end_object(json);
}

static void put_span_row(struct json_writer *json, const struct span_row *row, bool is_call)
{
	json_begin_object(json, NULL);
	json_put_string_or_null(json, "name", row->name);
	json_put_uint(json, "count", row->count);
	if (is_call)
		json_put_uint(json, "errors", row->errors);
	struct distribution durations = row->durations;
	durations.total = span_row_total_ns(row);
	json_put_percentiles(json, &durations);
	json_put_uint(json, "across_loss", row->outcomes[SPAN_ACROSS_LOSS]);
	json_put_uint(json, "unmatched_begins", row->outcomes[SPAN_UNFINISHED]);
	json_put_uint(json, "unmatched_ends", row->outcomes[SPAN_NO_BEGIN]);
	if (!is_call)
		json_put_uint(json, "reused_ids", row->outcomes[SPAN_ID_REUSED]);
	json_put_uint(json, "under_way", row->under_way);
	json_put_uint(json, "under_way_ns", row->under_way_ns);
	put_histogram(json, &row->durations);
	json_begin_array(json, "slowest");
	for (size_t i = 0; i < row->slowest_count; i++)
		put_slow_span(json, &row->slowest[i], is_call);
	json_end_array(json);
	json_end_object(json);
}

void span_report_print_json(struct sink *sink, const struct span_report *report)
{
	struct json_writer *json = &(struct json_writer){ .sink = sink };
	json_begin_array(json, NULL);
	for (size_t i = 0; i < report->rows.count; i++) {
		if (i)
			json_new_line(json);
		put_span_row(json, report->rows.items[i], report->is_of_calls);
	}
	json_end_array(json);
	json_end_document(json);
}
