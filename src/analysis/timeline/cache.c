#include "analysis/timeline/cache.h"

#include "analysis/timeline/lanes.h"

#include <string.h>

#define SUFFIX ".timeline"

struct saved_row {
	uint64_t count;
	uint64_t node_count; /* a struct level follows for each, after the leaf's */
	int64_t end_ns;
	struct scale scale;
};

static void put_lane(struct text *out, const struct lane *lane)
{
	CACHE_PUT(out, lane->info);
	cache_put_number(out, lane->rows.count);
	vector_foreach(row, &lane->rows) {
		const struct track *track = &row->track;
		struct saved_row saved = { track->count, track->nodes.count, track->end_ns,
					   row->scale };
		CACHE_PUT(out, saved);
		CACHE_PUT(out, track->leaf);
		vector_foreach(node, &track->nodes)
			CACHE_PUT(out, *node);
	}
}

static void put_dict(struct text *out, const struct dict *dict)
{
	cache_put_number(out, dict->entries.count);
	vector_foreach(entry, &dict->entries)
		cache_put_bytes(out, entry->bytes, entry->size);
}

static void get_dict(const char **at, struct dict *dict)
{
	for (uint64_t left = CACHE_GET(at, uint64_t), size; left; left--, *at += size) {
		size = CACHE_GET(at, uint64_t);
		dict_add(dict, *at, size);
	}
}

static void put_contents(struct text *out, const struct timeline *timeline)
{
	put_dict(out, &timeline->dict);
	cache_put_number(out, timeline->warnings.count);
	vector_foreach(warning, &timeline->warnings)
		cache_put_bytes(out, *warning, strlen(*warning));
	cache_put_number(out, timeline->threads.count);
	vector_foreach(thread, &timeline->threads)
		CACHE_PUT(out, *thread);
	cache_put_number(out, timeline->stacks.count);
	id_map_foreach(slot, &timeline->stacks)
		CACHE_PUT(out, *slot);
	cache_put_number(out, timeline->lanes.count);
	vector_foreach(lane, &timeline->lanes)
		put_lane(out, *lane);
	CACHE_PUT(out, timeline->totals);
}

static void get_lane(const char **at, struct timeline *timeline)
{
	struct lane *lane = lane_new(timeline, CACHE_GET(at, struct lane_description));
	for (uint64_t i = 0, count = CACHE_GET(at, uint64_t); i < count; i++) {
		struct row *row = lane_row(lane, i);
		struct saved_row saved = CACHE_GET(at, struct saved_row);
		row->scale = saved.scale;
		row->track.count = saved.count;
		row->track.end_ns = saved.end_ns;
		row->track.leaf = CACHE_GET(at, struct level);
		while (row->track.nodes.count < saved.node_count)
			vector_push(&row->track.nodes, CACHE_GET(at, struct level));
	}
}

static void get_contents(const char **at, struct timeline *timeline)
{
	get_dict(at, &timeline->dict);
	for (uint64_t left = CACHE_GET(at, uint64_t), size; left; left--, *at += size) {
		size = CACHE_GET(at, uint64_t);
		timeline_warn(timeline, "%.*s", (int)size, *at);
	}
	for (uint64_t left = CACHE_GET(at, uint64_t); left; left--)
		vector_push(&timeline->threads, CACHE_GET(at, struct timeline_thread));
	for (uint64_t left = CACHE_GET(at, uint64_t); left; left--) {
		struct id_map_slot slot = CACHE_GET(at, struct id_map_slot);
		id_map_put(&timeline->stacks, slot.id, slot.value);
	}
	for (uint64_t left = CACHE_GET(at, uint64_t); left; left--)
		get_lane(at, timeline);
	timeline->totals = CACHE_GET(at, struct timeline_totals);
}

bool cache_load(struct timeline *timeline, uint64_t stamp)
{
	const struct cache_key key = { timeline->path, SUFFIX, stamp };
	AUTO_FREE char *contents = cache_file_open(&key, &timeline->store);
	if (contents)
		get_contents(&(const char *){ contents }, timeline);
	return contents;
}

void cache_save(struct timeline *timeline, uint64_t stamp)
{
	if (!cache_is_worthwhile(timeline->totals.events))
		return;
	AUTO_TEXT struct text contents = { 0 };
	put_contents(&contents, timeline);
	cache_file_keep(&timeline->store, &(struct cache_key){ timeline->path, SUFFIX, stamp },
			&contents);
}
