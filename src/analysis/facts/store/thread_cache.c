#include "analysis/facts/store/thread_cache.h"

#include "analysis/facts/final_threads.h"

#define FIRST_LIMIT 2048
#define LAST_LIMIT 32768
#define MAX_DROPPED (256 << 10)

/* There can be a record for each row, and an array that was only cleared would keep its pages. */
static void renew_numbers(struct thread_cache *cache)
{
	free(cache->by_number);
	cache->by_number = xcalloc(stored_table_record_count(cache->table) + 1, sizeof(void *));
	cache->dropped = 0;
}

void thread_cache_init(struct thread_cache *cache, const struct stored_table *table,
		       const struct final_threads *final_threads)
{
	cache->table = table;
	cache->final_threads = final_threads;
	cache->limit = FIRST_LIMIT;
	renew_numbers(cache);
}

void thread_cache_fini(struct thread_cache *cache)
{
	vector_free_items(&cache->pool);
	free(cache->by_number);
}

static int read_record(struct thread_cache *cache, uint64_t number, struct thread_record *out)
{
	const struct stored_table *table = cache->table;
	size_t page = (number - 1) / PAGE_RECORDS, place = (number - 1) % PAGE_RECORDS;
	if (page == table->record_pages.count) {
		*out = table->last_records.items[place];
		return 0;
	}
	uint64_t offset = table->record_pages.items[page];
	int failure = 0;
	if (cache->page_number != page + 1) {
		if (number <= cache->highest)
			return stored_table_read(table, offset + place * sizeof(*out), out,
						 sizeof(*out));
		failure = stored_table_read(table, offset, cache->page, sizeof(cache->page));
		cache->page_number = page + 1;
	}
	*out = cache->page[place];
	return failure;
}

struct restored *thread_cache_add(struct thread_cache *cache, uint64_t number, int *os_errno)
{
	struct thread_record record;
	*os_errno = read_record(cache, number, &record) ?: *os_errno;
	if (record.host_number < cache->table->host_names.count)
		record.host_name = cache->table->host_names.items[record.host_number];
	if (cache->final_threads)
		final_threads_correct(cache->final_threads, &record);
	cache->repeated += number + PAGE_RECORDS < cache->highest;
	cache->highest = MAX(cache->highest, number);

	if (cache->used == cache->pool.count)
		vector_push(&cache->pool, NEW(struct restored));
	struct restored *restored = cache->pool.items[cache->used++];
	thread_restore(&restored->thread, &record);
	restored->waker = (struct waker){ .serial = record.serial, .id = record.id };
	memcpy(restored->waker.name, record.name, sizeof(record.name));
	restored->number = number;
	return cache->by_number[number] = restored;
}

bool thread_cache_trim(struct thread_cache *cache)
{
	if (cache->used > cache->limit && cache->repeated > cache->used / 2)
		cache->limit = MIN(2 * cache->limit, LAST_LIMIT);
	if (cache->used <= cache->limit)
		return false;
	for (size_t i = 0; i < cache->used; i++)
		cache->by_number[cache->pool.items[i]->number] = NULL;
	cache->dropped += cache->used;
	if (cache->dropped > MAX_DROPPED)
		renew_numbers(cache);
	cache->used = cache->repeated = 0;
	return true;
}
