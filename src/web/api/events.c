/* The route of the event table: a page of events, with its search and its filter. */
#include "analysis/model/threads/thread.h"
#include "base/format/units.h"
#include "web/api/event_json.h"
#include "web/routes.h"

#include <ctype.h>
#include <inttypes.h>

#define DEFAULT_LIMIT 100
#define MOST_EVENTS 1000
#define SEARCH_TIME_LIMIT_NS (200 * NS_PER_MS)

struct query {
	int64_t pid, tid;
	const char *text; /* NULL if any will do */
	bool may_be_number;
	struct event_list list;
};

static bool contains(struct ctf_value text, const char *wanted)
{
	size_t length = strlen(wanted);
	int first = tolower((unsigned char)*wanted);
	for (size_t at = 0; at + length <= text.length; at++)
		if (tolower((unsigned char)text.text[at]) == first &&
		    strncasecmp(text.text + at, wanted, length) == 0)
			return true;
	return false;
}

static bool has_text(struct query *query, const struct found_event *found)
{
	const struct ctf_field *payload = found->event->class->scopes[CTF_PAYLOAD];
	if (strcasestr(ctf_event_class_name(found->event->class), query->text))
		return true;
	for (uint32_t i = 0; payload && i < payload->member_count; i++) {
		const struct ctf_field *field = &payload->members[i];
		bool is_number = field->kind == CTF_INTEGER && !field->label_count;
		if ((!is_number || query->may_be_number) &&
		    contains(field_text(&query->list.scratch, found, field), query->text) &&
		    is_visible_field(found, field))
			return true;
	}
	return false;
}

static bool accepts(void *context, const struct found_event *found)
{
	struct query *query = context;
	if (query->pid != NO_ID || query->tid != NO_ID) {
		struct event_owner owner = searcher_owner(query->list.searcher, found);
		if ((query->pid != NO_ID && owner.pid != query->pid) ||
		    (query->tid != NO_ID && owner.tid != query->tid))
			return false;
	}
	return !query->text || has_text(query, found);
}

static void take(void *context, const struct found_event *found)
{
	event_list_add(&((struct query *)context)->list, found);
}

static struct error *read_cursor(struct request *request, struct event_search *search)
{
	if (!request_text(request, "cursor"))
		return NULL;
	char *ties = arena_strdup(request->arena, request_text(request, "cursor"));
	const char *time = strsep(&ties, ".");
	uint64_t at_ns = 0;
	struct event_position cursor = { 0 };
	AUTO(error_free)
	struct error *err = parse_count(time, &at_ns) ?: parse_count(ties ?: "", &cursor.ties);
	if (err || at_ns > TRACK_TIME_LIMIT)
		return error_new(ERROR_USAGE, "'cursor' must be the 'next' of an earlier answer");
	cursor.at_ns = (int64_t)at_ns;
	if (search->is_backward && compare_positions(cursor, search->to) < 0)
		search->to = cursor;
	if (!search->is_backward && compare_positions(cursor, search->from) > 0)
		search->from = cursor;
	return NULL;
}

/* Going backward starts from the last event, and not from the end of time. */
static void cut_to_trace(struct timeline *timeline, struct event_search *search)
{
	HOLD_TIMELINE(timeline);
	search->to.at_ns = MIN(search->to.at_ns, timeline->totals.end_ns);
}

static struct error *read_search(struct request *request, struct query *query,
				 struct event_search *search)
{
	int64_t limit = DEFAULT_LIMIT, is_backward = 0;
	TRY(request_range(request, &search->from.at_ns, &search->to.at_ns));
	TRY(request_integer(request, "limit", 1, MOST_EVENTS, &limit));
	TRY(request_integer(request, "backward", 0, 1, &is_backward));
	TRY(request_integer(request, "pid", 0, INT32_MAX, &query->pid));
	TRY(request_integer(request, "tid", 0, INT32_MAX, &query->tid));
	search->limit = limit;
	search->is_backward = is_backward;
	query->text = request_text(request, "text");
	query->may_be_number =
		query->text && !query->text[strspn(query->text, "0123456789abcdefxABCDEFX-")];
	cut_to_trace(request->timeline, search);
	return read_cursor(request, search);
}

struct error *get_events(struct request *request)
{
	struct query query = { .pid = NO_ID, .tid = NO_ID };
	struct event_search search = { .time_limit_ns = SEARCH_TIME_LIMIT_NS,
				       .accepts = accepts,
				       .take = take,
				       .context = &query };
	TRY(read_search(request, &query, &search));
	const char *pattern = request_text(request, "event");
	search.wants_stack_definitions = pattern;
	const string_vector patterns = { &pattern, .count = pattern != NULL };
	AUTO(selection_free) struct selection *selection = NULL;
	AUTO(searcher_close) struct event_searcher *searcher = NULL;
	TRY(selection_new(&patterns, request_text(request, "filter"), &selection));
	TRY(searcher_open(request->timeline, selection, &searcher));

	query.list.searcher = searcher;
	searcher_run(searcher, &search);
	json_put_event_list(request->json, "events", &query.list, search.is_backward);
	event_list_fini(&query.list);
	struct event_position reached = search.is_backward ? search.to : search.from;
	if (!search.is_exhausted)
		json_put_stringf(request->json, "next", "%" PRId64 ".%" PRIu64, reached.at_ns,
				 reached.ties);
	json_put_int(request->json, "reached", reached.at_ns);
	return NULL;
}
