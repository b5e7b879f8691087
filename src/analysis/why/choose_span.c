/* Chooses the span that a question is about: by its id, or by a percentile of the durations. */
#include "analysis/why/why.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

struct choice {
	struct why *why;
	const struct why_question *question;
	struct distribution durations;
	bool is_found, is_number;
	uint64_t number, text_key; /* the wanted id, read as a number and as text */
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
		return error_new(
			ERROR_FAILED,
			"the trace %s spans; to capture them:\n"
			"  tracelight record -i default -i locks -- COMMAND\n" SPAN_RULE_ADVICE,
			facts->totals.events ? "has no" : "is empty, so it has no");
	AUTO_VECTOR string_vector names = { 0 };
	vector_foreach(each, &facts->span_kinds)
		vector_push(&names, dict_text(&facts->dict, each->name));
	const char *found;
	TRY(name_resolve(name, "span", &names, &found));
	for (*kind = facts->span_kinds.items; dict_text(&facts->dict, (*kind)->name) != found;)
		++*kind;
	return NULL;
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

static void measure_span(void *context, const struct fact *span)
{
	struct choice *choice = context;
	struct why *why = choice->why;
	if (span->name != why->kind->name)
		return;
	if (span->detail == SPAN_COMPLETE)
		distribution_add(&choice->durations, fact_length_ns(span));
	if (span->detail == SPAN_UNFINISHED &&
	    fact_length_ns(span) > fact_length_ns(&why->longest_unfinished)) {
		why->longest_unfinished = *span;
		why->longest_unfinished.text =
			span->text ? arena_strdup(why->arena, span->text) : NULL;
	}
	if (choice->question->id && has_id(choice, span) &&
	    (!why->id_matches++ || fact_length_ns(span) > fact_length_ns(&why->span)))
		choose(choice, span);
}

static void find_nearest(void *context, const struct fact *span)
{
	struct choice *choice = context;
	uint64_t time_ns = fact_length_ns(span);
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
	AUTO_FINI(choice) choice = { .why = why, .question = question };
	TRY(find_span_kind(why->facts, question->name, &why->kind));
	const char *name = dict_text(&why->facts->dict, why->kind->name);
	enum fact_series series = span_series(why->kind->name);
	if (question->id)
		read_id(&choice, question->id);
	facts_scan(why->facts, series, INT64_MIN, INT64_MAX, measure_span, &choice);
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
	why->outcome = why->span.detail % SPAN_OUTCOME_COUNT; // a cache can be damaged
	why->count = choice.durations.count;
	why->median_ns = distribution_percentile(&choice.durations, 50);
	why->faster_count = distribution_count_below(&choice.durations, fact_length_ns(&why->span));
	return NULL;
}
