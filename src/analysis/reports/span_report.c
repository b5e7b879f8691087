#include "analysis/reports/span_report.h"

#include <string.h>

/* Until the report is finished, its rows are by the index of their kind, with NULLs between. */
static COLD struct span_row *add_row(struct span_report *report, const struct span_kind *kind)
{
	struct span_row *row = *vector_slot(&report->rows, kind->index) = NEW(struct span_row);
	row->name = kind->name;
	return row;
}

static NOINLINE void keep_slow(struct span_row *row, const struct span *span, uint64_t duration_ns)
{
	row->slowest_count += row->slowest_count < SLOWEST_KEPT;
	struct slow_span *place = &row->slowest[row->slowest_count - 1];
	kept_event_fini(&place->begin);
	free(place->file);
	for (; place > row->slowest && place[-1].duration_ns < duration_ns; place--)
		*place = place[-1];
	*place = (struct slow_span){ .begin_ns = span->begin_ns,
				     .duration_ns = duration_ns,
				     .thread = thread_label_of(span->thread),
				     .has_result = span->has_result,
				     .result = span->result,
				     .file = span->file ? xstrdup(span->file) : NULL };
	kept_event_copy(&place->begin, span->begin);
}

static uint64_t inner_key(const struct thread *thread, uint32_t recursion)
{
	return thread->serial << 32 | recursion;
}

/*
 * Under recursion, a span's time already includes the spans of its kind inside it. Return how much
 * of `time_ns` has been counted for those. A span that adds no time, being unfinished or out of
 * range, passes what they counted on to the span around it.
 */
static NOINLINE uint64_t settle_recursion(struct span_row *row, const struct span *span,
					  uint64_t time_ns)
{
	struct id_map *counted = &row->counted_inside;
	uint64_t key = inner_key(span->thread, span->recursion);
	uint64_t inside_ns = (uintptr_t)id_map_get(counted, key);
	if (inside_ns)
		id_map_put(counted, key, NULL);
	if (span->recursion && !span->is_outermost && (time_ns || inside_ns)) {
		key = inner_key(span->thread, span->recursion - 1);
		id_map_put(counted, key,
			   (void *)((uintptr_t)id_map_get(counted, key) + MAX(time_ns, inside_ns)));
	}
	return MIN(time_ns, inside_ns);
}

/* A span that overlaps a loss is left out, since it may have ended there, before the range. */
static COLD void add_under_way(struct span_row *row, const struct report_scope *scope,
			       const struct span *span)
{
	int64_t begin_ns = span->begin_ns, end_ns = span->end_ns;
	if (span->overlaps_loss || !report_scope_cut(scope, &begin_ns, &end_ns))
		return;
	row->under_way++;
	row->under_way_ns += span->recursion ? 0 : elapsed_ns(begin_ns, end_ns);
}

static void add_span(void *context, const struct span *span)
{
	struct span_report *report = context;
	const struct report_scope *scope = report->scope;
	uint32_t index = span->kind->index;
	struct span_row *row = index < report->rows.count ? report->rows.items[index] : NULL;
	row = row ?: add_row(report, span->kind);
	bool is_wanted = report_scope_has_thread(scope, span->thread);
	if (is_wanted && span->begin_ns < scope->begin_ns && span->end_ns > scope->begin_ns)
		add_under_way(row, scope, span);
	is_wanted &= span->begin_ns >= scope->begin_ns && span->begin_ns <= scope->end_ns;
	bool is_timed = is_wanted && span->outcome == SPAN_COMPLETE;
	uint64_t duration_ns = is_timed ? elapsed_ns(span->begin_ns, span->end_ns) : 0;
	uint64_t repeated_ns = unlikely(span->recursion || row->counted_inside.count)
				       ? settle_recursion(row, span, duration_ns)
				       : 0;
	if (!is_wanted)
		return;

	row->outcomes[span->outcome]++;
	bool is_counted = report->is_of_calls ? span->outcome != SPAN_NO_BEGIN : is_timed;
	row->count += is_counted;
	if (report->batcher && is_counted)
		batch_sums_add(&row->batches, report->batcher,
			       is_timed ? span->end_ns : span->begin_ns, duration_ns - repeated_ns);
	row->errors += call_failed(span);
	if (unlikely(span->outcome == SPAN_UNFINISHED) && !span->overlaps_loss) {
		uint64_t open_ns = elapsed_ns(span->begin_ns, span->end_ns);
		row->unfinished_ns += open_ns;
		row->longest_unfinished_ns = MAX(row->longest_unfinished_ns, open_ns);
	}
	if (!is_timed)
		return;
	distribution_add(&row->durations, duration_ns);
	row->repeated_ns += repeated_ns;
	if (report->batcher)
		subsample_add(&row->subsample, duration_ns);
	if (row->slowest_count < SLOWEST_KEPT ||
	    duration_ns > row->slowest[SLOWEST_KEPT - 1].duration_ns)
		keep_slow(row, span, duration_ns);
}

/* A name can then be selected even if none of its spans is in the range. */
static void add_name(void *context, const struct span_total *total)
{
	struct span_report *report = context;
	if (!*vector_slot(&report->rows, total->kind->index))
		add_row(report, total->kind);
}

struct model_observer span_report_observer(struct span_report *report)
{
	return (struct model_observer){ .call = report->is_of_calls ? add_span : NULL,
					.span = report->is_of_calls ? NULL : add_span,
					.span_total = report->selects_names ? add_name : NULL,
					.context = report };
}

static void row_free(struct span_row *row)
{
	for (size_t i = 0; i < row->slowest_count; i++) {
		kept_event_fini(&row->slowest[i].begin);
		free(row->slowest[i].file);
	}
	distribution_fini(&row->durations);
	vector_fini(&row->subsample.values);
	id_map_fini(&row->counted_inside);
	free(row->batches);
	free(row);
}

static int compare_rows(const void *left, const void *right)
{
	const struct span_row *a = *(struct span_row *const *)left;
	const struct span_row *b = *(struct span_row *const *)right;
	return DESCENDING(span_row_total_ns(a), span_row_total_ns(b)) ?: strcmp(a->name, b->name);
}

struct error *span_report_select(struct span_report *report, const string_vector *names)
{
	AUTO_VECTOR string_vector known = { 0 }, wanted = { 0 };
	vector_foreach(row, &report->rows)
		if (*row)
			vector_push(&known, (*row)->name);
	for (size_t i = 0; i < names->count && known.count; i++) {
		vector_push(&wanted, NULL);
		TRY(name_resolve(names->items[i], "span", &known, &wanted.items[i]));
	}
	vector_foreach(row, &report->rows) {
		bool is_wanted = !*row || !names->count;
		vector_foreach(name, &wanted)
			is_wanted = is_wanted || *name == (*row)->name;
		if (!is_wanted)
			row_free(TAKE(*row));
	}
	return NULL;
}

bool span_row_has_own(const struct span_row *row)
{
	for (size_t i = 0; i < SPAN_OUTCOME_COUNT; i++)
		if (row->outcomes[i])
			return true;
	return false;
}

void span_report_finish(struct span_report *report)
{
	size_t kept = 0;
	vector_foreach(row, &report->rows) {
		if (*row && (span_row_has_own(*row) || (*row)->under_way))
			report->rows.items[kept++] = *row;
		else if (*row)
			row_free(*row);
	}
	report->rows.count = kept;
	vector_sort(&report->rows, compare_rows);
}

void span_report_fini(struct span_report *report)
{
	vector_foreach(row, &report->rows)
		if (*row)
			row_free(*row);
	vector_fini(&report->rows);
}
