#include "print/reports/sched_output.h"

#include "print/json.h"
#include "print/reports/report_parts.h"

#include <inttypes.h>

static void put_thread_ids(struct sink *sink, const struct thread_label *thread)
{
	json_add_ids(sink, "pid", "vpid", thread->pid);
	json_add_ids(sink, "tid", "vtid", thread->tid);
}

static void put_histogram(struct sink *sink, const struct distribution *distribution)
{
	uint64_t counts[DISTRIBUTION_OCTAVES];
	distribution_octaves(distribution, counts);
	sink_put(sink, ",\"histogram\":[");
	for (unsigned i = 0, written = 0; i < DISTRIBUTION_OCTAVES; i++)
		if (counts[i])
			sink_printf(sink, "%s{\"from_ns\":%" PRIu64 ",\"count\":%" PRIu64 "}",
				    written++ ? "," : "", i ? (uint64_t)1 << i : 0, counts[i]);
	sink_put(sink, "]");
}

static void put_slow(struct sink *sink, const struct slow_span *span, bool is_call)
{
	sink_printf(sink, "{\"begin_ns\":%" PRId64, span->begin_ns);
	json_add_count(sink, "duration_ns", span->duration_ns);
	if (span->host)
		json_add_text(sink, ",", "host", span->host);
	json_add_text(sink, ",", "thread", span->thread.name);
	put_thread_ids(sink, &span->thread);
	sink_put(sink, ",\"fields\":");
	if (span->begin.values)
		json_put_value(&(struct json_writer){ .sink = sink },
			       span->begin.class->scopes[CTF_PAYLOAD], span->begin.values);
	else
		sink_put(sink, span->fields_json ?: "{}");
	if (is_call) {
		json_add_number(sink, "ret", span->has_result, span->result);
		json_add_text(sink, ",", "file", span->file);
	}
	sink_put(sink, "}");
}

static void put_span_row(struct sink *sink, const struct span_row *row, bool is_call)
{
	json_add_text(sink, "{", "name", row->name);
	json_add_count(sink, "count", row->count);
	if (is_call)
		json_add_count(sink, "errors", row->errors);
	struct distribution durations = row->durations;
	durations.total = span_row_total_ns(row);
	json_add_percentiles(sink, &durations);
	json_add_count(sink, "across_loss", row->outcomes[SPAN_ACROSS_LOSS]);
	json_add_count(sink, "unmatched_begins", row->outcomes[SPAN_UNFINISHED]);
	json_add_count(sink, "unmatched_ends", row->outcomes[SPAN_NO_BEGIN]);
	if (!is_call)
		json_add_count(sink, "reused_ids", row->outcomes[SPAN_ID_REUSED]);
	json_add_count(sink, "under_way", row->under_way);
	json_add_count(sink, "under_way_ns", row->under_way_ns);
	put_histogram(sink, &row->durations);
	sink_put(sink, ",\"slowest\":[");
	for (size_t i = 0; i < row->slowest_count; i++) {
		sink_put(sink, i ? "," : "");
		put_slow(sink, &row->slowest[i], is_call);
	}
	sink_put(sink, "]}");
}

void span_report_print_json(struct sink *sink, const struct span_report *report)
{
	sink_put(sink, "[");
	for (size_t i = 0; i < report->rows.count; i++) {
		sink_put(sink, i ? ",\n" : "");
		put_span_row(sink, report->rows.items[i], report->is_of_calls);
	}
	sink_put(sink, "]\n");
}

static void put_microstates(struct sink *sink, const struct sched_row *row)
{
	static const char *const keys[MICROSTATE_COUNT] = { "user_ns",	   "system_ns",
							    "cpu_wait_ns", "page_fault_ns",
							    "io_ns",	   "lock_ns",
							    "sleep_ns" };
	if (row->microstate_source == MICROSTATES_UNKNOWN)
		return sink_put(sink, "null");
	json_add_text(sink, "{", "source",
		      row->microstate_source == MICROSTATES_SAMPLED ? "proc" : "kernel");
	for (int state = 0; state < MICROSTATE_COUNT; state++)
		json_add_count(sink, keys[state], row->microstate_ns[state]);
	sink_put(sink, "}");
}

static void put_sched_row(struct sink *sink, const struct sched_row *row)
{
	json_add_text(sink, "{", "name", row->thread.name);
	put_thread_ids(sink, &row->thread);
	json_add_number(sink, "pid_ns", row->thread.pid_ns, (int64_t)row->thread.pid_ns);
	json_add_count(sink, "running_ns", row->time_ns[STATE_RUNNING]);
	json_add_count(sink, "cpu_wait_ns", row->time_ns[STATE_RUNNABLE]);
	json_add_count(sink, "blocked_ns", row->time_ns[STATE_BLOCKED]);
	json_add_count(sink, "unknown_ns", row->time_ns[STATE_UNKNOWN]);
	json_add_count(sink, "runs", row->runs);
	json_add_count(sink, "missed_switches", row->missed_switches);
	sink_printf(sink, ",\"wakeup_latency\":{\"count\":%" PRIu64, row->wake_latency.count);
	json_add_percentiles(sink, &row->wake_latency);

	sink_put(sink, "},\"microstates\":");
	put_microstates(sink, row);
	sink_put(sink, ",\"woken_by\":[");
	vector_foreach(wake, &row->wakers) {
		json_add_text(sink, wake == row->wakers.items ? "{" : ",{", "name",
			      wake->waker.name);
		json_add_ids(sink, "tid", "vtid", wake->waker.id);
		json_add_count(sink, "count", wake->count);
		sink_put(sink, "}");
	}
	sink_put(sink, "],\"blocked_in\":[");
	vector_foreach(cause, &row->sleeps) {
		json_add_text(sink, cause == row->sleeps.items ? "{" : ",{", "call", cause->call);
		json_add_text(sink, ",", "file", cause->file);
		json_add_count(sink, "count", cause->count);
		json_add_count(sink, "total_ns", cause->total_ns);
		sink_put(sink, "}");
	}
	sink_put(sink, "],\"off_cpu\":[");
	for (size_t i = 0; i < row->sleep_stacks.rows.count; i++) {
		const struct sleep_stack *sleeps = row->sleep_stacks.rows.items[i];
		sink_printf(sink, "%s{\"count\":%" PRIu64, i ? "," : "", sleeps->count);
		json_add_count(sink, "total_ns", sleeps->total_ns);
		json_add_count(sink, "max_ns", sleeps->max_ns);
		json_add_stack(sink, sleeps->stack);
		sink_put(sink, "}");
	}
	sink_put(sink, "]}");
}

void sched_report_print_json(struct sink *sink, const struct sched_report *report)
{
	sink_put(sink, "[");
	for (size_t i = 0; i < report->rows.count; i++) {
		sink_put(sink, i ? ",\n" : "");
		put_sched_row(sink, report->rows.items[i]);
	}
	sink_put(sink, "]\n");
}
