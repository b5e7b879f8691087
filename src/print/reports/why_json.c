#include "analysis/reports/lock_report.h"
#include "print/json.h"
#include "print/reports/report_parts.h"
#include "print/reports/why_output.h"

#include <inttypes.h>

static const char *const kind_names[] = {
	[PART_QUEUED] = "queued",     [PART_RUNNING] = "running",     [PART_CPU_WAIT] = "cpu_wait",
	[PART_BLOCKED] = "blocked",   [PART_UNKNOWN] = "unknown",     [PART_HELD] = "held",
	[PART_WOKEN] = "woken",	      [PART_NO_CAUSE] = "no_cause",   [PART_CALL] = "call",
	[PART_FUNCTION] = "function", [PART_UNSAMPLED] = "unsampled", [PART_BEHIND] = "behind",
};

static void add_name(struct sink *sink, const struct why *why, const char *key, uint32_t name)
{
	json_add_text(sink, ",", key, names_text(&why->facts->names, name));
}

static void add_thread(struct sink *sink, const struct why *why, uint32_t serial)
{
	const struct thread_label *thread = &facts_thread(why->facts, serial)->label;
	json_add_text(sink, ",", "thread", thread->name);
	json_add_ids(sink, "pid", "vpid", thread->pid);
	json_add_ids(sink, "tid", "vtid", thread->tid);
}

/* As offsets, which unlike times since 1970 are exact in a double. */
static void open_stretch(struct sink *sink, const struct why *why, bool is_first,
			 struct stretch time)
{
	sink_printf(sink, "%s{\"offset_ns\":%" PRIu64, is_first ? "" : ",",
		    elapsed_ns(why->span.begin_ns, time.begin_ns));
	json_add_count(sink, "duration_ns", elapsed_ns(time.begin_ns, time.end_ns));
}

static void add_parts(struct sink *sink, const struct why *why, const struct why_part *parent)
{
	sink_put(sink, ",\"parts\":[");
	vector_foreach(each, &parent->parts) {
		const struct why_part *part = *each;
		const struct part_key *is = &part->is;
		AUTO_FREE char *text = why_part_text(why, part);
		AUTO_FREE char *lock = is->lock_address ? why_lock_name(why, part) : NULL;
		json_add_text(sink, each == parent->parts.items ? "\n{" : ",\n{", "kind",
			      kind_names[is->kind]);
		json_add_count(sink, "duration_ns", part->time_ns);
		json_add_text(sink, ",", "text", text);
		add_thread(sink, why, is->thread);
		json_add_text(sink, ",", "span_id",
			      is->request ? span_id_text(is->request).text : NULL);
		json_add_text(sink, ",", "lock", lock);
		json_add_text(sink, ",", "lock_kind", lock ? lock_kind_name(is->lock_kind) : NULL);
		add_name(sink, why, "call", is->call);
		add_name(sink, why, "file", is->file);
		add_name(sink, why, "function", is->function);
		json_add_number(sink, "samples", part->samples, (int64_t)part->samples);
		json_add_stack(sink, part->stack);
		sink_put(sink, ",\"stretches\":[");
		vector_foreach(stretch, &part->stretches) {
			open_stretch(sink, why, stretch == part->stretches.items, *stretch);
			sink_put(sink, "}");
		}
		sink_put(sink, "]");
		add_parts(sink, why, part);
		sink_put(sink, "}");
	}
	sink_put(sink, "]");
}

static void add_caveats(struct sink *sink, const struct why *why)
{
	AUTO_VECTOR string_vector notes = { 0 };
	why_list_notes(why, &notes);
	sink_put(sink, ",\"notes\":[");
	vector_foreach(note, &notes) {
		sink_put(sink, note == notes.items ? "" : ",");
		json_put_string(&(struct json_writer){ .sink = sink }, *note);
	}
	sink_put(sink, "],\"missing\":[");
	const char *before = "{";
	for (enum why_gap gap = 0; gap < GAP_COUNT; gap++) {
		if (!(why->gaps >> gap & 1))
			continue;
		json_add_text(sink, before, "name", why_gaps[gap].name);
		json_add_text(sink, ",", "text", why_gaps[gap].text);
		sink_put(sink, "}");
		before = ",{";
	}
	sink_put(sink, "]");
	json_add_text(sink, ",", "record", why->gaps ? WHY_RECORD_COMMAND : NULL);
}

void why_print_json(struct sink *sink, const struct why *why)
{
	json_add_text(sink, "{", "name", names_text(&why->facts->names, why->span.name));
	json_add_text(sink, ",", "id", span_id_text(&why->span).text);
	json_add_number(sink, "begin_ns", true, why->span.begin_ns);
	json_add_count(sink, "duration_ns", why->whole.time_ns);
	for (enum part_kind kind = 0; kind < TOP_PART_KINDS; kind++)
		sink_printf(sink, ",\"%s_ns\":%" PRIu64, kind_names[kind], why->time_ns[kind]);
	json_add_count(sink, "count", why->count);
	json_add_count(sink, "faster_count", why->faster_count);
	json_add_count(sink, "p50_ns", why->median_ns);
	json_add_text(sink, ",", "outcome", span_outcome_names[why->outcome]);
	add_caveats(sink, why);

	sink_put(sink, ",\"threads\":[");
	vector_foreach(stint, &why->stints) {
		open_stretch(sink, why, stint == why->stints.items,
			     (struct stretch){ stint->begin_ns, stint->end_ns });
		add_thread(sink, why, stint->thread);
		sink_put(sink, "}");
	}
	sink_put(sink, "]");
	add_parts(sink, why, &why->whole);
	sink_put(sink, "}\n");
}
