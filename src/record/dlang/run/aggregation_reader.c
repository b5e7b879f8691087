#include "record/dlang/run/aggregation_reader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

/* Far more than share one bucket of the map, which a batch must hold. */
#define BATCH_SIZE 256

void harvest_init(struct harvest *harvest, const struct loaded_script *loaded)
{
	const struct script *script = loaded->script;
	*harvest = (struct harvest){ loaded, .tallies = xcalloc(script->aggregations.count + 1,
								sizeof(struct tally)) };
	for (size_t i = 0; i < script->aggregations.count; i++)
		harvest->tallies[i] = (struct tally){ script->aggregations.items[i], .divisor = 1 };
}

void harvest_fini(struct harvest *harvest)
{
	for (struct tally *tally = harvest->tallies; tally && tally->aggregation; tally++)
		tally_fini(tally);
	free(harvest->tallies);
	vector_foreach(update, &harvest->updates)
		free(*update);
	vector_fini(&harvest->updates);
}

static void take_from_pool(struct harvest *harvest, int map, uint32_t key_size,
			   uint32_t quiet_epoch)
{
	AUTO_FREE char *keys = xmalloc((size_t)BATCH_SIZE * key_size);
	struct aggregation_value values[BATCH_SIZE];
	uint64_t next;
	for (void *from = NULL;; from = &next) {
		uint32_t count = BATCH_SIZE, taken = 0;
		int status = bpf_map_lookup_batch(map, from, &next, keys, values, &count, NULL);
		for (uint32_t i = 0; i < count && (!status || status == -ENOENT); i++) {
			const struct aggregation_key *key =
				(const void *)(keys + (size_t)i * key_size);
			if (!epoch_is_before(key->epoch, quiet_epoch))
				continue;
			struct update *update = xmalloc(sizeof(update->value) + key_size);
			update->value = values[i];
			memcpy((char *)update + offsetof(struct update, key), key, key_size);
			vector_push(&harvest->updates, update);
			memmove(keys + (size_t)taken++ * key_size, key, key_size);
		}
		if (taken)
			bpf_map_delete_batch(map, keys, &taken, NULL);
		if (status)
			return;
	}
}

static int latest_first(const void *left, const void *right)
{
	uint32_t a = (*(struct update *const *)left)->key.epoch,
		 b = (*(struct update *const *)right)->key.epoch;
	return epoch_is_before(a, b) - epoch_is_before(b, a);
}

static void merge(struct harvest *harvest, const struct update *update)
{
	struct tally *tally = &harvest->tallies[update->key.aggregation];
	const struct tuple *tuple = &tally->aggregation->keys;
	struct value keys[KEY_LIMIT];
	const char *next = update->keys;
	for (uint32_t i = 0; i < tuple->count; next += tuple->sizes[i++])
		keys[i] = tuple->types[i]->kind == TYPE_STRING
				  ? (struct value){ VALUE_STRING, .text = next }
				  : value_of_number(tuple->types[i], *(const uint64_t *)next);
	tally_merge(tally, keys, update->key.bucket, update->value);
}

void harvest_through(struct harvest *harvest, uint32_t epoch, uint32_t quiet_epoch)
{
	const struct loaded_script *loaded = harvest->loaded;
	if (!epoch_is_before(epoch, harvest->taken_epoch)) {
		for (size_t i = 0; i < loaded->pools.count; i++) {
			const struct pool *pool = &loaded->script->pools.items[i];
			if (pool->is_for_aggregations)
				take_from_pool(harvest, loaded->pools.items[i], pool->key_size,
					       quiet_epoch);
		}
		harvest->taken_epoch = quiet_epoch;
		vector_sort(&harvest->updates, latest_first);
	}
	while (harvest->updates.count) {
		struct update *update = harvest->updates.items[harvest->updates.count - 1];
		if (epoch_is_before(epoch, update->key.epoch))
			return;
		merge(harvest, update);
		free(update);
		harvest->updates.count--;
	}
}
