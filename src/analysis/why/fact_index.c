#include "analysis/why/fact_index.h"

#include "base/format/units.h"
#include "base/hash.h"

#include <string.h>

/* How many spans with one id are looked through for the one that is meant. */
#define NAMESAKE_LIMIT 64

static void keep(struct scene *scene, struct id_map *map, uint64_t id, const struct fact *fact)
{
	if (scene->count > SCENE_FACT_LIMIT)
		return;
	fact_vector *facts = id_map_get(map, id);
	if (!facts) {
		facts = ARENA_NEW(scene->arena, fact_vector);
		id_map_put(map, id, facts);
	}
	vector_push(facts, *fact);
	if (fact->text)
		facts->items[facts->count - 1].text = arena_strdup(scene->arena, fact->text);
}

static void add(struct scene *scene, struct id_map *map, uint64_t id, const struct fact *fact)
{
	scene->count++;
	keep(scene, map, id, fact);
}

static uint64_t thread_key(uint32_t thread, enum fact_kind kind)
{
	return (uint64_t)thread * FACT_KIND_COUNT + kind;
}

static uint64_t process_of(const struct scene *scene, uint32_t thread)
{
	return facts_thread(scene->facts, thread)->process;
}

static uint64_t lock_key(const struct scene *scene, uint32_t thread, uint64_t address)
{
	return hash_add(process_of(scene, thread), address);
}

static void take_span(void *context, const struct fact *span)
{
	struct scene *scene = context;
	if (span->name != scene->kind->name)
		return;
	if (span->other == ID_ORDINAL) {
		add(scene, &scene->by_thread, thread_key(span->thread, FACT_SPAN), span);
	} else {
		add(scene, &scene->spans_by_key, span->key, span);
		scene->earliest_ns = MIN(scene->earliest_ns, span->begin_ns);
	}
}

static void take_numbering_process(void *context, const struct fact *span)
{
	struct scene *scene = context;
	if (span->name == scene->kind->name)
		id_map_put(&scene->numbering_processes, process_of(scene, span->thread), scene);
}

/*
 * Whether an event means a span that another process began. A process that begins such spans has
 * its own ids, so with it an equal value proves nothing, unless the span ends there.
 */
static bool crosses_to(const struct scene *scene, const struct fact *span,
		       const struct fact *mention)
{
	uint64_t process = process_of(scene, mention->thread);
	if (!scene->kind->is_from_rule || mention->detail)
		return false;
	return (span->end_thread && process_of(scene, span->end_thread) == process) ||
	       !id_map_get(&scene->numbering_processes, process);
}

/* As the model pairs them: in the thread's own process first. */
static const struct fact *span_mentioned(const struct scene *scene, const struct fact *mention)
{
	const fact_vector *spans = id_map_get(&scene->spans_by_key, mention->key);
	const struct fact *foreign = NULL, *span = fact_after(spans, mention->end_ns - 1);
	for (int left = NAMESAKE_LIMIT; span && left--; span = fact_next(spans, span)) {
		if (span->begin_ns > mention->end_ns)
			continue;
		if (process_of(scene, span->thread) == process_of(scene, mention->thread))
			return span;
		if (!foreign && crosses_to(scene, span, mention))
			foreign = span;
	}
	return foreign;
}

static void take_mention(void *context, const struct fact *mention)
{
	struct scene *scene = context;
	bool is_id = false;
	for (size_t i = 0; i < ARRAY_SIZE(scene->id_fields); i++)
		is_id |= scene->id_fields[i] == mention->name;
	const struct fact *span = is_id ? span_mentioned(scene, mention) : NULL;
	if (!span)
		return;
	add(scene, &scene->by_thread, thread_key(mention->thread, FACT_MENTION), mention);
	if (is_same_span(span, scene->span) && scene->count <= SCENE_FACT_LIMIT)
		vector_push(&scene->mentions, *mention);
}

static void take_other(void *context, const struct fact *fact)
{
	struct scene *scene = context;
	if (fact->kind == FACT_LOCK_HOLD)
		add(scene, &scene->holds_by_lock,
		    lock_key(scene, fact->other ?: fact->thread, fact->key), fact);
	else
		add(scene, &scene->by_thread, thread_key(fact->thread, fact->kind), fact);
	if (fact->kind == FACT_STATE && fact->detail == STATE_RUNNING && fact->key)
		keep(scene, &scene->runs_by_cpu, fact->key, fact);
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

/* Of svc:request, whose own events have `span_id`: also `id` and `request_id`. */
static void choose_id_fields(struct scene *scene)
{
	struct dict *dict = &scene->facts->dict;
	for (size_t i = 0; i < ARRAY_SIZE(scene->id_fields); i++)
		scene->id_fields[i] = scene->kind->field;
	if (scene->kind->is_from_rule)
		return;
	const char *name = dict_text(dict, scene->kind->name), *colon = strchr(name, ':');
	AUTO_FREE char *own = xasprintf("%s_id", colon ? colon + 1 : name);
	scene->id_fields[1] = dict_add_text(dict, "id");
	scene->id_fields[2] = dict_add_text(dict, own);
}

struct error *scene_load(struct scene *scene)
{
	struct facts *facts = scene->facts;
	int64_t begin_ns = scene->span->begin_ns, end_ns = scene->span->end_ns;
	scene->arena = arena_new();
	scene->earliest_ns = begin_ns;
	facts_scan(facts, span_series(scene->kind->name), begin_ns, end_ns, take_span, scene);
	if (scene->kind->field) {
		choose_id_fields(scene);
		if (scene->kind->is_from_rule)
			facts_scan(facts, span_series(scene->kind->name), INT64_MIN, INT64_MAX,
				   take_numbering_process, scene);
		facts_scan(facts, SERIES_OF_MENTIONS, scene->earliest_ns, end_ns, take_mention,
			   scene);
	}
	for (enum fact_series series = SERIES_OF_THREADS; series < SERIES_COUNT; series++)
		facts_scan(facts, series, begin_ns, end_ns, take_other, scene);
	if (scene->count > SCENE_FACT_LIMIT)
		return error_new(ERROR_FAILED,
				 "over %s calls, switches and samples fall in this span; "
				 "try 'tracelight report' with --begin and --end",
				 format_count(SCENE_FACT_LIMIT).text);
	sort_each(&scene->by_thread);
	sort_each(&scene->holds_by_lock);
	sort_each(&scene->runs_by_cpu);
	return facts_check(facts);
}

static void free_each(struct id_map *map)
{
	id_map_foreach(slot, map)
		vector_fini((fact_vector *)slot->value);
	id_map_fini(map);
}

void scene_fini(struct scene *scene)
{
	free_each(&scene->by_thread);
	free_each(&scene->holds_by_lock);
	free_each(&scene->runs_by_cpu);
	free_each(&scene->spans_by_key);
	id_map_fini(&scene->numbering_processes);
	vector_fini(&scene->mentions);
	auto_arena_free(&scene->arena);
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

const fact_vector *scene_facts(const struct scene *scene, uint32_t thread, enum fact_kind kind)
{
	return id_map_get(&scene->by_thread, thread_key(thread, kind));
}

const fact_vector *scene_holds(const struct scene *scene, const struct fact *wait)
{
	return id_map_get(&scene->holds_by_lock, lock_key(scene, wait->thread, wait->key));
}

const fact_vector *scene_runs(const struct scene *scene, const struct fact *wait)
{
	return id_map_get(&scene->runs_by_cpu, wait->key);
}

const struct fact *scene_request(const struct scene *scene, uint32_t thread, int64_t time_ns,
				 int64_t *until_ns)
{
	if (!scene->kind->field)
		return fact_at(scene_facts(scene, thread, FACT_SPAN), time_ns, until_ns);
	const fact_vector *mentions = scene_facts(scene, thread, FACT_MENTION);
	if (!mentions)
		return NULL;
	size_t made = count_ended(mentions, time_ns);
	if (made < mentions->count)
		*until_ns = MIN(*until_ns, mentions->items[made].end_ns);
	const struct fact *span = made ? span_mentioned(scene, &mentions->items[made - 1]) : NULL;
	if (!span || span->end_ns <= time_ns)
		return NULL;
	*until_ns = MIN(*until_ns, span->end_ns);
	return span;
}
