/*
 * The route for a click on the timeline: the item that was hit, its events, and what else went on
 * at that moment.
 *
 * An item keeps only the places of its events, so those are read from the trace again.
 */
#include "analysis/model/model.h"
#include "analysis/timeline/layout.h"
#include "base/format/units.h"
#include "web/api/event_json.h"
#include "web/routes.h"

#define NEIGHBOURS 5
#define MEANWHILE_LIMIT 200

struct hit {
	const struct lane *lane; /* NULL if nothing was hit */
	size_t row;
	struct item item;
	struct event_position events[2]; /* the item's own */
	size_t event_count;
	uint64_t stack_id; /* its label's, or else the first in its events */
	struct event_list *list;
};

static void note_event(struct hit *hit, int64_t at_ns, struct item_event event)
{
	const struct event_position position = item_event_position(at_ns, event);
	bool is_noted = hit->event_count && compare_positions(position, hit->events[0]) == 0;
	if (event.ties != NO_EVENT && !is_noted)
		hit->events[hit->event_count++] = position;
}

static void describe_hit(const struct timeline *timeline, struct hit *hit)
{
	const struct lane_description *info = &hit->lane->info;
	hit->stack_id = dict_label(&timeline->dict, hit->item.label)->stack_id;
	if (info->kind == LANE_LOSS)
		return;
	note_event(hit, hit->item.begin_ns, hit->item.first);
	// An instrument's item is one event, however long it lasts.
	if (info->display <= DISPLAY_SLICES && info->kind != LANE_INSTRUMENT)
		note_event(hit, hit->item.end_ns, hit->item.last);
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

static bool is_not_own(void *context, const struct found_event *found)
{
	const struct hit *hit = context;
	for (size_t i = 0; i < hit->event_count; i++)
		if (compare_positions(found->position, hit->events[i]) == 0)
			return false;
	return true;
}

static void list_event(void *context, const struct found_event *found)
{
	struct hit *hit = context;
	hit->stack_id = hit->stack_id ?: event_stack_id(found);
	event_list_add(hit->list, found);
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

static void put_hit(struct request *request, struct hit *hit)
{
	struct json_writer *json = request->json;
	for (size_t i = 0; i < hit->event_count; i++) {
		const struct event_position own = hit->events[i];
		searcher_run(hit->list->searcher,
			     &(struct event_search){ .from = own,
						     .to = { own.at_ns, own.ties + 1 },
						     .wants_stack_definitions = true,
						     .limit = 1,
						     .take = list_event,
						     .context = hit });
	}
	HOLD_TIMELINE(request->timeline);
	json_begin_object(json, "item");
	put_item_members(json, request->timeline, hit->lane, hit->row, &hit->item);
	json_put_event_list(json, "events", hit->list, false);
	if (hit->stack_id)
		json_put_timeline_stack(json, "stack", request->timeline, hit->stack_id);
	json_end_object(json);
}

/* The order of listing, in case not all fit: the hit's thread first, and thread states last. */
static int listing_rank(const struct timeline *timeline, const struct hit *hit,
			const struct lane *lane)
{
	const struct timeline_thread *thread = lane_thread(timeline, lane);
	if (!thread || (hit->lane && thread == lane_thread(timeline, hit->lane)))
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
static void put_neighbours(struct request *request, struct hit *hit, int64_t at_ns)
{
	struct event_search before = { .to.at_ns = at_ns,
				       .is_backward = true,
				       .limit = NEIGHBOURS,
				       .accepts = is_not_own,
				       .take = list_event,
				       .context = hit };
	struct event_search after = before;
	after.is_backward = false;
	after.from.at_ns = at_ns + !hit->lane;
	after.to.at_ns = TRACK_TIME_LIMIT;
	searcher_run(hit->list->searcher, &before);
	json_put_event_list(request->json, "before", hit->list, false);
	searcher_run(hit->list->searcher, &after);
	json_put_event_list(request->json, "after", hit->list, false);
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
	hit.list = &list;
	if (hit.lane) {
		at_ns = hit.item.begin_ns;
		put_hit(request, &hit);
	}
	put_meanwhile(request, &hit, at_ns);
	put_neighbours(request, &hit, at_ns);
	return NULL;
}
