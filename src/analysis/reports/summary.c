#include "analysis/reports/summary.h"

#include "base/format/units.h"

#include <string.h>

static int compare_names(const void *left, const void *right)
{
	const struct event_count *a = left, *b = right;
	return strcmp(ctf_event_class_name(a->class), ctf_event_class_name(b->class));
}

static int compare_counts(const void *left, const void *right)
{
	const struct event_count *a = left, *b = right;
	return a->count == b->count ? compare_names(a, b) : a->count < b->count ? 1 : -1;
}

/* One name is many classes when it is in several channels or traces. */
static void merge_by_name(struct summary *summary)
{
	struct event_count *counts = summary->counts.items;
	size_t used = 0, kept = 0;
	for (size_t i = 0; i < summary->counts.count; i++)
		if (counts[i].count)
			counts[used++] = counts[i];
	summary->counts.count = 0;
	if (!used)
		return;

	qsort(counts, used, sizeof(*counts), compare_names);
	for (size_t i = 0; i < used; i++) {
		if (kept && compare_names(&counts[kept - 1], &counts[i]) == 0)
			counts[kept - 1].count += counts[i].count;
		else
			counts[kept++] = counts[i];
	}
	qsort(counts, kept, sizeof(*counts), compare_counts);
	summary->counts.count = kept;
}

static void add_host(struct summary *summary, const struct ctf_metadata *metadata)
{
	// perf calls it `host`.
	const char *host = ctf_env_text(metadata, "hostname") ?: ctf_env_text(metadata, "host");
	if (!host)
		return;
	strings_add_once(&summary->hosts, host);
}

void summary_observe(struct summary *summary, struct model *model)
{
	static const struct report_scope all = { .begin_ns = INT64_MIN, .end_ns = INT64_MAX };
	summary->model = model;
	summary->spans.scope = &all;
	const struct model_observer observer = span_report_observer(&summary->spans);
	model_observe(model, &observer);
}

void summary_gather(struct summary *summary, struct ctf_reader *reader)
{
	summary->begin_ns = INT64_MAX;
	summary->end_ns = INT64_MIN;
	for (const struct ctf_event *event; (event = ctf_reader_next(reader)); summary->events++) {
		const struct ctf_event_class *class = event->class;
		vector_slot(&summary->counts, class->index)->class = class;
		summary->counts.items[class->index].count++;
		if (unlikely(summary->model))
			model_take(summary->model, event);
		if (class->stream_class->clock) {
			summary->begin_ns = MIN(summary->begin_ns, event->time_ns);
			summary->end_ns = MAX(summary->end_ns, event->time_ns);
		}
	}
	summary->has_times = summary->begin_ns <= summary->end_ns;
	merge_by_name(summary);
	if (summary->model)
		model_finish(summary->model);
	span_report_sort(&summary->spans);
	for (const struct ctf_trace *trace; (trace = ctf_reader_trace(reader, summary->traces));
	     summary->traces++)
		add_host(summary, trace->metadata);
	while (ctf_reader_stream(reader, summary->streams))
		summary->streams++;
	summary->coverage = trace_coverage_read(reader);
}

void summary_fini(struct summary *summary)
{
	span_report_fini(&summary->spans);
	auto_trace_coverage_free(&summary->coverage);
	vector_fini(&summary->hosts);
	vector_fini(&summary->counts);
}

char *loss_totals_text(const struct loss_totals *loss)
{
	const struct {
		uint64_t count;
		const char *what;
	} parts[] = { { loss->events, "discarded events" },
		      { loss->packets, "discarded packets" },
		      { loss->uncounted, "losses of unknown size" },
		      { loss->damage, "damaged places" } };
	struct text text = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i].count)
			text_printf(&text, "%s%s: %s", text.length ? "; " : "", parts[i].what,
				    format_count(parts[i].count).text);
	return text.bytes;
}
