#include "print/reports/span_output.h"

#include "base/format/units.h"
#include "print/fields_text.h"
#include "print/reports/report_parts.h"
#include "print/time_text.h"

#include <inttypes.h>

#define SLOWEST_SHOWN 10
#define SLOWEST_SHOWN_OF_ONE_NAME 3
#define THREADS_SHOWN 50
#define PAIRS_SHOWN 15
#define STACKS_SHOWN 10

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
	if (span->begin.values || span->has_result) {
		sink_put(sink, "(");
		if (span->fields_text)
			put_plain_string(sink, span->fields_text);
		else
			put_plain_members(sink, span->begin.class->scopes[CTF_PAYLOAD],
					  span->begin.values);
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

static void print_threads(struct sink *sink, const struct sched_report *report)
{
	bool has_unknown = false;
	uint64_t missed = 0;
	vector_foreach(row, &report->rows) {
		has_unknown |= (*row)->time_ns[STATE_UNKNOWN] > 0;
		missed += (*row)->missed_switches;
	}
	AUTO_TABLE struct table table = { .layout = has_unknown ? "lrrrrrrrrrr" : "lrrrrrrrrr" };
	table_add_titles(&table, "Thread|Process|Running|CPU wait|Blocked");
	table_add_titles(&table, has_unknown ? "Unknown" : "");
	table_add_titles(&table, "Runs|Wake-ups|Latency p50|p99|Max");
	for (size_t i = 0; i < MIN(report->rows.count, THREADS_SHOWN); i++) {
		const struct sched_row *row = report->rows.items[i];
		table_add_thread(&table, row->thread.name, row->thread.tid);
		table_add_thread(&table, "",
				 (struct task_id){ NO_ID, task_id_shown(row->thread.pid) });
		for (int state = STATE_RUNNING; state < STATE_DEAD; state++)
			table_add_duration(&table, row->time_ns[state]);
		if (has_unknown)
			table_add_duration(&table, row->time_ns[STATE_UNKNOWN]);
		table_add_count(&table, row->runs);
		table_add_count(&table, row->wake_latency.count);
		table_add_percentiles(&table, &row->wake_latency);
	}
	table_print(sink, &table, NULL, NULL);
	if (has_unknown)
		sink_put(sink, "Unknown is time for which the scheduler's events are missing.\n");
	if (missed)
		sink_printf(
			sink,
			"The trace lacks at least %s context switch%s of these threads, beside any loss that it reports.\n",
			format_count(missed).text, missed == 1 ? "" : "es");
}

static void print_microstates(struct sink *sink, const struct sched_report *report)
{
	AUTO_TABLE struct table table = { .layout = "lrrrrrrrrl" };
	unsigned sources = 0;
	table_add_titles(&table, "Thread|Total|User|System|CPU wait|Page fault|I/O|Lock|Sleep");
	table_add(&table, "%s", "");
	for (size_t i = 0; i < MIN(report->rows.count, THREADS_SHOWN); i++) {
		const struct sched_row *row = report->rows.items[i];
		if (row->microstate_source == MICROSTATES_UNKNOWN)
			continue;
		sources |= 1U << row->microstate_source;
		table_add_thread(&table, row->thread.name, row->thread.tid);
		table_add_duration(&table, microstates_total(row->microstate_ns));
		for (int state = 0; state < MICROSTATE_COUNT; state++)
			table_add_duration(&table, row->microstate_ns[state]);
		table_add(&table, "%s", row->microstate_source == MICROSTATES_SAMPLED ? "*" : "");
	}
	if (!sources)
		return;
	sink_put(sink, report->has_switches ? "\n" : "");
	table_print(sink, &table, NULL, NULL);
	if (sources & 1U << MICROSTATES_SAMPLED)
		sink_put(sink, "* Coarse: sampled from /proc. System includes page faults that did "
			       "not block.\n");
	else if (!report->has_page_faults)
		sink_put(sink, "User includes any page faults and calls that were not recorded; "
			       "-i microstates records all.\n");
}

struct pair {
	const struct sched_row *row;
	size_t index; /* among its wakers or sleeps */
	uint64_t weight;
};

typedef VECTOR(struct pair) pair_vector;

static int compare_pairs(const void *left, const void *right)
{
	const struct pair *a = left, *b = right;
	return DESCENDING(a->weight, b->weight) ?: DESCENDING(b->row->serial, a->row->serial)
						?: DESCENDING(b->index, a->index);
}

static void keep_heaviest(pair_vector *pairs)
{
	vector_sort(pairs, compare_pairs);
	pairs->count = MIN(pairs->count, PAIRS_SHOWN);
}

static void print_wakers(struct sink *sink, const struct sched_report *report)
{
	AUTO_VECTOR pair_vector pairs = { 0 };
	vector_foreach(row, &report->rows)
		for (size_t i = 0; i < (*row)->wakers.count; i++)
			vector_push(&pairs,
				    (struct pair){ *row, i, (*row)->wakers.items[i].count });
	if (!pairs.count)
		return;
	keep_heaviest(&pairs);

	AUTO_TABLE struct table table = { .layout = "llr" };
	table_add_titles(&table, "Waker|Woke|Times");
	vector_foreach(pair, &pairs) {
		const struct waker *waker = &pair->row->wakers.items[pair->index].waker;
		table_add_thread(&table, waker->name, waker->id);
		table_add_thread(&table, pair->row->thread.name, pair->row->thread.tid);
		table_add_count(&table, pair->weight);
	}
	sink_put(sink, "\n");
	table_print(sink, &table, NULL, NULL);
}

static void print_sleeps(struct sink *sink, const struct sched_report *report)
{
	AUTO_VECTOR pair_vector pairs = { 0 };
	for (size_t i = 0; i < MIN(report->rows.count, THREADS_SHOWN); i++) {
		const struct sched_row *row = report->rows.items[i];
		for (size_t j = 0; j < row->sleeps.count; j++)
			if (row->sleeps.items[j].call)
				vector_push(&pairs,
					    (struct pair){ row, j, row->sleeps.items[j].total_ns });
	}
	if (!pairs.count)
		return;
	keep_heaviest(&pairs);

	AUTO_TABLE struct table table = { .layout = "lrrl" };
	table_add_titles(&table, "Thread|Blocked|Times|In");
	vector_foreach(pair, &pairs) {
		const struct sleep_cause *cause = &pair->row->sleeps.items[pair->index];
		table_add_thread(&table, pair->row->thread.name, pair->row->thread.tid);
		table_add_duration(&table, cause->total_ns);
		table_add_count(&table, cause->count);
		table_add(&table, "%s%s%s", cause->call, cause->file ? " on " : "",
			  cause->file ?: "");
	}
	sink_put(sink, "\n");
	table_print(sink, &table, NULL, NULL);
}

static void print_sleep_stacks(struct sink *sink, const struct sleep_stacks *stacks)
{
	for (size_t i = 0; i < MIN(stacks->rows.count, STACKS_SHOWN); i++) {
		const struct sleep_stack *row = stacks->rows.items[i];
		sink_printf(sink, "\nOff the CPU for %s", format_duration(row->total_ns).text);
		if (row->count > 1)
			sink_printf(sink, " in %s sleeps, the longest %s",
				    format_count(row->count).text,
				    format_duration(row->max_ns).text);
		sink_put(sink, "\n");
		report_put_stack(sink, row->stack);
	}
	if (stacks->rows.count > STACKS_SHOWN)
		sink_printf(sink, "\n... and %s more stacks; --json has all\n",
			    format_count(stacks->rows.count - STACKS_SHOWN).text);
}

void sched_report_print(struct sink *sink, const struct sched_report *report)
{
	if (report->has_switches)
		print_threads(sink, report);
	print_microstates(sink, report);
	if (report->rows.count > THREADS_SHOWN && (report->has_switches || report->has_samples))
		sink_printf(sink,
			    "... and %s that ran less; --pid narrows the list, --json has all\n",
			    format_count(report->rows.count - THREADS_SHOWN).text);
	if (report->bystanders)
		sink_printf(sink,
			    "Left out: %s other threads, seen only next to the traced ones.\n",
			    format_count(report->bystanders).text);
	print_sleeps(sink, report);
	print_wakers(sink, report);
	print_sleep_stacks(sink, &report->sleep_stacks);
}
