/* Finds or makes the lane for an item: one of a thread's own, or one that is shared. */
#include "analysis/timeline/builder.h"
#include "base/hash.h"

#include <string.h>

int64_t process_order(const struct thread *thread)
{
	struct task_id id = thread->process->id;
	return id.kernel != NO_ID ? id.kernel
				  : (int64_t)((thread->pid_ns & INT32_MAX) << 32) + id.own;
}

/* Two machines can have one name, and two boots of a machine do. Later ones get a number. */
uint32_t builder_add_host(struct builder *builder, const struct thread *thread)
{
	struct dict *dict = &builder->timeline->dict;
	uintptr_t text = (uintptr_t)id_map_get(&builder->hosts, (uintptr_t)thread->host);
	if (!text) {
		const char *name = thread->host_name ?: "unknown host";
		text = dict_add_text(dict, name);
		uintptr_t count = (uintptr_t)id_map_get(&builder->host_counts, text) + 1;
		id_map_put(&builder->host_counts, text, (void *)count);
		AUTO_FREE char *numbered = xasprintf("%s (%zu)", name, (size_t)count);
		text = count > 1 ? dict_add_text(dict, numbered) : text;
		id_map_put(&builder->hosts, (uintptr_t)thread->host, (void *)text);
	}
	builder->last_host = thread->host;
	return builder->last_host_text = text;
}

static void owner_refresh(struct timeline *timeline, struct lane_owner *owner,
			  const struct thread *thread)
{
	struct timeline_thread *known = &timeline->threads.items[owner->number - 1];
	struct timeline_thread now = {
		.tid = task_id_shown(thread->id),
		.pid = task_id_shown(thread->process->id),
		.kernel_tid = thread->id.kernel,
		.process = process_order(thread),
		.name = dict_add_text(&timeline->dict, thread->brand ?: thread->name),
		.is_bystander = thread_is_bystander(thread),
		.host = known->host,
		.host_hash = known->host_hash,
		.until_ns = known->until_ns,
	};
	timeline->totals.lanes_version += memcmp(known, &now, sizeof(now)) != 0;
	*known = now;
}

struct lane_owner *builder_add_owner(struct builder *builder, const struct thread *thread)
{
	struct timeline *timeline = builder->timeline;
	if (timeline->lanes.count >= TIMELINE_LANE_LIMIT ||
	    timeline->threads.count >= TIMELINE_LANE_LIMIT)
		return &builder->overflow;
	struct lane_owner *owner = ARENA_NEW(builder->arena, struct lane_owner);
	*vector_slot(&builder->owners, thread->serial) = owner;
	owner->host = builder_host(builder, thread);
	vector_push(&timeline->threads,
		    (struct timeline_thread){
			    .host = owner->host,
			    .host_hash =
				    hash_add_text(0, host_key(thread_host_trace(thread)->metadata)),
			    .until_ns = thread->is_retired ? builder->now_ns : INT64_MAX });
	owner->number = timeline->threads.count;
	owner_refresh(timeline, owner, thread);
	if (!thread->is_retired) {
		owner->thread = thread;
		vector_push(&builder->live_owners, owner);
	}
	return owner;
}

struct lane *owner_add_lane(struct builder *builder, struct lane_owner *owner, enum lane_kind kind)
{
	enum display display = kind == LANE_STATES   ? DISPLAY_STATES
			       : kind == LANE_EVENTS ? DISPLAY_MARKS
						     : DISPLAY_SLICES;
	return owner->lanes[kind] = lane_new(builder->timeline,
					     (struct lane_description){ .kind = kind,
									.display = display,
									.host = owner->host,
									.thread = owner->number });
}

void owners_refresh(struct builder *builder)
{
	size_t kept = 0;
	vector_foreach(owner, &builder->live_owners) {
		if (!(*owner)->thread)
			continue;
		owner_refresh(builder->timeline, *owner, (*owner)->thread);
		builder->live_owners.items[kept++] = *owner;
	}
	builder->live_owners.count = kept;
}

void owner_retire(void *context, const struct thread_end *end)
{
	struct builder *builder = context;
	const struct thread *thread = end->thread;
	struct lane_owner *owner = thread->serial < builder->owners.count
					   ? builder->owners.items[thread->serial]
					   : NULL;
	if (!owner)
		return;
	owner_refresh(builder->timeline, owner, thread);
	builder->timeline->threads.items[owner->number - 1].until_ns =
		thread->is_duplicate ? 0 : builder->now_ns;
	owner->thread = NULL;
	for (size_t kind = 0; kind < THREAD_LANE_KINDS; kind++)
		track_writer_queue(&builder->writer, WRITE_SPILL, owner->lanes[kind], 0,
				   (struct item){ 0 });
}

static uint64_t lane_key(uint32_t host, uint64_t key, enum lane_kind kind)
{
	return key * LANE_KIND_COUNT + kind + host * 0x9e3779b97f4a7c15;
}

struct lane *builder_find_lane(const struct builder *builder, uint32_t host, uint64_t key,
			       enum lane_kind kind)
{
	return id_map_get(&builder->shared_lanes, lane_key(host, key, kind));
}

struct lane *builder_shared_lane(struct builder *builder, uint64_t key,
				 struct lane_description description)
{
	struct lane *lane = builder_find_lane(builder, description.host, key, description.kind);
	if (!lane && (lane = lane_new(builder->timeline, description)))
		id_map_put(&builder->shared_lanes,
			   lane_key(description.host, key, description.kind), lane);
	return lane;
}
