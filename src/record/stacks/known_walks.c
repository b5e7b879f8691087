#include "record/stacks/known_walks.h"

#include "base/alloc.h"
#include "base/hash.h"

#include <stdlib.h>

#define SIZE_LIMIT (2U << 20)

struct walk_start {
	uint64_t version, ip, sp, size;
};

struct known_walk {
	struct walk_start start;
	uint64_t id;
	size_t input_count;
	struct walk_input inputs[];
};

void known_walks_clear(struct known_walks *walks)
{
	id_map_free_values(&walks->by_start);
	walks->added_size = 0;
}

static struct walk_start start_of(uint64_t version, const struct stack_copy *copy)
{
	return (struct walk_start){ version, copy->registers->ip, copy->registers->sp, copy->size };
}

static uint64_t hash_of(struct walk_start start)
{
	return hash_add(hash_add(start.version, start.ip), start.sp);
}

uint64_t known_walks_find(const struct known_walks *walks, uint64_t version,
			  const struct stack_copy *copy)
{
	struct walk_start start = start_of(version, copy);
	const struct known_walk *walk = id_map_get(&walks->by_start, hash_of(start));
	return walk && memcmp(&walk->start, &start, sizeof(start)) == 0 &&
			       copy_has_inputs(copy, walk->inputs, walk->input_count)
		       ? walk->id
		       : 0;
}

void known_walks_add(struct known_walks *walks, uint64_t version, const struct unwinding *unwinding,
		     uint64_t id)
{
	if (unwinding->has_other_inputs)
		return;
	if (walks->added_size > SIZE_LIMIT)
		known_walks_clear(walks);
	struct walk_start start = start_of(version, unwinding->copy);
	size_t size = unwinding->input_count * sizeof(*unwinding->inputs);
	free(id_map_get(&walks->by_start, hash_of(start)));
	struct known_walk *walk = xmalloc(sizeof(*walk) + size);
	walks->added_size += sizeof(*walk) + size;
	*walk = (struct known_walk){ start, id, unwinding->input_count };
	memcpy(walk->inputs, unwinding->inputs, size);
	id_map_put(&walks->by_start, hash_of(start), walk);
}
