/* The routes that list the spans behind a histogram's bar, and say why one took so long. */
#include "print/reports/why_output.h"
#include "web/routes.h"

#define SPANS_LISTED 200

struct error *get_spans(struct request *request)
{
	struct span_search search = { .limit = SPANS_LISTED };
	int64_t from_ns, to_ns, least_ns = 0, below_ns = INT64_MAX;
	TRY(request_need_text(request, "name", &search.name));
	TRY(request_range(request, &from_ns, &to_ns));
	TRY(request_integer(request, "least", 0, INT64_MAX, &least_ns));
	TRY(request_integer(request, "below", 0, INT64_MAX, &below_ns));
	search.least_ns = least_ns;
	search.below_ns = below_ns;
	search.begins = (struct stretch){ timeline_clock_time(request->timeline, from_ns),
					  timeline_clock_time(request->timeline, to_ns) };

	AUTO_FINI(trace_set) traces = { .options = request_traces(request, request->timeline) };
	AUTO_VECTOR found_span_vector spans = { 0 };
	uint64_t count;
	TRY(trace_set_open(&traces));
	TRY(find_slowest_spans(&traces, &search, &spans, &count));
	struct json_writer *json = request->json;
	int64_t origin_ns = timeline_clock_time(request->timeline, 0);
	json_put_uint(json, "count", count);
	json_begin_array(json, "spans");
	vector_foreach(span, &spans) {
		json_begin_object(json, NULL);
		json_put_string(json, "id", span->id.text);
		json_put_uint(json, "at", elapsed_ns(origin_ns, span->begin_ns));
		json_put_uint(json, "length", span->duration_ns);
		json_end_object(json);
	}
	json_end_array(json);
	return NULL;
}

struct error *get_why(struct request *request)
{
	struct why_question question = { 0 };
	int64_t at_ns = -1;
	TRY(request_need_text(request, "name", &question.name));
	question.id = request_text(request, "id") ?: "";
	TRY(request_integer(request, "at", 0, TRACK_TIME_LIMIT, &at_ns));
	question.has_begin = at_ns >= 0;
	question.begin_ns = timeline_clock_time(request->timeline, MAX(at_ns, 0));

	AUTO_FINI(trace_set) traces = { .options = request_traces(request, request->timeline) };
	AUTO_FINI(why) why = { 0 };
	TRY(trace_set_open(&traces));
	TRY(why_ask(&why, &traces, &question));
	json_put_uint(request->json, "at",
		      elapsed_ns(timeline_clock_time(request->timeline, 0), why.span.begin_ns));
	json_put_why(request->json, "why", &why);
	return NULL;
}
