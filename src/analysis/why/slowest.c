/* The slowest of the spans that lie in a range of times and of durations. */
#include "analysis/why/why.h"

struct ranking {
	const struct span_search *search;
	uint32_t name;
	uint64_t count;
	uint64_t least_ns; /* that can still be among the slowest */
	struct found_span {
		struct fact span;
		struct id_text id;
	} * found; /* room for twice the limit */
	size_t found_count;
};

static int compare_durations(const void *left, const void *right)
{
	const struct fact *a = left, *b = right;
	return DESCENDING(fact_length_ns(a), fact_length_ns(b))
		       ?: DESCENDING(b->begin_ns, a->begin_ns);
}

static void keep_slowest(struct ranking *ranking)
{
	qsort(ranking->found, ranking->found_count, sizeof(*ranking->found), compare_durations);
	if (ranking->found_count <= ranking->search->limit)
		return;
	ranking->found_count = ranking->search->limit;
	ranking->least_ns = fact_length_ns(&ranking->found[ranking->found_count].span) + 1;
}

static void consider(void *context, const struct fact *span)
{
	struct ranking *ranking = context;
	const struct span_search *search = ranking->search;
	uint64_t time_ns = fact_length_ns(span);
	if (span->name != ranking->name || span->detail != SPAN_COMPLETE ||
	    time_ns < search->least_ns || time_ns >= search->below_ns ||
	    span->begin_ns < search->begins.begin_ns || span->begin_ns >= search->begins.end_ns)
		return;
	ranking->count++;
	if (time_ns < ranking->least_ns)
		return;
	ranking->found[ranking->found_count++] = (struct found_span){ *span, span_id_text(span) };
	if (ranking->found_count == 2 * search->limit)
		keep_slowest(ranking);
}

struct error *find_slowest_spans(struct facts *facts, struct arena *arena,
				 const struct span_search *search, fact_vector *spans,
				 uint64_t *count)
{
	const struct fact_span_kind *kind;
	TRY(find_span_kind(facts, search->name, &kind));
	struct ranking ranking = { .search = search,
				   .name = kind->name,
				   .found = ARENA_ARRAY(arena, struct found_span,
							2 * search->limit) };
	facts_scan(facts, span_series(kind->name), search->begins.begin_ns, search->begins.end_ns,
		   consider, &ranking);
	keep_slowest(&ranking);
	for (size_t i = 0; i < ranking.found_count; i++) {
		struct found_span *each = &ranking.found[i];
		each->span.text = each->span.text ? each->id.text : NULL;
		vector_push(spans, each->span);
	}
	*count = ranking.count;
	return facts_check(facts);
}
