/* Which span a question is about. */
#include "model/why/why.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

struct choice {
	struct why *why;
	const struct why_question *question;
	struct distribution durations;
	bool is_found, is_number;
	uint64_t number, text_key; /* the id, read both ways */
	uint64_t wanted_ns, off_by_ns;
};

struct id_text span_id_text(const struct fact *span)
{
	struct id_text id;
	if (span->text)
		snprintf(id.text, sizeof(id.text), "%s", span->text);
	else if (span->other == ID_SIGNED)
		snprintf(id.text, sizeof(id.text), "%" PRId64, (int64_t)span->key);
	else
		snprintf(id.text, sizeof(id.text), "%" PRIu64, span->key);
	return id;
}

struct error *find_span_kind(const struct facts *facts, const char *name,
			     const struct fact_span_kind **kind)
{
	if (!facts->span_kinds.count)
		return error_new(ERROR_FAILED,
				 "the trace %s spans; to capture them:\n"
				 "  tracelight record -i default -i locks -- COMMAND\n"
				 "If its events are not called X_begin and X_end, pair them with "
				 "--span NAME=BEGIN..END/FIELD",
				 facts->totals.events ? "has no" : "is empty, so it has no");
	AUTO_VECTOR string_vector names = { 0 };
	vector_foreach(each, &facts->span_kinds)
		vector_push(&names, names_text(&facts->names, each->name));
	const char *found;
	TRY(name_resolve(name, "span", &names, &found));
	for (*kind = facts->span_kinds.items; names_text(&facts->names, (*kind)->name) != found;)
		++*kind;
	return NULL;
}

static uint64_t duration_of(const struct fact *span)
{
	return elapsed_ns(span->begin_ns, span->end_ns);
}

static void choose(struct choice *choice, const struct fact *span)
{
	choice->is_found = true;
	choice->why->span = *span;
	if (span->text)
		choice->why->span.text = arena_strdup(choice->why->arena, span->text);
}

static bool has_id(const struct choice *choice, const struct fact *span)
{
	if (choice->question->has_begin && span->begin_ns != choice->question->begin_ns)
		return false;
	if (span->text)
		return span->key == choice->text_key ||
		       strcmp(span->text, choice->question->id) == 0;
	return choice->is_number && span->key == choice->number;
}

static void survey(void *context, const struct fact *span)
{
	struct choice *choice = context;
	struct why *why = choice->why;
	if (span->name != why->kind->name)
		return;
	if (span->detail == SPAN_COMPLETE)
		distribution_add(&choice->durations, duration_of(span));
	if (choice->question->id && has_id(choice, span) &&
	    (!why->namesakes++ || duration_of(span) > duration_of(&why->span)))
		choose(choice, span);
}

static void find_nearest(void *context, const struct fact *span)
{
	struct choice *choice = context;
	uint64_t time_ns = duration_of(span);
	uint64_t off_by_ns = MAX(time_ns, choice->wanted_ns) - MIN(time_ns, choice->wanted_ns);
	if (span->name == choice->why->kind->name && span->detail == SPAN_COMPLETE &&
	    (!choice->is_found || off_by_ns < choice->off_by_ns)) {
		choice->off_by_ns = off_by_ns;
		choose(choice, span);
	}
}

static void read_id(struct choice *choice, const char *id)
{
	char *end;
	errno = 0;
	choice->number = strtoull(id, &end, strncasecmp(id, "0x", 2) == 0 ? 16 : 10);
	choice->is_number = !errno && *id && !*end;
	choice->text_key = span_key_of_text(id, strlen(id));
}

static void choice_fini(struct choice *choice)
{
	distribution_fini(&choice->durations);
}

struct error *why_choose_span(struct why *why, const struct why_question *question)
{
	__attribute__((cleanup(choice_fini))) struct choice choice = { .why = why,
								       .question = question };
	TRY(find_span_kind(why->facts, question->name, &why->kind));
	const char *name = names_text(&why->facts->names, why->kind->name);
	enum fact_series series = span_series(why->kind->name);
	if (question->id)
		read_id(&choice, question->id);
	facts_scan(why->facts, series, INT64_MIN, INT64_MAX, survey, &choice);
	if (!question->id) {
		choice.wanted_ns = distribution_at_rank(
			&choice.durations,
			percentile_rank(choice.durations.count, question->percentile));
		facts_scan(why->facts, series, INT64_MIN, INT64_MAX, find_nearest, &choice);
	}
	TRY(facts_check(why->facts));
	if (!choice.is_found && question->id)
		return error_new(ERROR_FAILED, "no %s has the id '%s'%s", name, question->id,
				 why->kind->field ? ""
						  : "; these have no ids, and are numbered from 1");
	if (!choice.is_found)
		return error_new(ERROR_FAILED, "no %s is complete; name one with --id", name);
	why->count = choice.durations.count;
	why->median_ns = distribution_percentile(&choice.durations, 50);
	why->faster_count = distribution_count_below(&choice.durations, duration_of(&why->span));
	return NULL;
}

struct finding {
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
	return DESCENDING(duration_of(a), duration_of(b)) ?: DESCENDING(b->begin_ns, a->begin_ns);
}

static void keep_slowest(struct finding *finding)
{
	qsort(finding->found, finding->found_count, sizeof(*finding->found), compare_durations);
	if (finding->found_count <= finding->search->limit)
		return;
	finding->found_count = finding->search->limit;
	finding->least_ns = duration_of(&finding->found[finding->found_count].span) + 1;
}

static void consider(void *context, const struct fact *span)
{
	struct finding *finding = context;
	const struct span_search *search = finding->search;
	uint64_t time_ns = duration_of(span);
	if (span->name != finding->name || span->detail != SPAN_COMPLETE ||
	    time_ns < search->least_ns || time_ns >= search->below_ns ||
	    span->begin_ns < search->begins.begin_ns || span->begin_ns >= search->begins.end_ns)
		return;
	finding->count++;
	if (time_ns < finding->least_ns)
		return;
	finding->found[finding->found_count++] = (struct found_span){ *span, span_id_text(span) };
	if (finding->found_count == 2 * search->limit)
		keep_slowest(finding);
}

struct error *find_slowest_spans(struct facts *facts, struct arena *arena,
				 const struct span_search *search, fact_vector *spans,
				 uint64_t *count)
{
	const struct fact_span_kind *kind;
	TRY(find_span_kind(facts, search->name, &kind));
	struct finding finding = { .search = search,
				   .name = kind->name,
				   .found = ARENA_ARRAY(arena, struct found_span,
							2 * search->limit) };
	facts_scan(facts, span_series(kind->name), search->begins.begin_ns, search->begins.end_ns,
		   consider, &finding);
	keep_slowest(&finding);
	for (size_t i = 0; i < finding.found_count; i++) {
		struct found_span *each = &finding.found[i];
		each->span.text = each->span.text ? each->id.text : NULL;
		vector_push(spans, each->span);
	}
	*count = finding.count;
	return facts_check(facts);
}
