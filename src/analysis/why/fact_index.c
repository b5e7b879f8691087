#include "analysis/why/fact_index.h"

#include "base/hash.h"

#include <string.h>

/* How many spans with one id are looked through for the one that is meant. */
#define SAME_ID_LIMIT 64

const struct fact_thread *index_thread(const struct fact_index *index, uint32_t serial)
{
	static const struct fact_thread nobody = { .label = { .tid = { NO_ID, NO_ID },
							      .pid = { NO_ID, NO_ID } } };
	return serial && serial < index->threads.count ? &index->threads.items[serial] : &nobody;
}

const char *index_text(struct fact_index *index, const char *text)
{
	if (!text || !*text)
		return NULL;
	char *kept = map_get(&index->texts, text, strlen(text));
	if (!kept)
		map_put(&index->texts, text, strlen(text), kept = arena_strdup(index->arena, text));
	return kept;
}

static uint64_t process_of(const struct fact_index *index, uint32_t thread)
{
	return index_thread(index, thread)->process;
}

uint64_t lock_key(const struct fact_index *index, uint32_t thread, uint64_t address)
{
	return hash_add(process_of(index, thread), address);
}

/*
 * Whether a mention refers to a span that another process began. A process that begins such spans
 * itself has its own ids, so an equal value there proves nothing, unless the span also ends in that
 * process.
 */
static bool crosses_to(const struct fact_index *index, const struct fact *span,
		       const struct fact *mention)
{
	uint64_t process = process_of(index, mention->thread);
	if (!index->kind->is_from_rule || mention->detail)
		return false;
	return (span->end_thread && process_of(index, span->end_thread) == process) ||
	       !id_map_get(&index->processes_with_ids, process);
}

/* Like the model, prefer a span of the thread's own process. */
const struct fact *span_mentioned(const struct fact_index *index, const struct fact *mention)
{
	const fact_vector *spans = id_map_get(&index->spans_by_key, mention->key);
	const struct fact *foreign = NULL, *span = fact_after(spans, mention->end_ns - 1);
	for (int left = SAME_ID_LIMIT; span && left--; span = fact_next(spans, span)) {
		if (span->begin_ns > mention->end_ns)
			continue;
		if (process_of(index, span->thread) == process_of(index, mention->thread))
			return span;
		if (!foreign && crosses_to(index, span, mention))
			foreign = span;
	}
	return foreign;
}

static void free_each(struct id_map *map)
{
	id_map_foreach(slot, map)
		vector_fini((fact_vector *)slot->value);
	id_map_fini(map);
}

void fact_index_fini(struct fact_index *index)
{
	free_each(&index->by_thread);
	free_each(&index->holds_by_lock);
	free_each(&index->runs_by_cpu);
	free_each(&index->spans_by_key);
	id_map_fini(&index->processes_with_ids);
	vector_fini(&index->mentions);
	vector_fini(&index->threads);
	map_fini(&index->texts);
	auto_arena_free(&index->arena);
}

static size_t count_ended(const fact_vector *facts, int64_t time_ns)
{
	size_t low = 0, high = facts ? facts->count : 0;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (facts->items[middle].end_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct fact *fact_after(const fact_vector *facts, int64_t time_ns)
{
	size_t ended = count_ended(facts, time_ns);
	return facts && ended < facts->count ? &facts->items[ended] : NULL;
}

const struct fact *fact_at(const fact_vector *facts, int64_t time_ns, int64_t *until_ns)
{
	const struct fact *fact = fact_after(facts, time_ns);
	if (!fact)
		return NULL;
	bool has_begun = fact->begin_ns <= time_ns;
	*until_ns = MIN(*until_ns, has_begun ? fact->end_ns : fact->begin_ns);
	return has_begun ? fact : NULL;
}

const fact_vector *thread_facts(const struct fact_index *index, uint32_t thread,
				enum fact_kind kind)
{
	return id_map_get(&index->by_thread, thread_key(thread, kind));
}

const fact_vector *lock_holds(const struct fact_index *index, const struct fact *wait)
{
	return id_map_get(&index->holds_by_lock, lock_key(index, wait->thread, wait->key));
}

const fact_vector *cpu_runs(const struct fact_index *index, const struct fact *wait)
{
	return id_map_get(&index->runs_by_cpu, wait->key);
}

const struct fact *thread_span_at(const struct fact_index *index, uint32_t thread, int64_t time_ns,
				  int64_t *until_ns)
{
	if (!index->kind->field)
		return fact_at(thread_facts(index, thread, FACT_SPAN), time_ns, until_ns);
	const fact_vector *mentions = thread_facts(index, thread, FACT_MENTION);
	if (!mentions)
		return NULL;
	size_t made = count_ended(mentions, time_ns);
	if (made < mentions->count)
		*until_ns = MIN(*until_ns, mentions->items[made].end_ns);
	const struct fact *span = made ? span_mentioned(index, &mentions->items[made - 1]) : NULL;
	if (!span || span->end_ns <= time_ns)
		return NULL;
	*until_ns = MIN(*until_ns, span->end_ns);
	return span;
}
