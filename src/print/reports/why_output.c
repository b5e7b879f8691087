#include "print/reports/why_output.h"

#include "analysis/reports/cells.h"
#include "analysis/reports/stack_output.h"
#include "base/format/shell.h"
#include "base/format/units.h"
#include "print/fields_text.h"
#include "print/reports/summary_output.h"
#include "print/table.h"
#include "print/time_text.h"

#include <inttypes.h>
#include <math.h>

#define PARTS_SHOWN 8
#define SEGMENTS_SHOWN 12
/* The least share of the whole span for a part to be shown, and for its stack to be shown. */
#define SHOWN_SHARE 0.01
#define STACK_SHARE 0.1

/* A recording that fills every gap below. */
#define WHY_RECORD_COMMAND "sudo tracelight record -i default -i locks -i off-cpu -- COMMAND"

/* What a trace can lack: a name for programs, and words for people. */
static const struct {
	const char *name, *text;
} why_gaps[GAP_COUNT] = {
	[GAP_SCHEDULING] = { "sched", "context switches, to tell running from waiting" },
	[GAP_CALLS] = { "syscalls", "system calls, to tell what a thread was blocked in" },
	[GAP_SAMPLES] = { "cpu", "CPU samples, to tell which functions ran" },
	[GAP_LOCKS] = { "locks", "locks, to tell who held them" },
	[GAP_BLOCK_STACKS] = { "off-cpu", "the stacks at which threads blocked" },
};

/* Sentences on what makes the answer doubtful. They live as long as `why`. */
static void list_notes(const struct why *why, string_vector *notes)
{
	static const char *const doubts[SPAN_OUTCOME_COUNT] = {
		[SPAN_ACROSS_LOSS] =
			"Events were lost while it was open, so its two ends may not belong together.",
		[SPAN_UNFINISHED] =
			"It has no end: this is its time until the trace or its thread ended.",
		[SPAN_ID_REUSED] =
			"It has no end: this is its time until another began with its id.",
	};
	if (why->id_matches > 1)
		vector_push(notes, arena_printf(why->arena, "It is the slowest of %s with this id.",
						format_count(why->id_matches).text));
	if (doubts[why->outcome])
		vector_push(notes, doubts[why->outcome]);
	const struct fact *open = &why->longest_unfinished;
	if (fact_length_ns(open) > fact_length_ns(&why->span))
		vector_push(
			notes,
			arena_printf(
				why->arena,
				"One that has no end had lasted longer, %s. To explain it: --id %s",
				format_duration(fact_length_ns(open)).text,
				shell_word(why->arena, span_id_text(open).text)));
	if (why->time_ns[PART_UNKNOWN] && facts_exist(why->traces, FACT_BIT(FACT_STATE)))
		vector_push(notes,
			    arena_printf(why->arena, "Context switches are missing for %s of it.",
					 format_duration(why->time_ns[PART_UNKNOWN]).text));
	AUTO_FREE char *loss = loss_totals_text(&why->traces->loss);
	if (loss)
		vector_push(notes,
			    arena_printf(why->arena,
					 "Events were lost, so causes may be missing (%s).", loss));
	vector_foreach(gap, &why->coverage_gaps)
		vector_push(notes, arena_printf(why->arena, "Note: %s.", *gap));
}

static void put_name(struct sink *sink, const char *before, const char *name)
{
	if (!name)
		return;
	sink_put(sink, before);
	put_plain_string(sink, name);
}

static void put_thread(struct sink *sink, const struct why *why, const char *before,
		       uint32_t serial)
{
	const struct thread_label *thread = &index_thread(&why->index, serial)->label;
	sink_put(sink, before);
	put_plain_string(sink, *thread->name ? thread->name : "thread");
	if (task_id_shown(thread->tid) != NO_ID)
		sink_printf(sink, " %d", task_id_shown(thread->tid));
}

static void put_span(struct sink *sink, const char *before, const struct fact *span)
{
	if (!span)
		return;
	put_name(sink, before, span->name);
	sink_put(sink, " ");
	put_plain_string(sink, span_id_text(span).text);
}

/* "log_lock", or failing that its address. To be freed. */
static char *lock_name(const struct why_part *part)
{
	return part->key.lock_name ? xstrdup(part->key.lock_name)
				   : xasprintf("0x%" PRIx64, part->key.lock_address);
}

static void put_part(struct sink *sink, const struct why *why, const struct why_part *part)
{
	static const char *const words[] = {
		[PART_QUEUED] = "queued for ",
		[PART_RUNNING] = "running",
		[PART_CPU_WAIT] = "waiting for a CPU",
		[PART_BLOCKED] = "blocked",
		[PART_UNKNOWN] = "running or waiting",
		[PART_HELD] = "held by ",
		[PART_WOKEN] = "until woken by ",
		[PART_NO_CAUSE] = "with no thread to wait for",
		[PART_BEHIND] = "used by ",
		[PART_CALL] = "",
		[PART_FUNCTION] = "",
		[PART_UNSAMPLED] = "not sampled",
	};
	const struct part_key *key = &part->key, *parent = &key->parent->key;
	bool is_lock_free = key->kind == PART_NO_CAUSE && parent->lock_address &&
			    parent->lock_kind != LOCK_CONDITION;
	bool is_of_thread = key->kind == PART_QUEUED || key->kind == PART_HELD ||
			    key->kind == PART_WOKEN || key->kind == PART_BEHIND;
	sink_put(sink, is_lock_free ? "between holders" : words[key->kind]);
	if (key->kind == PART_BEHIND && !key->thread)
		sink_put(sink, "threads that the trace does not show");
	else if (is_of_thread)
		put_thread(sink, why, "", key->thread);
	// The trace has only the switches that begin and end its turn, and none between.
	if (key->kind == PART_BEHIND && index_thread(&why->index, key->thread)->is_bystander)
		sink_put(sink, " or other untraced threads");
	if (key->lock_address) {
		AUTO_FREE char *name = lock_name(part);
		sink_printf(sink, " on %s ", lock_kind_names[key->lock_kind]);
		put_plain_string(sink, name);
	}
	put_name(sink, key->kind == PART_CALL ? "in " : " in ", key->call);
	put_name(sink, " on ", key->file);
	put_name(sink, "", key->function);
	if (part->samples)
		sink_printf(sink, " (%s sample%s)", format_count(part->samples).text,
			    part->samples == 1 ? "" : "s");
	put_span(sink, ", for ", key->request);
	if (!is_of_thread && key->parent == &why->whole)
		put_thread(sink, why, ", in ", key->thread);
}

/* "blocked in fsync on /var/log/a", with control bytes escaped. To be freed. */
static char *part_text(const struct why *why, const struct why_part *part)
{
	AUTO_SCRATCH struct scratch scratch = { 0 };
	put_part(scratch_begin(&scratch), why, part);
	return xstrdup(scratch_text(&scratch).bytes);
}

static double share_of(const struct why *why, uint64_t time_ns)
{
	return (double)time_ns / (double)MAX(why->whole.time_ns, 1);
}

static int begin_line(struct sink *sink, const struct why *why, uint64_t time_ns, int depth)
{
	sink_printf(sink, "%9s %4.0f%%  %*s", format_duration(time_ns).text,
		    100 * share_of(why, time_ns), 2 * depth, "");
	return 17 + 2 * depth;
}

static void print_parts(struct sink *sink, const struct why *why, const struct why_part *parent,
			int depth)
{
	uint64_t left_ns = parent->time_ns;
	size_t shown = 0;
	vector_foreach(each, &parent->parts) {
		const struct why_part *part = *each;
		if (shown == PARTS_SHOWN || share_of(why, part->time_ns) < SHOWN_SHARE)
			break;
		int column = begin_line(sink, why, part->time_ns, depth);
		put_part(sink, why, part);
		sink_put(sink, "\n");
		if (share_of(why, part->time_ns) >= STACK_SHARE) {
			AUTO_FREE char *indent = xasprintf("%*s| ", column + 2, "");
			report_put_stack_at(sink, part->stack, indent);
		}
		print_parts(sink, why, part, depth + 1);
		left_ns -= part->time_ns;
		shown++;
	}
	size_t hidden = parent->parts.count - shown;
	if (hidden && (!depth || (shown && share_of(why, left_ns) >= SHOWN_SHARE))) {
		begin_line(sink, why, left_ns, depth);
		sink_printf(sink, "in %zu smaller part%s\n", hidden, hidden == 1 ? "" : "s");
	}
}

static void print_heading(struct sink *sink, const struct why *why)
{
	put_span(sink, "", &why->span);
	sink_printf(sink, " took %s", format_duration(why->whole.time_ns).text);
	if (why->count > 1)
		sink_printf(sink, ", longer than %g%% of %s; the median is %s",
			    floor(1000.0 * (double)why->faster_count / (double)why->count) / 10,
			    format_count(why->count).text, format_duration(why->median_ns).text);
	char time[96];
	*put_time(time, &(struct time_writer){ 0 }, why->span.begin_ns, 0) = '\0';
	sink_printf(sink, ".\nIt began at %s", time);
	for (size_t i = 0, shown = 0; i < why->segments.count && shown <= SEGMENTS_SHOWN; i++) {
		uint32_t thread = why->segments.items[i].thread;
		if (i && thread == why->segments.items[i - 1].thread)
			continue;
		if (shown++ == SEGMENTS_SHOWN)
			sink_put(sink, " > ...");
		else
			put_thread(sink, why, i ? " > " : " in ", thread);
	}
	sink_put(sink, ".\n");
	if (why->fields.length)
		sink_printf(sink, "Its fields: %s\n", why->fields.bytes);
	AUTO_VECTOR string_vector notes = { 0 };
	list_notes(why, &notes);
	vector_foreach(note, &notes)
		sink_printf(sink, "%s\n", *note);
}

static void print_totals(struct sink *sink, const struct why *why)
{
	static const char *const words[TOP_PART_KINDS] = { "queued", "running", "waiting for a CPU",
							   "blocked", "running or waiting" };
	const char *before = "\nIn all:";
	for (enum part_kind kind = 0; kind < TOP_PART_KINDS; kind++) {
		if (!why->time_ns[kind])
			continue;
		sink_printf(sink, "%s %s %s", before, format_duration(why->time_ns[kind]).text,
			    words[kind]);
		before = ",";
	}
	sink_put(sink, why->whole.time_ns ? ".\n" : "");
}

static void print_gaps(struct sink *sink, const struct why *why)
{
	sink_put(sink, "\nThe trace lacks:\n");
	for (enum why_gap gap = 0; gap < GAP_COUNT; gap++)
		if (why->gaps >> gap & 1)
			sink_printf(sink, "  - %s\n", why_gaps[gap].text);
	sink_put(sink, "To capture them:\n  " WHY_RECORD_COMMAND "\n");
	if (why->gaps & 1 << GAP_LOCKS && !facts_exist(why->traces, FACT_BIT(FACT_STATE)))
		sink_put(sink, "The locks alone need no privilege:\n"
			       "  tracelight record -i default -i locks -- COMMAND\n");
}

void why_print(struct sink *sink, const struct why *why)
{
	print_heading(sink, why);
	sink_put(sink, "\n");
	print_parts(sink, why, &why->whole, 0);
	print_totals(sink, why);
	if (why->gaps)
		print_gaps(sink, why);
}

static const char *const kind_names[] = {
	[PART_QUEUED] = "queued",     [PART_RUNNING] = "running",     [PART_CPU_WAIT] = "cpu_wait",
	[PART_BLOCKED] = "blocked",   [PART_UNKNOWN] = "unknown",     [PART_HELD] = "held",
	[PART_WOKEN] = "woken",	      [PART_NO_CAUSE] = "no_cause",   [PART_CALL] = "call",
	[PART_FUNCTION] = "function", [PART_UNSAMPLED] = "unsampled", [PART_BEHIND] = "behind",
};

static void put_thread_members(struct json_writer *json, const struct why *why, uint32_t serial)
{
	const struct thread_label *thread = &index_thread(&why->index, serial)->label;
	json_put_string_or_null(json, "thread", thread->name);
	json_put_thread_ids(json, thread);
}

/* As offsets, which unlike times since 1970 are exact in a double. */
static void begin_stretch(struct json_writer *json, const struct why *why, struct stretch time)
{
	json_begin_object(json, NULL);
	json_put_uint(json, "offset_ns", elapsed_ns(why->span.begin_ns, time.begin_ns));
	json_put_uint(json, "duration_ns", elapsed_ns(time.begin_ns, time.end_ns));
}

static void put_parts(struct json_writer *json, const struct why *why,
		      const struct why_part *parent)
{
	json_begin_array(json, "parts");
	vector_foreach(each, &parent->parts) {
		const struct why_part *part = *each;
		const struct part_key *key = &part->key;
		AUTO_FREE char *text = part_text(why, part);
		AUTO_FREE char *lock = key->lock_address ? lock_name(part) : NULL;
		json_new_line(json);
		json_begin_object(json, NULL);
		json_put_string_or_null(json, "kind", kind_names[key->kind]);
		json_put_uint(json, "duration_ns", part->time_ns);
		json_put_string_or_null(json, "text", text);
		put_thread_members(json, why, key->thread);
		json_put_string_or_null(json, "span_id",
					key->request ? span_id_text(key->request).text : NULL);
		json_put_string_or_null(json, "lock", lock);
		json_put_string_or_null(json, "lock_kind",
					lock ? lock_kind_names[key->lock_kind] : NULL);
		json_put_string_or_null(json, "call", key->call);
		json_put_string_or_null(json, "file", key->file);
		json_put_string_or_null(json, "function", key->function);
		json_put_int_or_null(json, "samples", part->samples, (int64_t)part->samples);
		json_put_stack(json, part->stack);
		json_begin_array(json, "stretches");
		vector_foreach(stretch, &part->stretches) {
			begin_stretch(json, why, *stretch);
			json_end_object(json);
		}
		json_end_array(json);
		put_parts(json, why, part);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_caveats(struct json_writer *json, const struct why *why)
{
	AUTO_VECTOR string_vector notes = { 0 };
	list_notes(why, &notes);
	json_put_strings(json, "notes", &notes);
	json_begin_array(json, "missing");
	for (enum why_gap gap = 0; gap < GAP_COUNT; gap++) {
		if (!(why->gaps >> gap & 1))
			continue;
		json_begin_object(json, NULL);
		json_put_string_or_null(json, "name", why_gaps[gap].name);
		json_put_string_or_null(json, "text", why_gaps[gap].text);
		json_end_object(json);
	}
	json_end_array(json);
	json_put_string_or_null(json, "record", why->gaps ? WHY_RECORD_COMMAND : NULL);
}

void json_put_why(struct json_writer *json, const char *key, const struct why *why)
{
	json_begin_object(json, key);
	json_put_string_or_null(json, "name", why->span.name);
	json_put_string_or_null(json, "id", span_id_text(&why->span).text);
	json_put_string_or_null(json, "fields_text", why->fields.length ? why->fields.bytes : NULL);
	json_put_int(json, "begin_ns", why->span.begin_ns);
	json_put_uint(json, "duration_ns", why->whole.time_ns);
	for (enum part_kind kind = 0; kind < TOP_PART_KINDS; kind++) {
		AUTO_FREE char *time_key = xasprintf("%s_ns", kind_names[kind]);
		json_put_uint(json, time_key, why->time_ns[kind]);
	}
	json_put_uint(json, "count", why->count);
	json_put_uint(json, "faster_count", why->faster_count);
	json_put_uint(json, "p50_ns", why->median_ns);
	json_put_string_or_null(json, "outcome", span_outcome_names[why->outcome]);
	put_caveats(json, why);

	json_begin_array(json, "threads");
	vector_foreach(segment, &why->segments) {
		begin_stretch(json, why, (struct stretch){ segment->begin_ns, segment->end_ns });
		put_thread_members(json, why, segment->thread);
		json_end_object(json);
	}
	json_end_array(json);
	put_parts(json, why, &why->whole);
	json_end_object(json);
}

void why_print_json(struct sink *sink, const struct why *why)
{
	struct json_writer json = { .sink = sink };
	json_put_why(&json, NULL, why);
	json_end_document(&json);
}
