#include "model/span_report.h"

#include <string.h>

/* Until the report is finished, its rows are by the index of their kind, with NULLs between. */
static COLD struct span_row *add_row(struct span_report *report, const struct span_kind *kind)
{
	while (report->rows.count <= kind->index)
		vector_push(&report->rows, NULL);
	struct span_row *row = report->rows.items[kind->index] = NEW(struct span_row);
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
	if (span->begin)
		kept_event_set(&place->begin, span->begin->class, span->begin->values);
}

static void slice_span(struct slicer *slicer, struct span_row *row, const struct span *span)
{
	bool is_timed = span->outcome == SPAN_COMPLETE;
	uint64_t duration_ns = is_timed ? elapsed_ns(span->begin_ns, span->end_ns) : 0;
	slices_add(&row->slices, slicer, is_timed ? span->end_ns : span->begin_ns, duration_ns);
	if (is_timed)
		excerpt_add(&row->excerpt, duration_ns);
}

static void add_span(void *context, const struct span *span)
{
	struct span_report *report = context;
	const struct report_scope *scope = report->scope;
	uint32_t index = span->kind->index;
	struct span_row *row = index < report->rows.count ? report->rows.items[index] : NULL;
	row = row ?: add_row(report, span->kind);
	if (span->begin_ns < scope->begin_ns || span->begin_ns > scope->end_ns ||
	    !report_scope_has_thread(scope, span->thread))
		return;

	row->outcomes[span->outcome]++;
	bool is_counted = report->is_of_calls ? span->outcome != SPAN_NO_BEGIN
					      : span->outcome == SPAN_COMPLETE;
	row->count += is_counted;
	if (report->slicer && is_counted)
		slice_span(report->slicer, row, span);
	row->errors += call_failed(span);
	if (span->outcome != SPAN_COMPLETE)
		return;
	uint64_t duration_ns = elapsed_ns(span->begin_ns, span->end_ns);
	distribution_add(&row->durations, duration_ns);
	if (row->slowest_count < SLOWEST_KEPT ||
	    duration_ns > row->slowest[SLOWEST_KEPT - 1].duration_ns)
		keep_slow(row, span, duration_ns);
}

void span_report_observe(struct span_report *report, struct model *model)
{
	model_observe(model,
		      &(struct model_observer){ .call = report->is_of_calls ? add_span : NULL,
						.span = report->is_of_calls ? NULL : add_span,
						.context = report });
}

static void row_free(struct span_row *row)
{
	for (size_t i = 0; i < row->slowest_count; i++) {
		kept_event_fini(&row->slowest[i].begin);
		free(row->slowest[i].file);
	}
	distribution_fini(&row->durations);
	vector_fini(&row->excerpt.values);
	free(row->slices);
	free(row);
}

static int compare_rows(const void *left, const void *right)
{
	const struct span_row *a = *(struct span_row *const *)left;
	const struct span_row *b = *(struct span_row *const *)right;
	return DESCENDING(a->durations.total, b->durations.total) ?: strcmp(a->name, b->name);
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

static bool is_empty(const struct span_row *row)
{
	for (size_t i = 0; i < SPAN_OUTCOME_COUNT; i++)
		if (row->outcomes[i])
			return false;
	return true;
}

void span_report_finish(struct span_report *report)
{
	size_t kept = 0;
	report->has_any = report->rows.count;
	vector_foreach(row, &report->rows) {
		if (*row && !is_empty(*row))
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
