/* The route that lists a timeline's lanes, which are its rows, in their groups. */
#include "analysis/model/threads/thread.h"
#include "analysis/timeline/layout.h"
#include "web/routes.h"

static const char *const group_kinds[] = {
	[GROUP_LOSS] = "loss",	     [GROUP_INSTRUMENT] = "instrument", [GROUP_CPUS] = "cpus",
	[GROUP_PROCESS] = "process", [GROUP_OTHER] = "other",
};

static const char *const lane_kinds[LANE_KIND_COUNT] = {
	[LANE_STATES] = "states", [LANE_SPANS] = "spans",   [LANE_FUNCTIONS] = "functions",
	[LANE_CALLS] = "calls",	  [LANE_EVENTS] = "events", [LANE_COUNTER] = "counter",
	[LANE_ASYNC] = "async",	  [LANE_CPU] = "cpu",	    [LANE_INSTRUMENT] = "instrument",
	[LANE_LOSS] = "loss",
};

static const char *const displays[] = {
	[DISPLAY_STATES] = "states", [DISPLAY_SLICES] = "slices", [DISPLAY_LOSS] = "loss",
	[DISPLAY_MARKS] = "marks",   [DISPLAY_STACKS] = "stacks", [DISPLAY_BARS] = "bars",
	[DISPLAY_PLOT] = "plot",
};

static void put_scale(struct json_writer *json, const struct dict *dict, const struct scale *scale,
		      const char *lane_name)
{
	json_begin_object(json, NULL);
	json_put_string(json, "name", scale->name ? dict_text(dict, scale->name) : lane_name);
	json_put_string_if_any(json, "color", dict_text(dict, scale->color));
	json_put_number(json, "low", scale->low);
	json_put_number(json, "high", scale->high);
	if (scale->top > 0)
		json_put_number(json, "top", scale->top);
	json_end_object(json);
}

static void put_lane(struct request *request, const struct lane *lane)
{
	struct json_writer *json = request->json;
	const struct timeline *timeline = request->timeline;
	const struct timeline_thread *thread = lane_own_thread(timeline, lane);
	const char *name = lane_name(request->arena, timeline, lane);

	json_begin_object(json, NULL);
	json_put_int(json, "id", lane->id);
	json_put_string(json, "kind", lane_kinds[lane->info.kind]);
	json_put_string(json, "display", displays[lane->info.display]);
	json_put_string(json, "name", name);
	if (thread && thread->tid != NO_ID)
		json_put_int(json, "tid", thread->tid);
	json_put_uint(json, "rows", lane->rows.count);
	json_put_uint(json, "count", lane_item_count(lane));
	if (lane->info.is_stacked)
		json_put_bool(json, "stacked", true);
	if (lane->info.has_stacks)
		json_put_bool(json, "has_stacks", true);
	if (lane->info.display >= DISPLAY_BARS) {
		json_begin_array(json, "scales");
		vector_foreach(row, &lane->rows)
			put_scale(json, &timeline->dict, &row->scale, name);
		json_end_array(json);
	}
	json_end_object(json);
}

struct error *get_lanes(struct request *request)
{
	struct json_writer *json = request->json;
	AUTO_VECTOR lane_group_vector groups = { 0 };
	HOLD_TIMELINE(request->timeline);
	timeline_lay_out(request->arena, request->timeline, &groups);
	json_put_uint(json, "version", request->timeline->totals.lanes_version);
	json_begin_array(json, "groups");
	vector_foreach(group, &groups) {
		json_begin_object(json, NULL);
		json_put_int(json, "id", group->id);
		json_put_string(json, "kind", group_kinds[group->kind]);
		json_put_string(json, "name", group->name);
		if (group->kind == GROUP_PROCESS)
			json_put_int(json, "pid", group->pid);
		json_put_string_if_any(json, "host", group->host);
		json_put_string_if_any(json, "instrument", group->instrument);
		json_begin_array(json, "lanes");
		for (size_t i = 0; i < group->lane_count; i++)
			put_lane(request, group->lanes[i]);
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
	return NULL;
}
