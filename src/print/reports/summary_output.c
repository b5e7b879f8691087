#include "print/reports/summary_output.h"

#include "base/format/units.h"
#include "print/reports/coverage_output.h"
#include "print/time_text.h"

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_time(struct sink *sink, const char *title, int64_t time_ns)
{
	struct time_writer time = { .style.date = true };
	sink_printf(sink, "%-10s", title);
	sink_commit(sink, stpcpy(put_time(sink_room(sink), &time, time_ns, 0), "\n"));
}

static void print_loss(struct sink *sink, const struct loss_totals *loss)
{
	sink_printf(sink, "Discarded %s event%s", format_count(loss->events).text,
		    plural(loss->events));
	if (loss->packets)
		sink_printf(sink, ", and %s whole packet%s", format_count(loss->packets).text,
			    plural(loss->packets));
	if (loss->uncounted)
		sink_printf(sink,
			    ", and perhaps more in %s place%s where the tracer gives no count",
			    format_count(loss->uncounted).text, plural(loss->uncounted));
	sink_put(sink, "\n");
	if (loss->damage)
		sink_printf(sink, "Damage    %s place%s could not be read\n",
			    format_count(loss->damage).text, plural(loss->damage));
}

void summary_print(struct sink *sink, const struct summary *summary, const struct loss_totals *loss)
{
	if (summary->has_times) {
		print_time(sink, "Begin", summary->begin_ns);
		print_time(sink, "End", summary->end_ns);
		char *out = stpcpy(sink_room(sink), "Duration  ");
		sink_commit(sink,
			    stpcpy(put_seconds(out, (uint64_t)summary->end_ns - summary->begin_ns),
				   " s\n"));
	}
	for (size_t i = 0; i < summary->hosts.count; i++) {
		sink_put(sink, i ? ", " : "Hosts     ");
		sink_put_visible(sink, summary->hosts.items[i]);
		sink_put(sink, i + 1 == summary->hosts.count ? "\n" : "");
	}
	sink_printf(sink, "Streams   %s, in %s trace%s\n", format_count(summary->streams).text,
		    format_count(summary->traces).text, plural(summary->traces));
	sink_printf(sink, "Events    %s%s\n", format_count(summary->events).text,
		    summary->events || loss->damage ? "" : " (the trace is empty)");
	print_loss(sink, loss);
	coverage_print(sink, summary->coverage);
	vector_foreach(row, &summary->spans.rows) {
		sink_printf(sink, "%-10s%s of ", row == summary->spans.rows.items ? "Spans" : "",
			    format_count((*row)->count).text);
		sink_put_visible(sink, (*row)->name);
		sink_put(sink, "\n");
	}

	sink_put(sink, summary->events ? "\n" : "");
	vector_foreach(count, &summary->counts) {
		sink_printf(sink, "%*s  ", (int)MAX(strlen(format_count(summary->events).text), 8),
			    format_count(count->count).text);
		sink_put_visible(sink, ctf_event_class_name(count->class));
		sink_put(sink, "\n");
	}
}

void summary_print_json(struct sink *sink, const struct summary *summary,
			const struct loss_totals *loss, const string_vector *warnings)
{
	struct json_writer *json = &(struct json_writer){ .sink = sink };
	json_begin_object(json, NULL);
	json_put_uint(json, "events", summary->events);
	json_put_uint(json, "discarded", loss->events);
	json_put_uint(json, "discarded_packets", loss->packets);
	json_put_uint(json, "uncounted_losses", loss->uncounted);
	json_put_uint(json, "damaged", loss->damage);
	json_put_int_or_null(json, "begin_ns", summary->has_times, summary->begin_ns);
	json_put_int_or_null(json, "end_ns", summary->has_times, summary->end_ns);
	json_put_uint(json, "traces", summary->traces);
	json_put_uint(json, "streams", summary->streams);
	json_put_strings(json, "hosts", &summary->hosts);
	json_put_strings(json, "warnings", warnings);
	json_put_coverage(json, summary->coverage);
	if (summary->model) {
		json_begin_object(json, "span_counts");
		vector_foreach(row, &summary->spans.rows)
			json_put_uint(json, (*row)->name, (*row)->count);
		json_end_object(json);
	}
	json_begin_object(json, "event_counts");
	vector_foreach(count, &summary->counts)
		json_put_uint(json, ctf_event_class_name(count->class), count->count);
	json_end_object(json);
	json_end_object(json);
	json_end_document(json);
}
