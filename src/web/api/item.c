/*
 * The route for a click on the timeline: the item that was hit, its events, and what else went on
 * at that moment.
 *
 * An item keeps no reference to its events, only its times. So the events of that instant are read
 * again, and where there are several, each is scored by how well it matches the item.
 */
#include "analysis/timeline/layout.h"
#include "base/format/units.h"
#include "ctf/metadata/handle.h"
#include "web/api/event_json.h"
#include "web/routes.h"

#define NEIGHBOURS 5
#define MEANWHILE_LIMIT 200

/* A copy of what the timeline knows of an item, by which its events are recognized. */
struct hit {
	const struct lane *lane; /* NULL if nothing was hit */
	size_t row;
	struct item item;
	struct lane_description info;
	struct timeline_thread thread;
	const char *label, *key, *instrument;
	uint64_t stack_id;
};

/* The search for the events that begin and end a hit item. */
struct match {
	const struct hit *hit;
	struct event_list *list;
	int best_score;
	struct event_position best;   /* so far, among the events of one instant */
	struct event_position own[2]; /* those found for the item's beginning and end */
	size_t own_count;
	uint64_t stack_id;
};

static void describe_hit(const struct timeline *timeline, struct hit *hit)
{
	const struct dict *dict = &timeline->dict;
	const struct timeline_thread *thread = lane_thread(timeline, hit->lane);
	const struct label *label = dict_label(dict, hit->item.label);
	hit->info = hit->lane->info;
	hit->thread = thread ? *thread : (struct timeline_thread){ 0 };
	hit->label = dict_text(dict, label->name);
	hit->key = dict_text(dict, hit->info.name);
	hit->instrument = dict_text(dict, hit->info.instrument);
	hit->stack_id = label->stack_id;
}

static struct error *pick(struct request *request, struct hit *hit)
{
	AUTO_VECTOR lane_vector lanes = { 0 };
	int64_t from_ns, to_ns, only_row = -1;
	HOLD_TIMELINE(request->timeline);
	TRY(request_lanes(request, "lane", 1, &lanes));
	if (!lanes.count)
		return error_new(ERROR_USAGE, "give 'lane', 'at' or 'stack'");
	const struct lane *lane = lanes.items[0];
	TRY(request_range(request, &from_ns, &to_ns));
	TRY(request_integer(request, "row", 0, (int64_t)lane->rows.count - 1, &only_row));
	for (size_t row = lane->rows.count; !hit->lane && row-- > 0;) {
		if ((only_row < 0 || row == (size_t)only_row) &&
		    row_pick(request->timeline, lane, &lane->rows.items[row], from_ns, to_ns,
			     &hit->item)) {
			hit->lane = lane;
			hit->row = row;
			describe_hit(request->timeline, hit);
		}
	}
	return NULL;
}

/* Scores an instrument's event by the fields that the lane's graph draws. */
static int instrument_score(const struct hit *hit, const struct found_event *found)
{
	const struct dtracelet *instrument = found->definition.instrument;
	const struct dtracelet_graph *graph =
		instrument && strcmp(instrument->id, hit->instrument) == 0
			? instrument_graph(instrument, (uint32_t)hit->info.order)
			: NULL;
	if (!graph)
		return -1;
	const struct ctf_event *event = found->event;
	const struct ctf_field *key = drawn_field(event->class, graph->key);
	const struct ctf_field *color = drawn_field(event->class, graph->color);
	const struct ctf_field *amount = drawn_field(event->class, hit->row < graph->plot_count ? graph->plots[hit->row].field
						    : graph->height ?: graph->duration);
	double size = hit->info.display == DISPLAY_SLICES
			      ? (double)(hit->item.end_ns - hit->item.begin_ns)
			      : hit->item.value;
	bool has_key = key && (*hit->key ? strcmp(text_of_value(event, key).text, hit->key) == 0
					 : hit->thread.tid == ctf_event_value(event, key)->i ||
						   hit->thread.kernel_tid ==
							   ctf_event_value(event, key)->i);
	bool has_color = color && (hit->stack_id ? ctf_event_value(event, color)->u == hit->stack_id
						 : strcmp(text_of_value(event, color).text,
							  hit->label) == 0);
	return 4 * has_key + 2 * has_color + !!amount +
	       (amount && amount->kind != CTF_TEXT && number_in_field(event, amount) == size);
}

static bool mentions_thread(const struct ctf_event *event, const struct timeline_thread *thread)
{
	const struct ctf_field *payload = event->class->scopes[CTF_PAYLOAD];
	for (uint32_t i = 0; payload && i < payload->member_count; i++)
		if (payload->members[i].kind == CTF_INTEGER &&
		    ctf_event_value(event, &payload->members[i])->i == thread->kernel_tid)
			return true;
	return false;
}

/* Higher for an event that is more likely the item's, and negative for one that cannot be. */
static int match_score(struct match *match, const struct found_event *found)
{
	const struct hit *hit = match->hit;
	const char *name = ctf_event_class_name(found->event->class);
	if (hit->info.kind == LANE_INSTRUMENT)
		return instrument_score(hit, found);
	if (hit->info.kind == LANE_STATES)
		return strstr(name, "sched_") ? mentions_thread(found->event, &hit->thread) : -1;
	struct event_owner owner = searcher_owner(match->list->searcher, found);
	if (hit->info.kind == LANE_CPU)
		return strcmp(name, "sched_switch") == 0 && owner.cpu == hit->info.order ? 0 : -1;
	return 2 * (owner.pid == hit->thread.pid) + 2 * (strstr(name, hit->label) != NULL) +
	       (owner.tid == hit->thread.tid);
}

static bool is_not_own(void *context, const struct found_event *found)
{
	const struct match *match = context;
	for (size_t i = 0; i < match->own_count; i++)
		if (compare_positions(found->position, match->own[i]) == 0)
			return false;
	return true;
}

static void keep_best(void *context, const struct found_event *found)
{
	struct match *match = context;
	int score = match_score(match, found);
	if (score > match->best_score) {
		match->best_score = score;
		match->best = found->position;
	}
}

static void list_event(void *context, const struct found_event *found)
{
	struct match *match = context;
	match->stack_id = match->stack_id ?: event_stack_id(found);
	event_list_add(match->list, found);
}

static void add_event_at(struct match *match, int64_t at_ns)
{
	struct event_search search = { .from.at_ns = at_ns,
				       .to.at_ns = at_ns + 1,
				       .limit = SIZE_MAX,
				       .accepts = is_not_own,
				       .take = keep_best,
				       .context = match };
	match->best_score = -1;
	searcher_run(match->list->searcher, &search);
	if (match->best_score < 0)
		return;
	search.from = match->best;
	search.to = (struct event_position){ at_ns, match->best.ties + 1 };
	search.take = list_event;
	searcher_run(match->list->searcher, &search);
	match->own[match->own_count++] = match->best;
}

static void put_item_members(struct json_writer *json, const struct timeline *timeline,
			     const struct lane *lane, size_t row, const struct item *item)
{
	json_put_int(json, "lane", lane->id);
	json_put_uint(json, "row", row);
	json_put_int(json, "at", item->begin_ns);
	if (lane->rows.items[row].track.has_lengths)
		json_put_int(json, "length", item->end_ns - item->begin_ns);
	if (lane->info.display >= DISPLAY_BARS)
		json_put_number(json, "value", item->value);
	json_put_label(json, "label", timeline, item->label);
}

static void add_own_events(struct timeline *timeline, struct match *match)
{
	const struct hit *hit = match->hit;
	bool has_end = hit->info.display <= DISPLAY_SLICES && hit->info.kind != LANE_INSTRUMENT;
	if (has_end) {
		HOLD_TIMELINE(timeline);
		has_end = dict_label(&timeline->dict, hit->item.label)->doubt != DOUBT_UNFINISHED;
	}
	if (hit->info.kind != LANE_LOSS)
		add_event_at(match, hit->item.begin_ns + hit->item.lag_ns);
	if (has_end)
		add_event_at(match, hit->item.end_ns);
}

static void put_hit(struct request *request, struct match *match)
{
	struct json_writer *json = request->json;
	const struct hit *hit = match->hit;
	add_own_events(request->timeline, match);
	HOLD_TIMELINE(request->timeline);
	json_begin_object(json, "item");
	put_item_members(json, request->timeline, hit->lane, hit->row, &hit->item);
	json_put_event_list(json, "events", match->list, false);
	if (hit->stack_id ?: match->stack_id)
		json_put_timeline_stack(json, "stack", request->timeline,
					hit->stack_id ?: match->stack_id);
	json_end_object(json);
}

/* The order of listing, in case not all fit: the hit's thread first, and thread states last. */
static int listing_rank(const struct timeline *timeline, const struct hit *hit,
			const struct lane *lane)
{
	const struct timeline_thread *thread = lane_thread(timeline, lane);
	if (!thread || (hit->lane && thread->tid == hit->thread.tid))
		return 0;
	return lane->info.kind == LANE_STATES ? 2 : 1;
}

static void put_meanwhile(struct request *request, const struct hit *hit, int64_t at_ns)
{
	struct json_writer *json = request->json;
	struct timeline *timeline = request->timeline;
	size_t count = 0;
	struct item item;
	HOLD_TIMELINE(timeline);
	json_begin_array(json, "meanwhile");
	for (int wanted = 0; wanted <= 2; wanted++) {
		vector_foreach(each, &timeline->lanes) {
			const struct lane *lane = *each;
			if (lane->info.display > DISPLAY_LOSS || !lane_is_shown(timeline, lane) ||
			    listing_rank(timeline, hit, lane) != wanted)
				continue;
			for (size_t row = 0; row < lane->rows.count && count < MEANWHILE_LIMIT;
			     row++) {
				if ((lane == hit->lane && row == hit->row) ||
				    !row_item_at(timeline, &lane->rows.items[row], at_ns, &item))
					continue;
				json_begin_object(json, NULL);
				put_item_members(json, timeline, lane, row, &item);
				json_end_object(json);
				count++;
			}
		}
	}
	json_end_array(json);
}

/* With no item, the events at that very time are those that the user has picked already. */
static void put_neighbours(struct request *request, struct match *match, int64_t at_ns)
{
	struct event_search before = { .to.at_ns = at_ns,
				       .is_backward = true,
				       .limit = NEIGHBOURS,
				       .accepts = is_not_own,
				       .take = list_event,
				       .context = match };
	struct event_search after = before;
	after.is_backward = false;
	after.from.at_ns = at_ns + !match->hit->lane;
	after.to.at_ns = TRACK_TIME_LIMIT;
	searcher_run(match->list->searcher, &before);
	json_put_event_list(request->json, "before", match->list, false);
	searcher_run(match->list->searcher, &after);
	json_put_event_list(request->json, "after", match->list, false);
}

static struct error *get_stack(struct request *request, const char *text)
{
	uint64_t id;
	TRY(parse_count(text, &id));
	HOLD_TIMELINE(request->timeline);
	json_put_timeline_stack(request->json, "stack", request->timeline, id);
	return NULL;
}

struct error *get_item(struct request *request)
{
	if (request_text(request, "stack"))
		return get_stack(request, request_text(request, "stack"));
	struct hit hit = { 0 };
	int64_t at_ns = -1;
	TRY(request_integer(request, "at", 0, TRACK_TIME_LIMIT - 1, &at_ns));
	if (at_ns < 0)
		TRY(pick(request, &hit));
	if (!hit.lane)
		json_put_null(request->json, "item");
	if (!hit.lane && at_ns < 0)
		return NULL;

	AUTO(searcher_close) struct event_searcher *searcher = NULL;
	TRY(searcher_open(request->timeline, NULL, &searcher));
	AUTO_FINI(event_list) list = { .searcher = searcher };
	struct match match = { .hit = &hit, .list = &list };
	if (hit.lane) {
		at_ns = hit.item.begin_ns;
		put_hit(request, &match);
	}
	put_meanwhile(request, &hit, at_ns);
	put_neighbours(request, &match, at_ns);
	return NULL;
}
