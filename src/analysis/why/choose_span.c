/* Chooses the span that a question is about: by its id, or by a percentile of the durations. */
#include "analysis/why/why.h"
#include "print/fields_text.h"

#include <errno.h>
#include <string.h>

/* A percentile of many spans is known to a bucket. So many of those are compared with its middle.
 */
#define CANDIDATES 16

struct choice {
	struct why *why;
	const struct why_question *question;
	bool is_found, is_done;

	bool is_number;
	uint64_t number, text_key; /* the wanted id, read as a number and as text */

	struct fact_test test; /* of the present reading */
	uint64_t wanted_ns, off_by_ns, candidates_left;
};

static bool is_of_kind(const struct choice *choice, const struct span *span)
{
	return span->kind->index == choice->why->kind.index && span->outcome != SPAN_NO_BEGIN;
}

static uint64_t length_of(const struct span *span)
{
	return elapsed_ns(span->begin_ns, span->end_ns);
}

static void choose(struct choice *choice, const struct span *span)
{
	struct why *why = choice->why;
	choice->is_found = true;
	why->span = fact_of_span(&why->kind, span, why->arena);

	AUTO_FINI(kept_event) begin = { 0 };
	kept_event_copy(&begin, span->begin);
	text_fini(&why->fields);
	AUTO_SINK struct sink sink = sink_into(&why->fields);
	put_plain_members(&sink, kept_payload(&begin), begin.values);
	sink_flush(&sink);
}

static bool may_be_cut(const char *id)
{
	return strlen(id) == FACT_TEXT_BYTES;
}

static bool has_id(const struct choice *choice, const struct span *span)
{
	const struct why_question *question = choice->question;
	if (question->has_begin && span->begin_ns != question->begin_ns)
		return false;
	if (span->id_style != ID_TEXT)
		return choice->is_number && span->id == choice->number;
	return span->id == choice->text_key ||
	       (may_be_cut(question->id) && strcmp(id_text_of(span).text, question->id) == 0);
}

static void match_id(struct choice *choice, const struct span *span)
{
	struct why *why = choice->why;
	if (has_id(choice, span) &&
	    (!why->id_matches++ || length_of(span) > fact_length_ns(&why->span)))
		choose(choice, span);
}

static void take_unfinished(void *context, const struct span *span)
{
	struct choice *choice = context;
	struct why *why = choice->why;
	if (!is_of_kind(choice, span) || span->outcome != SPAN_UNFINISHED)
		return;
	if (length_of(span) > fact_length_ns(&why->longest_unfinished))
		why->longest_unfinished = fact_of_span(&why->kind, span, why->arena);
	if (choice->question->id)
		match_id(choice, span);
}

static void take_with_id(void *context, const struct span *span)
{
	struct choice *choice = context;
	if (is_of_kind(choice, span) && span->outcome != SPAN_UNFINISHED &&
	    (!choice->test.member.size || (int64_t)span->id == choice->test.least))
		match_id(choice, span);
}

static void take_nearest(void *context, const struct span *span)
{
	struct choice *choice = context;
	uint64_t time_ns = length_of(span);
	if (choice->is_done || !is_of_kind(choice, span) || span->outcome != SPAN_COMPLETE ||
	    (int64_t)time_ns < choice->test.least || (int64_t)time_ns > choice->test.most)
		return;
	uint64_t off_by_ns = MAX(time_ns, choice->wanted_ns) - MIN(time_ns, choice->wanted_ns);
	if (!choice->is_found || off_by_ns < choice->off_by_ns) {
		choice->off_by_ns = off_by_ns;
		choose(choice, span);
	}
	choice->is_done = !--choice->candidates_left;
}

static struct error *read_spans(struct choice *choice, void (*take)(void *, const struct span *),
				struct stretch time, struct fact_test test)
{
	const struct model_observer observer = { .span = take, .context = choice };
	choice->test = test;
	return facts_read(choice->why->traces, &(struct fact_query){ .observers = &observer,
								     .observer_count = 1,
								     .begin_ns = time.begin_ns,
								     .end_ns = time.end_ns,
								     .test = test,
								     .is_done = &choice->is_done });
}

static const struct stretch all_time = { INT64_MIN, INT64_MAX };

/* Ids usually rise with time, and then one range has the id. */
static struct error *find_key(struct choice *choice, const id_range_vector *ranges, int64_t key)
{
	struct stretch ends = { INT64_MAX, INT64_MIN };
	vector_foreach(range, ranges)
		if (key >= range->least && key <= range->most)
			ends = (struct stretch){ MIN(ends.begin_ns, range->first_end_ns),
						 MAX(ends.end_ns, range->last_end_ns) };
	if (ends.begin_ns > ends.end_ns)
		return NULL;
	return read_spans(choice, take_with_id, ends,
			  (struct fact_test){ MEMBER(span, id), key, key });
}

static struct error *find_id(struct choice *choice, const struct span_summary *summary)
{
	const struct why_question *question = choice->question;
	const struct stretch beginning = { question->begin_ns, question->begin_ns };
	if (question->has_begin || (summary->has_text_ids && may_be_cut(question->id)))
		return read_spans(choice, take_with_id, question->has_begin ? beginning : all_time,
				  (struct fact_test){ 0 });
	if (choice->is_number)
		TRY(find_key(choice, &summary->id_ranges, (int64_t)choice->number));
	return summary->has_text_ids
		       ? find_key(choice, &summary->id_ranges, (int64_t)choice->text_key)
		       : NULL;
}

static struct error *find_percentile(struct choice *choice, const struct distribution *durations)
{
	if (!durations->count)
		return NULL;
	uint64_t least_ns, most_ns;
	choice->wanted_ns = distribution_at_rank(
		durations, percentile_rank(durations->count, choice->question->percentile));
	choice->candidates_left = MIN(
		distribution_bucket(durations, choice->wanted_ns, &least_ns, &most_ns), CANDIDATES);
	// A span whose time stepped back lasts 0, though its end is before its beginning.
	const struct fact_test test = { MEMBER(span, end_ns),
					least_ns ? (int64_t)least_ns : INT64_MIN,
					(int64_t)most_ns };
	return read_spans(choice, take_nearest, all_time, test);
}

static void read_id(struct choice *choice, const char *id)
{
	char *end;
	errno = 0;
	choice->number = strtoull(id, &end, strncasecmp(id, "0x", 2) == 0 ? 16 : 10);
	choice->is_number = !errno && *id && !*end;
	choice->text_key = span_key_of_text(id, strlen(id));
}

struct error *why_choose_span(struct why *why, const struct why_question *question)
{
	AUTO_FINI(span_summary) summary = { 0 };
	TRY(span_summary_read(&summary, why->traces, question->name, why->arena));
	why->kind = summary.kind;
	struct choice choice = { .why = why, .question = question };
	if (question->id)
		read_id(&choice, question->id);
	TRY(question->id ? find_id(&choice, &summary)
			 : find_percentile(&choice, &summary.durations));
	choice.is_done = false;
	TRY(read_spans(
		&choice, take_unfinished, all_time,
		(struct fact_test){ MEMBER(span, outcome), SPAN_UNFINISHED, SPAN_UNFINISHED }));
	if (!choice.is_found && question->id)
		return error_new(
			ERROR_FAILED, "no %s has the id '%s'%s", why->kind.name, question->id,
			why->kind.field ? "" : "; these have no ids, and are numbered from 1");
	if (!choice.is_found)
		return error_new(ERROR_FAILED, "no %s is complete; name one with --id",
				 why->kind.name);
	why->outcome = why->span.detail;
	why->count = summary.durations.count;
	why->median_ns = distribution_percentile(&summary.durations, 50);
	why->faster_count =
		distribution_count_below(&summary.durations, fact_length_ns(&why->span));
	return NULL;
}
