#include "analysis/timeline/read_ahead.h"

#include "analysis/timeline/tracks/track_nodes.h"

#include <fcntl.h>
#include <sys/resource.h>

/* This bounds the time for which the lock is held, and the memory. */
#define BATCH_BLOCKS 16384
/* Reading over a gap this small costs less than a second request. */
#define GAP_BYTES (32 << 10)
/* The kernel cuts advice to the device's limit on reading ahead, which is at least this. */
#define REQUEST_BYTES (128 << 10)

typedef VECTOR(struct subtree) subtree_vector;

static int compare_offsets(const void *left, const void *right)
{
	const struct subtree *a = left, *b = right;
	return DESCENDING(b->offset, a->offset);
}

static void ask_for(const struct read_ahead *ahead, const struct store *store,
		    subtree_vector *trees)
{
	vector_sort(trees, compare_offsets);
	for (size_t i = 0; i < trees->count;) {
		uint64_t offset = trees->items[i].offset, length = 0;
		for (; i < trees->count && trees->items[i].offset - offset <= length + GAP_BYTES;
		     i++) {
			const struct subtree *tree = &trees->items[i];
			uint64_t reach = tree->offset - offset +
					 subtree_bytes(tree, ahead->shift != UNMERGED);
			if (reach > REQUEST_BYTES)
				break;
			length = tree->bytes ? length : reach;
		}
		if (length)
			posix_fadvise(store->fd, (off_t)offset, (off_t)length, POSIX_FADV_WILLNEED);
	}
}

static void add_if_needed(const struct read_ahead *ahead, struct subtree tree,
			  subtree_vector *trees)
{
	if (subtree_touches(&tree, ahead->from_ns, ahead->to_ns) && trees->count < BATCH_BLOCKS)
		vector_push(trees, tree);
}

/* Replace the nodes with those of their children that will be opened. */
static void descend(const struct read_ahead *ahead, struct store *store, subtree_vector *trees)
{
	AUTO_VECTOR subtree_vector parents = *trees;
	*trees = (subtree_vector){ 0 };
	vector_foreach(parent, &parents) {
		if (!parent->height)
			continue;
		const struct walk_frame node = subtree_open(parent, store, false);
		for (size_t i = 0; i < NODE_CHILDREN; i++) {
			const struct child *child = (const struct child *)node.at + i;
			if (!summary_will_do(child, ahead->shift, ahead->from_ns, ahead->to_ns))
				add_if_needed(ahead, subtree_of_child(child, parent->height),
					      trees);
		}
		free(node.copy);
	}
}

static void ask_for_batch(struct read_ahead *ahead, struct store *store)
{
	AUTO_VECTOR subtree_vector trees = { 0 };
	for (ahead->asked = ahead->next;
	     ahead->asked < ahead->lane_count && trees.count < BATCH_BLOCKS / 2; ahead->asked++)
		vector_foreach(row, &ahead->lanes[ahead->asked]->rows)
			for (size_t height = 0; height <= row->track.nodes.count; height++)
				add_if_needed(ahead, subtree_of_level(&row->track, height), &trees);
	while (trees.count) {
		ask_for(ahead, store, &trees);
		descend(ahead, store, &trees);
	}
}

void read_ahead_step(struct read_ahead *ahead, struct timeline *timeline)
{
	struct rusage usage;
	getrusage(RUSAGE_THREAD, &usage);
	if (ahead->next > ahead->asked && usage.ru_inblock != ahead->disk_reads)
		ask_for_batch(ahead, &timeline->store);
	ahead->disk_reads = usage.ru_inblock;
	ahead->next++;
}
