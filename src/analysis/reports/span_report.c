#include "analysis/reports/span_report.h"

#include "base/format/units.h"
#include "print/fields_text.h"
#include "print/table.h"
#include "print/time_text.h"

#include <inttypes.h>

#define SLOWEST_SHOWN 10
#define SLOWEST_SHOWN_OF_ONE_NAME 3

/* Until the report is finished, its rows are by the index of their kind, with NULLs between. */
static COLD struct span_row *add_row(struct span_report *report, const struct span_kind *kind)
{
	struct span_row *row = *vector_slot(&report->rows, kind->index) = NEW(struct span_row);
	row->name = kind->name;
	return row;
}

static NOINLINE void keep_slow(struct span_row *row, const struct span *span, uint64_t duration_ns)
{
	row->slowest_count += row->slowest_count < SLOWEST_KEPT;
	struct slow_span *place = &row->slowest[row->slowest_count - 1];
	kept_event_fini(&place->begin);
	free(place->file);
	for (; place > row->slowest && place[-1].duration_ns < duration_ns; place--)
		*place = place[-1];
	*place = (struct slow_span){ .begin_ns = span->begin_ns,
				     .duration_ns = duration_ns,
				     .thread = thread_label_of(span->thread),
				     .has_result = span->has_result,
				     .result = span->result,
				     .file = span->file ? xstrdup(span->file) : NULL };
	kept_event_copy(&place->begin, span->begin);
}

static uint64_t inner_key(const struct thread *thread, uint32_t recursion)
{
	return thread->serial << 32 | recursion;
}

/*
 * Under recursion, a span's time already includes the spans of its kind inside it. Return how much
 * of `time_ns` has been counted for those. A span that adds no time, being unfinished or out of
 * range, passes what they counted on to the span around it.
 */
static NOINLINE uint64_t settle_recursion(struct span_row *row, const struct span *span,
					  uint64_t time_ns)
{
	struct id_map *counted = &row->counted_inside;
	uint64_t key = inner_key(span->thread, span->recursion);
	uint64_t inside_ns = (uintptr_t)id_map_get(counted, key);
	if (inside_ns)
		id_map_put(counted, key, NULL);
	if (span->recursion && !span->is_outermost && (time_ns || inside_ns)) {
		key = inner_key(span->thread, span->recursion - 1);
		id_map_put(counted, key,
			   (void *)((uintptr_t)id_map_get(counted, key) + MAX(time_ns, inside_ns)));
	}
	return MIN(time_ns, inside_ns);
}

/* A span that overlaps a loss is left out, since it may have ended there, before the range. */
static COLD void add_under_way(struct span_row *row, const struct report_scope *scope,
			       const struct span *span)
{
	int64_t begin_ns = span->begin_ns, end_ns = span->end_ns;
	if (span->overlaps_loss || !report_scope_cut(scope, &begin_ns, &end_ns))
		return;
	row->under_way++;
	row->under_way_ns += span->recursion ? 0 : elapsed_ns(begin_ns, end_ns);
}

static void add_span(void *context, const struct span *span)
{
	struct span_report *report = context;
	const struct report_scope *scope = report->scope;
	uint32_t index = span->kind->index;
	struct span_row *row = index < report->rows.count ? report->rows.items[index] : NULL;
	row = row ?: add_row(report, span->kind);
	bool is_wanted = report_scope_has_thread(scope, span->thread);
	if (is_wanted && span->begin_ns < scope->begin_ns && span->end_ns > scope->begin_ns)
		add_under_way(row, scope, span);
	is_wanted &= span->begin_ns >= scope->begin_ns && span->begin_ns <= scope->end_ns;
	bool is_timed = is_wanted && span->outcome == SPAN_COMPLETE;
	uint64_t duration_ns = is_timed ? elapsed_ns(span->begin_ns, span->end_ns) : 0;
	uint64_t repeated_ns = unlikely(span->recursion || row->counted_inside.count)
				       ? settle_recursion(row, span, duration_ns)
				       : 0;
	if (!is_wanted)
		return;

	row->outcomes[span->outcome]++;
	bool is_counted = report->is_of_calls ? span->outcome != SPAN_NO_BEGIN : is_timed;
	row->count += is_counted;
	if (report->batcher && is_counted)
		batch_sums_add(&row->batches, report->batcher,
			       is_timed ? span->end_ns : span->begin_ns, duration_ns - repeated_ns);
	row->errors += call_failed(span);
	if (unlikely(span->outcome == SPAN_UNFINISHED) && !span->overlaps_loss) {
		uint64_t open_ns = elapsed_ns(span->begin_ns, span->end_ns);
		row->unfinished_ns += open_ns;
		row->longest_unfinished_ns = MAX(row->longest_unfinished_ns, open_ns);
	}
	if (!is_timed)
		return;
	distribution_add(&row->durations, duration_ns);
	row->repeated_ns += repeated_ns;
	row->self_count += span->has_self;
	row->self_ns += span->self_ns;
	if (report->batcher)
		subsample_add(&row->subsample, duration_ns);
	if (row->slowest_count < SLOWEST_KEPT ||
	    duration_ns > row->slowest[SLOWEST_KEPT - 1].duration_ns)
		keep_slow(row, span, duration_ns);
}

/* A name can then be selected even if none of its spans is in the range. */
static void add_name(void *context, const struct span_total *total)
{
	struct span_report *report = context;
	if (!*vector_slot(&report->rows, total->kind->index))
		add_row(report, total->kind);
}

struct model_observer span_report_observer(struct span_report *report)
{
	return (struct model_observer){ .call = report->is_of_calls ? add_span : NULL,
					.span = report->is_of_calls ? NULL : add_span,
					.span_total = report->names.count ? add_name : NULL,
					.context = report };
}

static void row_free(struct span_row *row)
{
	for (size_t i = 0; i < row->slowest_count; i++) {
		kept_event_fini(&row->slowest[i].begin);
		free(row->slowest[i].file);
	}
	distribution_fini(&row->durations);
	vector_fini(&row->subsample.values);
	id_map_fini(&row->counted_inside);
	free(row->batches);
	free(row);
}

/* The time in which at least one was open in a thread, summed over the threads. */
static uint64_t span_row_total_ns(const struct span_row *row)
{
	return row->durations.total - row->repeated_ns;
}

static int compare_rows(const void *left, const void *right)
{
	const struct span_row *a = *(struct span_row *const *)left;
	const struct span_row *b = *(struct span_row *const *)right;
	return DESCENDING(span_row_total_ns(a), span_row_total_ns(b)) ?: strcmp(a->name, b->name);
}

/* Drop the rows that have none of the names, if any is given. */
static struct error *select_names(struct span_report *report)
{
	const string_vector *names = &report->names;
	AUTO_VECTOR string_vector known = { 0 }, wanted = { 0 };
	vector_foreach(row, &report->rows)
		if (*row)
			vector_push(&known, (*row)->name);
	for (size_t i = 0; i < names->count && known.count; i++) {
		vector_push(&wanted, NULL);
		TRY(name_resolve(names->items[i], "span", &known, &wanted.items[i]));
	}
	vector_foreach(row, &report->rows) {
		bool is_wanted = !*row || !names->count;
		vector_foreach(name, &wanted)
			is_wanted = is_wanted || *name == (*row)->name;
		if (!is_wanted)
			row_free(TAKE(*row));
	}
	return NULL;
}

/* False if the row has only spans that were under way when the range began. */
static bool has_own(const void *source)
{
	const struct span_row *row = source;
	for (size_t i = 0; i < SPAN_OUTCOME_COUNT; i++)
		if (row->outcomes[i])
			return true;
	return false;
}

void span_report_sort(struct span_report *report)
{
	size_t kept = 0;
	vector_foreach(row, &report->rows) {
		if (*row && (has_own(*row) || (*row)->under_way))
			report->rows.items[kept++] = *row;
		else if (*row)
			row_free(*row);
	}
	report->rows.count = kept;
	vector_sort(&report->rows, compare_rows);
}

void span_report_fini(void *sums)
{
	struct span_report *report = sums;
	vector_foreach(row, &report->rows)
		if (*row)
			row_free(*row);
	vector_fini(&report->rows);
}

static struct model_observer start_spans(void *sums, const struct report_options *options)
{
	struct span_report *report = sums;
	report->scope = options->scope;
	report->names = options->span_names;
	report->has_rules = options->has_span_rules;
	report->batcher = options->batcher;
	return span_report_observer(report);
}

static struct model_observer start_calls(void *sums, const struct report_options *options)
{
	((struct span_report *)sums)->is_of_calls = true;
	return start_spans(sums, options);
}

static struct error *finish(void *sums)
{
	TRY(select_names(sums));
	span_report_sort(sums);
	return NULL;
}

static bool is_empty(const void *sums)
{
	return !((const struct span_report *)sums)->rows.count;
}

static void fill_slow(struct cells *out, const void *row)
{
	const struct slow_span *span = row;
	ADD_CELL(out, TIME, "begin_ns", "Begin", .number = span->begin_ns);
	ADD_CELL(out, DURATION, "duration_ns", "Duration", .number = span->duration_ns);
	if (span->host)
		ADD_CELL(out, TEXT, "host", "Host", .text = span->host);
	ADD_CELL(out, TEXT, "thread", "Thread", .text = span->thread.name);
	cells_add_pid(out, span->thread.pid);
	cells_add_tid(out, span->thread.name, span->thread.tid);
	ADD_CELL(out, FIELDS, "fields", "Fields",
		 .fields = { &span->begin, span->fields_json ?: "{}" });
	if (!((const struct span_report *)out->report)->is_of_calls)
		return;
	ADD_CELL(out, ID, "ret", "Result", .is_null = !span->has_result, .number = span->result);
	ADD_CELL(out, TEXT, "file", "File", .text = span->file);
}

/* Some spans of a name may nest and others not, and a sum of only some would mislead. */
static void add_self(struct cells *out, const struct span_row *row)
{
	bool is_known = row->self_count == row->durations.count;
	ADD_CELL(out, DURATION, "self_ns", "Self", .is_null = !is_known,
		 .shown = is_known && row->self_count ? NULL : "-", .number = row->self_ns);
}

static void fill_row(struct cells *out, const void *source)
{
	const struct span_row *row = source;
	const uint64_t *outcomes = row->outcomes;
	bool is_call = ((const struct span_report *)out->report)->is_of_calls;
	ADD_CELL(out, TEXT, "name", is_call ? "Call" : "Span", .text = row->name);
	ADD_CELL(out, COUNT, "count", "Count", .number = row->count);
	if (is_call)
		ADD_CELL(out, COUNT, "errors", "Errors", .number = row->errors);
	struct distribution durations = row->durations;
	durations.total = span_row_total_ns(row);
	cells_add_durations(out, &durations);
	if (!is_call)
		add_self(out, row);
	ADD_CELL(out, COUNT, "across_loss", "Across lost events",
		 .number = outcomes[SPAN_ACROSS_LOSS]);
	ADD_CELL(out, COUNT, "unmatched_begins", "With no end",
		 .number = outcomes[SPAN_UNFINISHED]);
	ADD_CELL(out, COUNT, "unmatched_ends", "With no beginning",
		 .number = outcomes[SPAN_NO_BEGIN]);
	if (!is_call)
		ADD_CELL(out, COUNT, "reused_ids", "Reused ids",
			 .number = outcomes[SPAN_ID_REUSED]);
	ADD_CELL(out, COUNT, "under_way", "Under way", .number = row->under_way);
	ADD_CELL(out, DURATION, "under_way_ns", "Time in the range", .number = row->under_way_ns);
	ADD_CELL(out, HISTOGRAM, "histogram", "Histogram", .histogram = &row->durations);
	ADD_CELL(out, TABLE, "slowest", "Slowest",
		 .table = TABLE_OF_ARRAY(row->slowest, row->slowest_count, fill_slow));
}

static void fill(struct cells *out, const void *sums)
{
	const struct span_report *report = sums;
	ADD_CELL(out, TABLE, NULL, NULL, .table = TABLE_OF(&report->rows, fill_row));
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
		AUTO_FREE char *thread =
			task_label(slow->span->thread.name, slow->span->thread.tid);
		table_add(&table, "%s", thread);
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

static bool has_under_way(const void *row)
{
	return ((const struct span_row *)row)->under_way;
}

static void print(struct sink *sink, void *sums)
{
	const struct span_report *report = sums;
	struct report_table rows = TABLE_OF(&report->rows, fill_row);
	bool has_self = false;
	vector_foreach(row, &report->rows)
		has_self |= (*row)->self_count > 0;
	const char *keys = has_self ? "name|count|self_ns|" DURATION_KEYS "|histogram"
				    : "name|count|errors|" DURATION_KEYS "|histogram";
	bool has_table = report_table_print(sink, report, rows,
					    &(struct table_view){ keys, .has_row = has_own });
	print_slowest(sink, report);
	report_table_print(
		sink, report, rows,
		&(struct table_view){
			"name=Under way when the range began|under_way=Count|under_way_ns",
			.before = has_table ? "\n" : "", .has_row = has_under_way });
	print_untimed(sink, report);
	if (!report->is_of_calls)
		sink_printf(sink, "\nTo explain the slowest: tracelight why --span %s TRACE\n",
			    report->has_rules ? "NAME[=BEGIN..END[/FIELD]]" : "NAME");
}

// clang-format off
#define COUNT_FIGURE { "count", "count", .unit = UNIT_COUNT }
#define TOTAL_FIGURE { "total", "total time", UNIT_NS, .traits = FIGURE_OF_DURATIONS }
#define TYPICAL_FIGURES                                                                 \
	{ "p50", "median", UNIT_NS, FIGURE_PERCENTILE, .percent = 50 },                 \
	{ "p99", "99th percentile", UNIT_NS, FIGURE_PERCENTILE, .percent = 99 },        \
	{ "mean", "mean time", UNIT_NS, .traits = FIGURE_MEAN },                        \
	{ "max", "longest time", UNIT_NS, FIGURE_PERCENTILE, .percent = 100 }
// clang-format on

static const struct figure span_figures[] = { TYPICAL_FIGURES, TOTAL_FIGURE, COUNT_FIGURE, { 0 } };
static const struct figure call_figures[] = { COUNT_FIGURE, TOTAL_FIGURE, TYPICAL_FIGURES, { 0 } };

static void list_amounts(const void *sums, const struct figure *figure, struct arena *arena,
			 amount_vector *out)
{
	(void)arena;
	bool is_count = figure->unit == UNIT_COUNT;
	vector_foreach(each, &((const struct span_report *)sums)->rows) {
		const struct span_row *row = *each;
		if (has_own(row))
			vector_push(out,
				    (struct amount){
					    .name = row->name,
					    .value = is_count ? row->count : span_row_total_ns(row),
					    .parts = row->durations.count,
					    .batches = row->batches,
					    .unseen_ns = is_count ? 0 : row->unfinished_ns,
					    .durations = &row->durations,
					    .subsample = &row->subsample,
					    .unfinished = row->outcomes[SPAN_UNFINISHED],
					    .ids_reused = row->outcomes[SPAN_ID_REUSED],
					    .longest_unfinished_ns = row->longest_unfinished_ns,
				    });
	}
}

const struct report_kind spans_kind = {
	.name = "spans",
	.title = "Spans",
	.topic = TOPIC_SPANS,
	.facts = FACT_BIT(FACT_SPAN),
	.advice = SPAN_RULE_ADVICE,
	.options = REPORT_TAKES_SPAN_NAMES,
	.size = sizeof(struct span_report),
	.start = start_spans,
	.finish = finish,
	.fini = span_report_fini,
	.is_empty = is_empty,
	.fill = fill,
	.print = print,
	.comparison = { span_figures, "Span", "complete span", "with those that have no end",
			.list_amounts = list_amounts },
};

const struct report_kind syscalls_kind = {
	.name = "syscalls",
	.title = "System calls",
	.topic = TOPIC_SYSCALLS,
	.facts = FACT_BIT(FACT_CALL),
	.options = REPORT_TAKES_FLEET,
	.size = sizeof(struct span_report),
	.start = start_calls,
	.finish = finish,
	.fini = span_report_fini,
	.is_empty = is_empty,
	.fill = fill,
	.print = print,
	.comparison = { call_figures, "Call", "system call", "with those that have no end",
			.list_amounts = list_amounts },
};
