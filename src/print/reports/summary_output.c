#include "print/reports/summary_output.h"

#include "base/format/units.h"
#include "print/json.h"
#include "print/reports/coverage_output.h"
#include "print/time_text.h"

#include <inttypes.h>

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

static void put_strings(const struct json_writer *json, const char *key,
			const string_vector *strings)
{
	sink_printf(json->sink, ",\"%s\":[", key);
	for (size_t i = 0; i < strings->count; i++) {
		sink_put(json->sink, i ? "," : "");
		json_put_string(json, strings->items[i]);
	}
	sink_put(json->sink, "]");
}

void summary_print_json(struct sink *sink, const struct summary *summary,
			const struct loss_totals *loss, const string_vector *warnings)
{
	const struct json_writer json = { .sink = sink };
	sink_printf(sink,
		    "{\"events\":%" PRIu64 ",\"discarded\":%" PRIu64
		    ",\"discarded_packets\":%" PRIu64 ",\"uncounted_losses\":%" PRIu64
		    ",\"damaged\":%" PRIu64,
		    summary->events, loss->events, loss->packets, loss->uncounted, loss->damage);
	if (summary->has_times)
		sink_printf(sink, ",\"begin_ns\":%" PRId64 ",\"end_ns\":%" PRId64,
			    summary->begin_ns, summary->end_ns);
	else
		sink_put(sink, ",\"begin_ns\":null,\"end_ns\":null");
	sink_printf(sink, ",\"traces\":%zu,\"streams\":%zu", summary->traces, summary->streams);
	put_strings(&json, "hosts", &summary->hosts);
	put_strings(&json, "warnings", warnings);
	coverage_print_json(sink, summary->coverage);

	if (summary->model) {
		sink_put(sink, ",\"span_counts\":{");
		vector_foreach(row, &summary->spans.rows) {
			sink_put(sink, row == summary->spans.rows.items ? "" : ",");
			json_put_string(&json, (*row)->name);
			sink_printf(sink, ":%" PRIu64, (*row)->count);
		}
		sink_put(sink, "}");
	}
	sink_put(sink, ",\"event_counts\":{");
	vector_foreach(count, &summary->counts) {
		sink_put(sink, count == summary->counts.items ? "" : ",");
		json_put_string(&json, ctf_event_class_name(count->class));
		sink_printf(sink, ":%" PRIu64, count->count);
	}
	sink_put(sink, "}}\n");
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
