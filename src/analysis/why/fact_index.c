#include "analysis/why/fact_index.h"

#include "base/format/units.h"
#include "base/hash.h"

#include <string.h>

/* How many spans with one id are looked through for the one that is meant. */
#define SAME_ID_LIMIT 64

static void keep(struct fact_index *index, struct id_map *map, uint64_t id, const struct fact *fact)
{
	if (index->count > FACT_INDEX_LIMIT)
		return;
	fact_vector *facts = id_map_get(map, id);
	if (!facts) {
		facts = ARENA_NEW(index->arena, fact_vector);
		id_map_put(map, id, facts);
	}
	vector_push(facts, *fact);
	if (fact->text)
		facts->items[facts->count - 1].text = arena_strdup(index->arena, fact->text);
}

static void add(struct fact_index *index, struct id_map *map, uint64_t id, const struct fact *fact)
{
	index->count++;
	keep(index, map, id, fact);
}

static uint64_t thread_key(uint32_t thread, enum fact_kind kind)
{
	return (uint64_t)thread * FACT_KIND_COUNT + kind;
}

static uint64_t process_of(const struct fact_index *index, uint32_t thread)
{
	return facts_thread(index->facts, thread)->process;
}

static uint64_t lock_key(const struct fact_index *index, uint32_t thread, uint64_t address)
{
	return hash_add(process_of(index, thread), address);
}

static void take_span(void *context, const struct fact *span)
{
	struct fact_index *index = context;
	if (span->name != index->kind->name)
		return;
	if (span->other == ID_ORDINAL) {
		add(index, &index->by_thread, thread_key(span->thread, FACT_SPAN), span);
	} else {
		add(index, &index->spans_by_key, span->key, span);
		index->earliest_ns = MIN(index->earliest_ns, span->begin_ns);
	}
}

static void take_process_with_ids(void *context, const struct fact *span)
{
	struct fact_index *index = context;
	if (span->name == index->kind->name)
		id_map_put(&index->processes_with_ids, process_of(index, span->thread), index);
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

/* Find the span that a mention refers to. Like the model, prefer one of the thread's process. */
static const struct fact *span_mentioned(const struct fact_index *index, const struct fact *mention)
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

static void take_mention(void *context, const struct fact *mention)
{
	struct fact_index *index = context;
	bool is_id = false;
	for (size_t i = 0; i < ARRAY_SIZE(index->id_fields); i++)
		is_id |= index->id_fields[i] == mention->name;
	const struct fact *span = is_id ? span_mentioned(index, mention) : NULL;
	if (!span)
		return;
	add(index, &index->by_thread, thread_key(mention->thread, FACT_MENTION), mention);
	if (is_same_span(span, index->span) && index->count <= FACT_INDEX_LIMIT)
		vector_push(&index->mentions, *mention);
}

static void take_other(void *context, const struct fact *fact)
{
	struct fact_index *index = context;
	if (fact->kind == FACT_LOCK_HOLD)
		add(index, &index->holds_by_lock,
		    lock_key(index, fact->other ?: fact->thread, fact->key), fact);
	else
		add(index, &index->by_thread, thread_key(fact->thread, fact->kind), fact);
	if (fact->kind == FACT_STATE && fact->detail == STATE_RUNNING && fact->key)
		keep(index, &index->runs_by_cpu, fact->key, fact);
}

static int compare_ends(const void *left, const void *right)
{
	const struct fact *a = left, *b = right;
	return DESCENDING(b->end_ns, a->end_ns) ?: DESCENDING(b->begin_ns, a->begin_ns);
}

static void sort_each(const struct id_map *map)
{
	id_map_foreach(slot, map)
		vector_sort((fact_vector *)slot->value, compare_ends);
}

/*
 * Choose the fields that can carry a span's id. For a span called svc:request whose own events have
 * `span_id`, they are `span_id`, `id` and `request_id`.
 */
static void choose_id_fields(struct fact_index *index)
{
	struct dict *dict = &index->facts->dict;
	for (size_t i = 0; i < ARRAY_SIZE(index->id_fields); i++)
		index->id_fields[i] = index->kind->field;
	if (index->kind->is_from_rule)
		return;
	const char *name = dict_text(dict, index->kind->name), *colon = strchr(name, ':');
	AUTO_FREE char *own = xasprintf("%s_id", colon ? colon + 1 : name);
	index->id_fields[1] = dict_add_text(dict, "id");
	index->id_fields[2] = dict_add_text(dict, own);
}

struct error *fact_index_load(struct fact_index *index)
{
	struct facts *facts = index->facts;
	int64_t begin_ns = index->span->begin_ns, end_ns = index->span->end_ns;
	index->arena = arena_new();
	index->earliest_ns = begin_ns;
	facts_scan(facts, span_series(index->kind->name), begin_ns, end_ns, take_span, index);
	if (index->kind->field) {
		choose_id_fields(index);
		if (index->kind->is_from_rule)
			facts_scan(facts, span_series(index->kind->name), INT64_MIN, INT64_MAX,
				   take_process_with_ids, index);
		facts_scan(facts, SERIES_OF_MENTIONS, index->earliest_ns, end_ns, take_mention,
			   index);
	}
	for (enum fact_series series = SERIES_OF_THREADS; series < SERIES_COUNT; series++)
		facts_scan(facts, series, begin_ns, end_ns, take_other, index);
	if (index->count > FACT_INDEX_LIMIT)
		return error_new(ERROR_FAILED,
				 "over %s calls, switches and samples fall in this span; "
				 "try 'tracelight report' with --begin and --end",
				 format_count(FACT_INDEX_LIMIT).text);
	sort_each(&index->by_thread);
	sort_each(&index->holds_by_lock);
	sort_each(&index->runs_by_cpu);
	return facts_check(facts);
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
