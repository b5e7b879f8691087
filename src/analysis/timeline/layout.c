#include "analysis/timeline/layout.h"

#include "analysis/model/threads/thread.h"

#include <inttypes.h>

#define KTHREADD_ID 2

/* Lanes are sorted by these, in this order, with the host after the kind of group. */
struct lane_position {
	enum group_kind group_kind;
	int64_t group;
	int64_t section; /* an instrument's graph, a CPU, or a thread */
	int64_t order;
	const struct lane *lane;
};

const struct timeline_thread *lane_own_thread(const struct timeline *timeline,
					      const struct lane *lane)
{
	return lane->info.name ? NULL : lane_thread(timeline, lane);
}

bool lane_is_shown(const struct timeline *timeline, const struct lane *lane)
{
	const struct timeline_thread *thread = lane_thread(timeline, lane);
	return lane->info.kind != LANE_STATES || !thread || !thread->is_bystander;
}

const char *lane_name(struct arena *arena, const struct timeline *timeline, const struct lane *lane)
{
	const struct timeline_thread *thread = lane_thread(timeline, lane);
	const char *own = dict_text(&timeline->dict, lane->info.name);
	if (lane->info.kind == LANE_CPU)
		return arena_printf(arena, "CPU %" PRId64, lane->info.order);
	if (!thread || (*own && lane->info.kind != LANE_INSTRUMENT))
		return own;
	const char *name = dict_text(&timeline->dict, thread->name);
	if (*own) // it is the id of the thread's process
		return arena_printf(arena, "%s %s", *name ? name : "Process", own);
	if (thread->tid == NO_ID)
		return *name ? name : "Unknown thread";
	return arena_printf(arena, "%s %d", *name ? name : "Thread", thread->tid);
}

static struct lane_position place(const struct timeline *timeline, const struct lane *lane)
{
	const struct lane_description *info = &lane->info;
	const struct timeline_thread *thread = lane_thread(timeline, lane);
	if (info->kind == LANE_LOSS)
		return (struct lane_position){ GROUP_LOSS, .lane = lane };
	if (info->kind == LANE_CPU)
		return (struct lane_position){ GROUP_CPUS, .section = info->order, .lane = lane };
	if (info->kind == LANE_INSTRUMENT)
		return (struct lane_position){ GROUP_INSTRUMENT, info->order >> 32, info->order,
					       thread ? thread->tid : 0, lane };

	bool is_shared = info->kind >= THREAD_LANE_KINDS;
	bool is_idle = thread && thread->kernel_tid == 0;
	bool has_process = thread && thread->pid != NO_ID && !thread->is_bystander && !is_idle;
	struct lane_position position = { has_process ? GROUP_PROCESS : GROUP_OTHER,
					  has_process ? thread->process : 0, INT64_MIN, info->kind,
					  lane };
	if (thread && !is_shared)
		position.section = (int64_t)thread->tid * ((int64_t)1 << 32) + info->thread;
	return position;
}

static int compare_lane_positions(const void *left, const void *right)
{
	const struct lane_position *a = left, *b = right;
	return DESCENDING(b->group_kind, a->group_kind)
		       ?: DESCENDING(b->lane->info.host, a->lane->info.host)
		       ?: DESCENDING(b->group, a->group)
		       ?: DESCENDING(b->section, a->section)
		       ?: DESCENDING(b->order, a->order) ?: DESCENDING(b->lane->id, a->lane->id);
}

/* Name a process for its main thread, or failing that for the thread of its oldest lane. */
static void name_process(const struct timeline *timeline, struct lane_group *group)
{
	const struct timeline_thread *chosen =
		lane_thread(timeline, timeline_lane(timeline, group->id));
	for (size_t i = 0; i < group->lane_count; i++) {
		const struct timeline_thread *thread = lane_thread(timeline, group->lanes[i]);
		if (thread->tid == thread->pid && thread->name)
			chosen = thread;
	}
	group->pid = chosen->pid;
	group->name = chosen->name ? dict_text(&timeline->dict, chosen->name) : "Process";
}

static void name_group(const struct timeline *timeline, struct lane_group *group, bool is_first)
{
	const struct lane_description *first = &group->lanes[0]->info;
	switch (group->kind) {
	case GROUP_LOSS:
		group->name = "Lost events";
		break;
	case GROUP_INSTRUMENT:
		group->name = dict_text(&timeline->dict, first->title);
		group->instrument = dict_text(&timeline->dict, first->instrument);
		break;
	case GROUP_CPUS:
		group->name = "CPUs";
		break;
	case GROUP_PROCESS:
		name_process(timeline, group);
		break;
	case GROUP_OTHER:
		group->name = is_first ? "Threads" : "Other threads";
	}
}

static bool covers_whole_system(const struct timeline *timeline)
{
	vector_foreach(thread, &timeline->threads)
		if (thread->kernel_tid == KTHREADD_ID && !thread->is_bystander)
			return true;
	return false;
}

/* Put the processes with the most items first, and leave the other groups in their order. */
static int compare_activity(const void *left, const void *right)
{
	const struct lane_group *a = left, *b = right;
	return DESCENDING(b->kind, a->kind)
		       ?: (a->kind == GROUP_PROCESS ? DESCENDING(a->item_count, b->item_count) : 0)
		       ?: DESCENDING(b->lanes, a->lanes);
}

uint64_t lane_item_count(const struct lane *lane)
{
	uint64_t count = 0;
	vector_foreach(row, &lane->rows)
		count += row->track.count;
	return count;
}

static void name_hosts(const struct timeline *timeline, const lane_group_vector *groups)
{
	uint32_t first = 0;
	bool has_several = false;
	vector_foreach(group, groups) {
		uint32_t host = group->lanes[0]->info.host;
		first = first ?: host;
		has_several |= host && host != first;
	}
	vector_foreach(group, groups)
		group->host =
			has_several ? dict_text(&timeline->dict, group->lanes[0]->info.host) : NULL;
}

void timeline_lay_out(struct arena *arena, const struct timeline *timeline,
		      lane_group_vector *groups)
{
	AUTO_VECTOR VECTOR(struct lane_position) positions = { 0 };
	vector_foreach(lane, &timeline->lanes)
		if (lane_is_shown(timeline, *lane))
			vector_push(&positions, place(timeline, *lane));
	vector_sort(&positions, compare_lane_positions);

	const struct lane **lanes = ARENA_ARRAY(arena, const struct lane *, positions.count + 1);
	vector_foreach(position, &positions) {
		if (position == positions.items ||
		    position[-1].group_kind != position->group_kind ||
		    position[-1].group != position->group ||
		    position[-1].lane->info.host != position->lane->info.host)
			vector_push(groups, (struct lane_group){ UINT32_MAX, position->group_kind,
								 .lanes = lanes });
		struct lane_group *group = &groups->items[groups->count - 1];
		group->id = MIN(group->id, position->lane->id);
		group->lane_count++;
		group->item_count += lane_item_count(position->lane);
		*lanes++ = position->lane;
	}
	vector_foreach(group, groups)
		name_group(timeline, group,
			   group == groups->items || group[-1].kind != GROUP_PROCESS);
	name_hosts(timeline, groups);
	// In a whole-system trace, sorting by id would put hundreds of sleeping daemons first.
	// This waits until the trace has been read, so that lanes do not move as they grow.
	if (timeline->state == TIMELINE_READY && covers_whole_system(timeline))
		vector_sort(groups, compare_activity);
}
