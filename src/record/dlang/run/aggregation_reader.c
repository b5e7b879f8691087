#include "record/dlang/run/aggregation_reader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

/* A batch must have room for all the keys in one bucket of the hash map, which are far fewer. */
#define BATCH_SIZE 256

void aggregation_reader_init(struct aggregation_reader *reader, const struct loaded_script *loaded)
{
	const struct script *script = loaded->script;
	*reader =
		(struct aggregation_reader){ .loaded = loaded,
					     .tables = xcalloc(script->aggregations.count + 1,
							       sizeof(struct aggregation_table)) };
	for (size_t i = 0; i < script->aggregations.count; i++)
		reader->tables[i] =
			(struct aggregation_table){ .aggregation = script->aggregations.items[i],
						    .divisor = 1 };
}

void aggregation_reader_fini(struct aggregation_reader *reader)
{
	for (struct aggregation_table *table = reader->tables; table && table->aggregation; table++)
		aggregation_table_fini(table);
	free(reader->tables);
	vector_free_items(&reader->updates);
}

static void take_from_pool(struct aggregation_reader *reader, int map, uint32_t key_size,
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
			vector_push(&reader->updates, update);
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

static void merge(struct aggregation_reader *reader, const struct update *update)
{
	struct aggregation_table *table = &reader->tables[update->key.aggregation];
	const struct tuple *tuple = &table->aggregation->keys;
	struct value keys[KEY_LIMIT];
	const char *next = update->keys;
	for (uint32_t i = 0; i < tuple->count; next += tuple->sizes[i++])
		keys[i] = tuple->types[i]->kind == TYPE_STRING
				  ? (struct value){ VALUE_STRING, .text = next }
				  : value_of_number(tuple->types[i], *(const uint64_t *)next);
	aggregation_table_merge(table, keys, update->key.bucket, update->value);
}

void aggregation_reader_merge(struct aggregation_reader *reader, uint32_t epoch,
			      uint32_t quiet_epoch)
{
	const struct loaded_script *loaded = reader->loaded;
	if (!epoch_is_before(epoch, reader->taken_epoch)) {
		for (size_t i = 0; i < loaded->pools.count; i++) {
			const struct pool *pool = &loaded->script->pools.items[i];
			if (pool->is_for_aggregations)
				take_from_pool(reader, loaded->pools.items[i], pool->key_size,
					       quiet_epoch);
		}
		reader->taken_epoch = quiet_epoch;
		vector_sort(&reader->updates, latest_first);
	}
	while (reader->updates.count) {
		struct update *update = reader->updates.items[reader->updates.count - 1];
		if (epoch_is_before(epoch, update->key.epoch))
			return;
		merge(reader, update);
		free(update);
		reader->updates.count--;
	}
}
