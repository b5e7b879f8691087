/* The route for the flame graph of a range of time. */
#include "analysis/timeline/flame.h"
#include "analysis/timeline/read_ahead.h"
#include "web/api/event_json.h"
#include "web/routes.h"

#define NODE_LIMIT 20000

/* The profilers together make one account of the CPU's time, as in `report cpu`. */
static bool shares_graph(const struct lane_description *lane, const struct lane_description *first)
{
	return lane->display == DISPLAY_STACKS &&
	       (lane->instrument == first->instrument || (lane->has_periods && first->has_periods));
}

/* All the stacks of the first instrument that has any, or else all the spans and functions. */
static void choose_lanes(const struct timeline *timeline, lane_vector *lanes)
{
	const struct lane *first = NULL;
	vector_foreach(lane, &timeline->lanes)
		if ((*lane)->info.display == DISPLAY_STACKS &&
		    (!first || (*lane)->info.order < first->info.order))
			first = *lane;
	vector_foreach(lane, &timeline->lanes) {
		const struct lane_description *info = &(*lane)->info;
		if (first ? shares_graph(info, &first->info)
			  : info->kind == LANE_SPANS || info->kind == LANE_FUNCTIONS)
			vector_push(lanes, *lane);
	}
}

static struct error *read_lanes(struct request *request, struct flame *flame, lane_vector *lanes)
{
	HOLD_TIMELINE(request->timeline);
	TRY(request_lanes(request, "lanes", TIMELINE_LANE_LIMIT, lanes));
	// One profiler's lanes, asked for by themselves, show all that it saw.
	flame->keeps_replaced_samples = lanes->count;
	flame->is_of_profilers = true;
	if (!lanes->count)
		choose_lanes(request->timeline, lanes);
	vector_foreach(lane, lanes) {
		flame->keeps_replaced_samples &=
			(*lane)->info.instrument == lanes->items[0]->info.instrument;
		flame->is_of_profilers &= (*lane)->info.has_periods;
		if (!lane_has_flame(*lane))
			return error_new(ERROR_USAGE, "lane %u has neither stacks nor spans",
					 (*lane)->id);
		if (lane_flame_is_timed(*lane) != lane_flame_is_timed(lanes->items[0]))
			return error_new(ERROR_USAGE,
					 "samples and times cannot share a flame graph");
	}
	return NULL;
}

static void put_nodes(struct json_writer *json, const struct dict *dict, const struct flame *flame)
{
	json_begin_array(json, "nodes");
	vector_foreach(node, &flame->nodes) {
		bool is_root = node == flame->nodes.items;
		json_begin_object(json, NULL);
		json_put_int(json, "parent", is_root ? -1 : (int64_t)node->parent);
		json_put_string(json, "name", is_root ? "all" : dict_text(dict, node->name));
		json_put_number(json, "total", (double)node->total);
		json_put_number(json, "self", (double)node->self);
		json_put_file_and_line(json, dict, dict_frame(dict, node->frame));
		json_end_object(json);
	}
	json_end_array(json);
}

struct error *get_flame(struct request *request)
{
	struct timeline *timeline = request->timeline;
	AUTO_VECTOR lane_vector lanes = { 0 };
	AUTO_FINI(flame) flame = { 0 };
	TRY(request_range(request, &flame.from_ns, &flame.to_ns));
	TRY(read_lanes(request, &flame, &lanes));
	struct read_ahead ahead = { lanes.items, lanes.count, flame.from_ns, flame.to_ns,
				    .shift = UNMERGED };
	// A lane at a time, so that tiles are served meanwhile.
	vector_foreach(lane, &lanes) {
		if (request_is_abandoned(request))
			return error_new(ERROR_FAILED, "nobody waits for the flame graph");
		HOLD_TIMELINE(timeline);
		read_ahead_step(&ahead, timeline);
		flame_add_lane(&flame, timeline, *lane);
	}
	HOLD_TIMELINE(timeline);
	flame_finish(&flame, timeline, NODE_LIMIT);
	bool is_timed =
		flame.has_mixed_periods || (lanes.count && lane_flame_is_timed(lanes.items[0]));
	json_put_string(request->json, "unit", is_timed ? "ns" : "samples");
	put_nodes(request->json, &timeline->dict, &flame);
	json_put_bool(request->json, "pruned", flame.is_pruned);
	json_put_bool(request->json, "untimed", flame.has_untimed);
	return timeline_check_store(timeline);
}
