/* The slowest of the spans that lie in a range of times and of durations. */
#include "analysis/why/why.h"

struct ranking {
	const struct span_search *search;
	uint32_t kind_index;
	uint64_t count;
	uint64_t least_ns; /* that can still be among the slowest */
	found_span_vector *found;
};

static int compare_durations(const void *left, const void *right)
{
	const struct found_span *a = left, *b = right;
	return DESCENDING(a->duration_ns, b->duration_ns) ?: DESCENDING(b->begin_ns, a->begin_ns);
}

static void keep_slowest(struct ranking *ranking)
{
	found_span_vector *found = ranking->found;
	vector_sort(found, compare_durations);
	if (found->count <= ranking->search->limit)
		return;
	found->count = ranking->search->limit;
	ranking->least_ns = found->items[found->count].duration_ns + 1;
}

static void consider(void *context, const struct span *span)
{
	struct ranking *ranking = context;
	const struct span_search *search = ranking->search;
	uint64_t time_ns = elapsed_ns(span->begin_ns, span->end_ns);
	if (span->kind->index != ranking->kind_index || span->outcome != SPAN_COMPLETE ||
	    time_ns < search->least_ns || time_ns >= search->below_ns ||
	    span->begin_ns < search->begins.begin_ns || span->begin_ns >= search->begins.end_ns)
		return;
	ranking->count++;
	if (time_ns < ranking->least_ns)
		return;
	vector_push(ranking->found,
		    (struct found_span){ span->begin_ns, time_ns, id_text_of(span) });
	if (ranking->found->count == 2 * search->limit)
		keep_slowest(ranking);
}

struct error *find_slowest_spans(struct trace_set *traces, const struct span_search *search,
				 found_span_vector *spans, uint64_t *count)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_FINI(span_summary) summary = { 0 };
	TRY(facts_prepare(traces, FACT_BIT(FACT_SPAN) | FACT_BIT(FACT_SPAN_TOTAL)));
	TRY(span_summary_read(&summary, traces, search->name, arena));
	struct ranking ranking = { .search = search,
				   .kind_index = summary.kind.index,
				   .found = spans };
	const struct model_observer observer = { .span = consider, .context = &ranking };
	struct fact_query query = { .observers = &observer,
				    .observer_count = 1,
				    .begin_ns = search->begins.begin_ns,
				    .end_ns = search->begins.end_ns };
	if (search->least_ns)
		query.test = (struct fact_test){ MEMBER(span, end_ns), (int64_t)search->least_ns,
						 INT64_MAX };
	TRY(facts_read(traces, &query));
	keep_slowest(&ranking);
	*count = ranking.count;
	return NULL;
}
