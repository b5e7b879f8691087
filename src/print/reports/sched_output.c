#include "print/reports/sched_output.h"

#include "base/format/units.h"
#include "print/reports/report_parts.h"

#define THREADS_SHOWN 50
#define PAIRS_SHOWN 15
#define STACKS_SHOWN 10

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
		if (row->microstate_origin == MICROSTATES_UNKNOWN)
			continue;
		sources |= 1U << row->microstate_origin;
		table_add_thread(&table, row->thread.name, row->thread.tid);
		table_add_duration(&table, microstates_total(row->microstate_ns));
		for (int state = 0; state < MICROSTATE_COUNT; state++)
			table_add_duration(&table, row->microstate_ns[state]);
		table_add(&table, "%s", row->microstate_origin == MICROSTATES_SAMPLED ? "*" : "");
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

/* A thread with one of its wakers, or one of the causes of its sleeps. */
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

static void put_microstates(struct json_writer *json, const struct sched_row *row)
{
	static const char *const keys[MICROSTATE_COUNT] = { "user_ns",	   "system_ns",
							    "cpu_wait_ns", "page_fault_ns",
							    "io_ns",	   "lock_ns",
							    "sleep_ns" };
	if (row->microstate_origin == MICROSTATES_UNKNOWN)
		return json_put_null(json, "microstates");
	json_begin_object(json, "microstates");
	json_put_string(json, "source",
			row->microstate_origin == MICROSTATES_SAMPLED ? "proc" : "kernel");
	for (int state = 0; state < MICROSTATE_COUNT; state++)
		json_put_uint(json, keys[state], row->microstate_ns[state]);
	json_end_object(json);
}

static void put_sched_row(struct json_writer *json, const struct sched_row *row)
{
	json_begin_object(json, NULL);
	json_put_string_or_null(json, "name", row->thread.name);
	json_put_thread_ids(json, &row->thread);
	json_put_int_or_null(json, "pid_ns", row->thread.pid_ns, (int64_t)row->thread.pid_ns);
	json_put_uint(json, "running_ns", row->time_ns[STATE_RUNNING]);
	json_put_uint(json, "cpu_wait_ns", row->time_ns[STATE_RUNNABLE]);
	json_put_uint(json, "blocked_ns", row->time_ns[STATE_BLOCKED]);
	json_put_uint(json, "unknown_ns", row->time_ns[STATE_UNKNOWN]);
	json_put_uint(json, "runs", row->runs);
	json_put_uint(json, "missed_switches", row->missed_switches);
	json_begin_object(json, "wakeup_latency");
	json_put_uint(json, "count", row->wake_latency.count);
	json_put_percentiles(json, &row->wake_latency);
	json_end_object(json);
	put_microstates(json, row);

	json_begin_array(json, "woken_by");
	vector_foreach(wake, &row->wakers) {
		json_begin_object(json, NULL);
		json_put_string_or_null(json, "name", wake->waker.name);
		json_put_ids(json, "tid", "vtid", wake->waker.id);
		json_put_uint(json, "count", wake->count);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "blocked_in");
	vector_foreach(cause, &row->sleeps) {
		json_begin_object(json, NULL);
		json_put_string_or_null(json, "call", cause->call);
		json_put_string_or_null(json, "file", cause->file);
		json_put_uint(json, "count", cause->count);
		json_put_uint(json, "total_ns", cause->total_ns);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "off_cpu");
	for (size_t i = 0; i < row->sleep_stacks.rows.count; i++) {
		const struct sleep_stack *sleeps = row->sleep_stacks.rows.items[i];
		json_begin_object(json, NULL);
		json_put_uint(json, "count", sleeps->count);
		json_put_uint(json, "total_ns", sleeps->total_ns);
		json_put_uint(json, "max_ns", sleeps->max_ns);
		json_put_stack(json, sleeps->stack);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

void sched_report_print_json(struct sink *sink, const struct sched_report *report)
{
	struct json_writer *json = &(struct json_writer){ .sink = sink };
	json_begin_array(json, NULL);
	for (size_t i = 0; i < report->rows.count; i++) {
		if (i)
			json_new_line(json);
		put_sched_row(json, report->rows.items[i]);
	}
	json_end_array(json);
	json_end_document(json);
}
