#include "output/report_json.h"

#include "output/json.h"

#include <inttypes.h>

/* All but put_text() write a comma before their member, so none of them can open an object. */
static void put_count(struct sink *sink, const char *key, uint64_t count)
{
	sink_printf(sink, ",\"%s\":%" PRIu64, key, count);
}

static void put_number(struct sink *sink, const char *key, bool is_known, int64_t number)
{
	if (is_known)
		sink_printf(sink, ",\"%s\":%" PRId64, key, number);
	else
		sink_printf(sink, ",\"%s\":null", key);
}

static void put_text(struct sink *sink, const char *before, const char *key, const char *text)
{
	sink_printf(sink, "%s\"%s\":", before, key);
	if (text && *text)
		json_put_string(&(struct json_writer){ .sink = sink }, text);
	else
		sink_put(sink, "null");
}

/* `tid` is the best id there is: the kernel's, where the trace has it. */
static void put_ids(struct sink *sink, const char *key, const char *own_key, struct task_id id)
{
	put_number(sink, key, task_id_shown(id) != NO_ID, id.kernel != NO_ID ? id.kernel : id.own);
	put_number(sink, own_key, id.own != NO_ID, id.own);
}

static void put_thread_ids(struct sink *sink, const struct thread_label *thread)
{
	put_ids(sink, "pid", "vpid", thread->pid);
	put_ids(sink, "tid", "vtid", thread->tid);
}

static void put_percentiles(struct sink *sink, const struct distribution *distribution)
{
	put_count(sink, "total_ns", distribution->total);
	put_count(sink, "p50_ns", distribution_percentile(distribution, 50));
	put_count(sink, "p99_ns", distribution_percentile(distribution, 99));
	put_count(sink, "max_ns", distribution->max);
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
	put_count(sink, "duration_ns", span->duration_ns);
	put_text(sink, ",", "thread", span->thread.name);
	put_thread_ids(sink, &span->thread);
	sink_put(sink, ",\"fields\":");
	if (span->begin.values)
		json_put_value(&(struct json_writer){ .sink = sink },
			       span->begin.class->scopes[CTF_PAYLOAD], span->begin.values);
	else
		sink_put(sink, "{}");
	if (is_call) {
		put_number(sink, "ret", span->has_result, span->result);
		put_text(sink, ",", "file", span->file);
	}
	sink_put(sink, "}");
}

static void put_span_row(struct sink *sink, const struct span_row *row, bool is_call)
{
	put_text(sink, "{", "name", row->name);
	put_count(sink, "count", row->count);
	if (is_call)
		put_count(sink, "errors", row->errors);
	put_percentiles(sink, &row->durations);
	put_count(sink, "across_loss", row->outcomes[SPAN_ACROSS_LOSS]);
	put_count(sink, "unmatched_begins", row->outcomes[SPAN_UNFINISHED]);
	put_count(sink, "unmatched_ends", row->outcomes[SPAN_NO_BEGIN]);
	if (!is_call)
		put_count(sink, "reused_ids", row->outcomes[SPAN_ID_REUSED]);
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

static void put_sched_row(struct sink *sink, const struct sched_row *row)
{
	put_text(sink, "{", "name", row->thread.name);
	put_thread_ids(sink, &row->thread);
	put_number(sink, "pid_ns", row->thread.pid_ns, (int64_t)row->thread.pid_ns);
	put_count(sink, "running_ns", row->time_ns[STATE_RUNNING]);
	put_count(sink, "cpu_wait_ns", row->time_ns[STATE_RUNNABLE]);
	put_count(sink, "blocked_ns", row->time_ns[STATE_BLOCKED]);
	put_count(sink, "unknown_ns", row->time_ns[STATE_UNKNOWN]);
	put_count(sink, "runs", row->runs);
	sink_printf(sink, ",\"wakeup_latency\":{\"count\":%" PRIu64, row->wake_latency.count);
	put_percentiles(sink, &row->wake_latency);

	sink_put(sink, "},\"woken_by\":[");
	vector_foreach(wake, &row->wakers) {
		put_text(sink, wake == row->wakers.items ? "{" : ",{", "name", wake->waker.name);
		put_ids(sink, "tid", "vtid", wake->waker.id);
		put_count(sink, "count", wake->count);
		sink_put(sink, "}");
	}
	sink_put(sink, "],\"blocked_in\":[");
	vector_foreach(cause, &row->sleeps) {
		put_text(sink, cause == row->sleeps.items ? "{" : ",{", "call", cause->call);
		put_text(sink, ",", "file", cause->file);
		put_count(sink, "count", cause->count);
		put_count(sink, "total_ns", cause->total_ns);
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
