/* Opens the facts, and saves and loads the tables that follow their blocks in a cache file. */
#include "analysis/facts/facts.h"

#include "analysis/facts/cache_file.h"
#include "base/hash.h"

#include <errno.h>

#define SUFFIX ".facts"

#define PUT_VECTOR(out, vector) \
	cache_put_bytes(out, (vector)->items, (vector)->count * sizeof(*(vector)->items))

#define GET_VECTOR(at, vector)                                                            \
	for (uint64_t left = CACHE_GET(at, uint64_t) / sizeof(*(vector)->items); left--;) \
	vector_push(vector, CACHE_GET(at, __typeof__(*(vector)->items)))

static void save(const struct facts *facts, const struct cache_key *key)
{
	AUTO_TEXT struct text tables = { 0 };
	cache_put_dict(&tables, &facts->dict);
	CACHE_PUT(&tables, facts->totals);
	PUT_VECTOR(&tables, &facts->warnings);
	PUT_VECTOR(&tables, &facts->coverage_gaps);
	PUT_VECTOR(&tables, &facts->span_kinds);
	PUT_VECTOR(&tables, &facts->threads);
	PUT_VECTOR(&tables, &facts->deferred);
	PUT_VECTOR(&tables, &facts->blocks);
	if (cache_file_seal(&facts->store, key, &tables))
		cache_file_keep(&facts->store, key);
}

static bool load(struct facts *facts, const struct cache_key *key)
{
	AUTO_FREE char *tables = cache_file_open(key, &facts->store);
	const char *at = tables;
	if (!tables)
		return false;
	cache_get_dict(&at, &facts->dict);
	facts->totals = CACHE_GET(&at, struct fact_totals);
	GET_VECTOR(&at, &facts->warnings);
	GET_VECTOR(&at, &facts->coverage_gaps);
	GET_VECTOR(&at, &facts->span_kinds);
	GET_VECTOR(&at, &facts->threads);
	GET_VECTOR(&at, &facts->deferred);
	GET_VECTOR(&at, &facts->blocks);
	return true;
}

struct error *facts_open(const struct facts_input *input, struct facts **out)
{
	AUTO_FREE char *path = realpath(input->path, NULL);
	if (!path)
		return error_os(errno, "%s", input->path);
	struct cache_key key = { path, SUFFIX, cache_stamp(path) };
	vector_foreach(rule, input->rules) {
		const char *words[] = { rule->name, rule->begin, rule->end, rule->field ?: "" };
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			key.stamp = hash_add_text(key.stamp, words[i]);
	}

	AUTO(facts_close) struct facts *facts = NEW(struct facts);
	facts->store.fd = -1;
	if (!load(facts, &key)) {
		TRY(cache_file_begin(&facts->store));
		TRY(facts_build(facts, input));
		TRY(facts_check(facts));
		if (facts->totals.events >= CACHE_WORTHWHILE_EVENTS)
			save(facts, &key);
	}
	*out = TAKE(facts);
	return NULL;
}

void facts_close(struct facts *facts)
{
	vector_fini(&facts->warnings);
	vector_fini(&facts->coverage_gaps);
	vector_fini(&facts->span_kinds);
	vector_fini(&facts->threads);
	vector_fini(&facts->deferred);
	vector_fini(&facts->blocks);
	dict_fini(&facts->dict);
	store_fini(&facts->store);
	free(facts);
}

struct error *facts_check(const struct facts *facts)
{
	return facts->store.os_errno ? error_os(facts->store.os_errno, "indexing the trace") : NULL;
}

const struct fact_thread *facts_thread(const struct facts *facts, uint32_t serial)
{
	static const struct fact_thread nobody = { .label = { .tid = { NO_ID, NO_ID },
							      .pid = { NO_ID, NO_ID } } };
	return serial && serial < facts->threads.count ? &facts->threads.items[serial] : &nobody;
}
