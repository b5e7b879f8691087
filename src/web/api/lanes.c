/* The list of a timeline's lanes. */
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

static void out_scale(struct json_out *out, const struct names *names, const struct scale *scale,
		      const char *lane_name)
{
	out_begin_object(out, NULL);
	out_text(out, "name", scale->name ? names_text(names, scale->name) : lane_name);
	out_text_if_any(out, "color", names_text(names, scale->color));
	out_real(out, "low", scale->low);
	out_real(out, "high", scale->high);
	if (scale->top > 0)
		out_real(out, "top", scale->top);
	out_end_object(out);
}

static void out_lane(struct request *request, const struct lane *lane)
{
	struct json_out *out = request->out;
	const struct timeline *timeline = request->timeline;
	const struct timeline_thread *thread = lane_own_thread(timeline, lane);
	const char *name = lane_name(request->arena, timeline, lane);

	out_begin_object(out, NULL);
	out_integer(out, "id", lane->id);
	out_text(out, "kind", lane_kinds[lane->is.kind]);
	out_text(out, "display", displays[lane->is.display]);
	out_text(out, "name", name);
	if (thread && thread->tid != NO_ID)
		out_integer(out, "tid", thread->tid);
	out_integer(out, "rows", (int64_t)lane->rows.count);
	out_integer(out, "count", (int64_t)lane_item_count(lane));
	if (lane->is.is_stacked)
		out_flag(out, "stacked", true);
	if (lane->is.has_stacks)
		out_flag(out, "has_stacks", true);
	if (lane->is.display >= DISPLAY_BARS) {
		out_begin_list(out, "scales");
		vector_foreach(row, &lane->rows)
			out_scale(out, &timeline->names, &row->scale, name);
		out_end_list(out);
	}
	out_end_object(out);
}

struct error *get_lanes(struct request *request)
{
	struct json_out *out = request->out;
	AUTO_VECTOR lane_group_vector groups = { 0 };
	HOLD_TIMELINE(request->timeline);
	timeline_lay_out(request->arena, request->timeline, &groups);
	out_integer(out, "version", (int64_t)request->timeline->totals.lanes_version);
	out_begin_list(out, "groups");
	vector_foreach(group, &groups) {
		out_begin_object(out, NULL);
		out_integer(out, "id", group->id);
		out_text(out, "kind", group_kinds[group->kind]);
		out_text(out, "name", group->name);
		if (group->kind == GROUP_PROCESS)
			out_integer(out, "pid", group->pid);
		out_text_if_any(out, "host", group->host);
		out_text_if_any(out, "instrument", group->instrument);
		out_begin_list(out, "lanes");
		for (size_t i = 0; i < group->lane_count; i++)
			out_lane(request, group->lanes[i]);
		out_end_list(out);
		out_end_object(out);
	}
	out_end_list(out);
	return NULL;
}
