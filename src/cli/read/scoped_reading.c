#include "cli/read/scoped_reading.h"

#include "base/format/units.h"

void scoped_reading_fini(struct scoped_reading *input)
{
	reading_fini(&input->reading);
	vector_fini(&input->scope.pids);
	vector_fini(&input->scope.tids);
}

static struct error *take_ids(const struct option_use *use)
{
	AUTO_FREE char *copy = xstrdup(use->text);
	for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
		uint64_t id = 0;
		AUTO(error_free) struct error *err = parse_count(item, &id);
		if (err || id > INT32_MAX)
			return error_new(ERROR_USAGE,
					 "--%s takes ids, such as 327 or 327,328, not '%s'",
					 use->row->name, use->text);
		vector_push((id_vector *)use->to, (int32_t)id);
	}
	return NULL;
}

#define OPTIONS_TYPE struct scoped_reading
const struct option_row scope_options[] = {
	{ "begin", 'b', "TIME", "From then on; " TIME_HELP, TO(begin) },
	{ "end", 'e', "TIME", "Until then", TO(end) },
	{ "pid", 0, "LIST", "Only these processes", TO_WITH(scope.pids, take_ids) },
	{ "tid", 0, "LIST", "Only these threads", TO_WITH(scope.tids, take_ids) },
	{ 0 },
};

static struct error *resolve_scope(struct scoped_reading *input)
{
	return reading_resolve_range(&input->reading, &input->begin, &input->end, false,
				     &input->scope.begin_ns, &input->scope.end_ns);
}

struct error *scoped_reading_open(struct scoped_reading *input)
{
	TRY(reading_open(&input->reading, &input->traces));
	return pass_need_clocks(input->reading.pass) ?: resolve_scope(input);
}

struct error *scoped_reading_open_facts(struct scoped_reading *input)
{
	TRY(reading_open_facts(&input->reading, &input->traces));
	return trace_set_need_clocks(&input->reading.traces) ?: resolve_scope(input);
}

struct error *scoped_reading_run(struct scoped_reading *input, struct model_observer observer)
{
	TRY(scoped_reading_open_facts(input));
	struct error *err = report_scope_read(&input->scope, &input->reading.traces, &observer, 1);
	reading_finish(&input->reading);
	return err;
}

void scoped_reading_say_why_empty(struct scoped_reading *input, bool has_any, enum topic topic)
{
	const struct topic_words *words = topic_words(topic);
	struct coverage_question question = report_scope_question(&input->scope, topic);
	AUTO_VECTOR string_vector gaps = { 0 };
	unsigned kinds = coverage_find_gaps(reading_coverage(&input->reading), &question,
					    COVERAGE_UNSTATED | COVERAGE_ABSENT, &gaps);
	// Spans come from many sources, so that one of them was on says little.
	bool is_known = !(kinds & COVERAGE_UNSTATED) && topic != TOPIC_SPANS;
	// The calls that were recorded may be none of those that the topic needs.
	is_known &= topic == TOPIC_SYSCALLS ||
		    !coverage_find_gaps(input->reading.traces.coverage, &question,
					COVERAGE_SOME_NAMES, NULL);
	if (has_any && is_known && kinds & COVERAGE_ABSENT)
		notice("in this time, %s", gaps.items[0]);
	else if (has_any)
		notice("no %s match these options", words->noun);
	else if (is_known && !kinds &&
		 coverage_find_gaps(input->reading.traces.coverage, &question, COVERAGE_PARTIAL,
				    NULL))
		notice("the trace has no %s, but its coverage is not whole", words->noun);
	else if (is_known && !kinds)
		notice("the trace has no %s, though they were being recorded", words->noun);
	else if (is_known)
		notice("%s; to capture them:\n  tracelight record %s -- COMMAND", gaps.items[0],
		       words->record_options);
	else
		notice("the trace %s %s; to capture them:\n  tracelight record %s -- COMMAND",
		       input->reading.traces.totals.events ? "has no" : "is empty, so it has no",
		       words->noun, words->record_options);
}
