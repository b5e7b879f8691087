#include "analysis/reports/report.h"

#include "analysis/reports/summary.h"

const char *const unit_names[] = {
	[UNIT_COUNT] = "count", [UNIT_NS] = "ns", [UNIT_BYTES] = "bytes"
};

#define LIST_KIND(name, help, diff_help) &name##_kind,
const struct report_kind *const report_kinds[] = { FOR_EACH_REPORT(LIST_KIND) NULL };

const char *report_kind_names(struct arena *arena, unsigned options)
{
	const char *names = NULL, *last = NULL;
	foreach_report_kind(kind)
	{
		if (((*kind)->options & options) != options)
			continue;
		names = names ? arena_printf(arena, "%s, %s", names, last) : last;
		last = (*kind)->name;
	}
	return names ? arena_printf(arena, "%s and %s", names, last) : last;
}

struct error *report_kind_find(const char *name, const struct report_kind **out)
{
	foreach_report_kind(kind)
	{
		*out = *kind;
		if (name && strcasecmp((*kind)->name, name) == 0)
			return NULL;
	}
	AUTO(arena_free) struct arena *arena = arena_new();
	const char *known = report_kind_names(arena, 0);
	return name ? error_new(ERROR_USAGE, "there is no report '%s'; there are %s", name, known)
		    : error_new(ERROR_USAGE, "name a report; there are %s", known);
}

bool report_has_data(const struct report_kind *kind, const struct model_totals *totals,
		     bool is_compared)
{
	// Locks that were watched and never contended leave no facts.
	return totals->kinds & ((is_compared ? kind->comparison.facts : 0) ?: kind->facts) ||
	       (kind->facts & FACT_BIT(FACT_LOCK_WAIT) && totals->has_watched_locks);
}

struct report report_start(const struct report_kind *kind, const struct report_options *options)
{
	void *sums = xcalloc(1, kind->size);
	return (struct report){ kind, kind->start(sums, options), sums };
}

void report_fini(struct report *report)
{
	if (report->sums)
		report->kind->fini(report->sums);
	free(TAKE(report->sums));
}

const char *report_why_empty(const struct report_kind *kind, const struct report_scope *scope,
			     struct trace_set *traces, bool has_data, const char *joint,
			     struct arena *arena)
{
	const struct topic_words *words = topic_words(kind->topic);
	if (!traces->coverage)
		return arena_printf(arena, "no %s that were loaded match these options",
				    words->noun);
	struct coverage_question question = report_scope_question(scope, kind->topic);
	AUTO_VECTOR string_vector gaps = { 0 };
	unsigned kinds = coverage_find_gaps(traces->coverage, &question,
					    COVERAGE_UNSTATED | COVERAGE_ABSENT, &gaps);
	// Spans come from many sources, so that one of them was on says little.
	bool is_known = !(kinds & COVERAGE_UNSTATED) && kind->topic != TOPIC_SPANS;
	// The calls that were recorded may be none of those that the topic needs.
	is_known &= kind->topic == TOPIC_SYSCALLS ||
		    !coverage_find_gaps(traces->coverage, &question, COVERAGE_SOME_NAMES, NULL);
	if (has_data && is_known && kinds & COVERAGE_ABSENT)
		return arena_printf(arena, "in this time, %s", gaps.items[0]);
	if (has_data)
		return arena_printf(arena, "no %s match these options", words->noun);
	if (is_known && !kinds)
		return arena_printf(
			arena, "the trace has no %s, %s", words->noun,
			coverage_find_gaps(traces->coverage, &question, COVERAGE_PARTIAL, NULL)
				? "but its coverage is not whole"
				: "though they were being recorded");
	bool has_events = traces->totals.events;
	const char *lack =
		is_known ? gaps.items[0]
			 : arena_printf(arena, "the trace %s no %s",
					has_events ? "has" : "is empty, so it has", words->noun);
	return arena_printf(arena, "%s; to capture them:%stracelight record %s -- COMMAND", lack,
			    joint, words->record_options);
}

void notes_add_gaps(note_vector *notes, struct arena *arena, const char *label,
		    const string_vector *gaps)
{
	vector_foreach(gap, gaps) {
		const char *text = label ? arena_printf(arena, "%s: %s", label, *gap) : *gap;
		vector_push(notes, (struct note){ arena_printf(arena, "warning: %s", text),
						  arena_printf(arena, "Note: %s.", text),
						  .is_paragraph = gap == gaps->items });
	}
}

bool report_list_notes(const struct report *report, const struct report_scope *scope,
		       struct trace_set *traces, struct arena *arena, note_vector *notes)
{
	const struct report_kind *kind = report->kind;
	const char *warning = kind->warning ? kind->warning(report->sums, NULL) : NULL;
	if (warning)
		vector_push(notes, (struct note){ .message = arena_printf(arena, "warning: %s",
									  warning) });

	bool has_data = report_has_data(kind, &traces->totals, false);
	bool is_empty = kind->is_empty ? kind->is_empty(report->sums) : !has_data;
	if (is_empty)
		vector_push(notes,
			    (struct note){ .message = report_why_empty(kind, scope, traces,
								       has_data, "\n  ", arena) });
	if (!has_data && traces->totals.events && kind->advice)
		vector_push(notes, (struct note){ .message = kind->advice });

	AUTO_FREE char *loss = loss_totals_text(&traces->loss);
	if (loss) {
		const char *text =
			arena_printf(arena, "were lost, so counts may be too low (%s)", loss);
		vector_push(notes, (struct note){ arena_printf(arena, "warning: events %s", text),
						  arena_printf(arena, "Events %s.", text), true });
	}

	struct coverage_question question = report_scope_question(scope, kind->topic);
	AUTO_VECTOR string_vector gaps = { 0 };
	coverage_find_gaps(traces->coverage, &question, COVERAGE_QUALIFIES, &gaps);
	notes_add_gaps(notes, arena, NULL, &gaps);
	return !is_empty;
}
