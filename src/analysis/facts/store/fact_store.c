#include "analysis/facts/store/fact_store.h"

#include "base/hash.h"
#include "trace/pack_file.h"
#include "trace/side_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

struct error *fact_store_stamp(const struct ctf_reader_options *traces, uint64_t *out)
{
	uint64_t stamp = hash_add(hash_add(0, traces->clock_offset_s), traces->clock_offset_ns);
	stamp = hash_add(stamp, traces->force_correlate << 1 | traces->stream_intersection);
	for (size_t i = 0; i < traces->path_count; i++) {
		const char *folder = traces->paths[i];
		TRY(trace_folder(folder, &folder));
		AUTO_FREE char *path = realpath(folder, NULL);
		stamp = hash_add(stamp, path ? cache_stamp(path) : 0);
	}
	*out = stamp;
	return NULL;
}

struct fact_store *fact_store_new(struct trace_set *set, uint64_t trace_stamp,
				  const struct ctf_reader *reader)
{
	struct fact_store *store = NEW(struct fact_store);
	*store = (struct fact_store){
		.set = set,
		.use = set->options.is_read_once ? CACHE_OFF : cache_use(),
		.trace_stamp = trace_stamp,
		.opening_loss = set->loss,
		.stamp = trace_stamp,
		.trace_bytes = ctf_reader_bytes(reader),
		.is_live = set->options.traces.follow,
		.stacks = { .lock = PTHREAD_MUTEX_INITIALIZER, .arena = arena_new() },
	};
	struct text name = { 0 };
	for (size_t i = 0; i < set->options.traces.path_count; i++) {
		AUTO_FREE char *path = realpath(set->options.traces.paths[i], NULL);
		text_printf(&name, "%s%s", i ? "\n" : "", path ?: "");
	}
	store->name = name.bytes;
	// A recording's side files can be above the folder that was named.
	const struct ctf_recording *recording;
	for (size_t i = 0; (recording = ctf_reader_recording(reader, i)); i++) {
		AUTO_FREE char *side_files = xasprintf("%s/" SIDE_FOLDER, recording->path);
		store->stamp = hash_add(store->stamp, cache_stamp(side_files));
		store->is_live |= recording->is_live;
	}
	return store;
}

void fact_store_free(struct fact_store *store)
{
	foreach_fact_kind(kind, ALL_FACTS)
		auto_stored_table_free(&store->tables[kind]);
	id_map_fini(&store->stacks.by_id);
	arena_free(store->stacks.arena);
	free(store->name);
	free(store);
}

struct table_key {
	struct cache_key key;
	char suffix[64];
};

/* The rules are in the file's name, so that going back to earlier ones finds their tables again. */
static void table_key_init(struct table_key *out, const struct fact_store *store,
			   enum fact_kind kind)
{
	const span_rule_vector *rules = store->set->options.rules;
	uint64_t hash = 0;
	for (size_t i = 0; rules && FACT_BIT(kind) & SPAN_FACTS && i < rules->count; i++) {
		const struct span_rule *rule = &rules->items[i];
		const char *words[] = { rule->name, rule->begin, rule->end, rule->field ?: "" };
		for (size_t j = 0; j < ARRAY_SIZE(words); j++)
			hash = hash_add_text(hash, words[j]);
	}
	snprintf(out->suffix, sizeof(out->suffix), "%s%.0" PRIx64 ".%s", hash ? "-" : "", hash,
		 fact_schemas[kind].name);
	out->key = (struct cache_key){ store->name, out->suffix, store->stamp };
}

static void put_summary(struct text *out, enum fact_kind kind, const struct pass *pass)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR string_vector binaries = { 0 };
	if (FACT_BIT(kind) & SPAN_FACTS)
		model_list_binaries(pass->model, arena, &binaries);
	vector_foreach(path, &binaries) {
		cache_put_text(out, *path);
		cache_put_number(out, cache_file_stamp(*path));
	}
	cache_put_text(out, NULL);
	CACHE_PUT(out, pass->loss);
	CACHE_PUT(out, *model_totals(pass->model));
	vector_foreach(warning, &pass->warnings)
		if (warning->kinds & FACT_BIT(kind))
			cache_put_text(out, warning->text);
	cache_put_text(out, NULL);
}

/* Returns whether the binaries are as they were, and moves the summary past them. */
static bool check_binaries(struct stored_table *table)
{
	bool are_same = true;
	for (const char *path; (path = cache_get_text(&table->summary));)
		are_same &= CACHE_GET(&table->summary, uint64_t) == cache_file_stamp(path);
	return are_same;
}

static struct stored_table *open_cached(struct fact_store *store, enum fact_kind kind)
{
	struct table_key key;
	struct store file;
	table_key_init(&key, store, kind);
	char *contents = cache_file_open(&key.key, &file);
	if (!contents)
		return NULL;
	AUTO(stored_table_free)
	struct stored_table *table =
		stored_table_new(&fact_schemas[kind], file.fd, contents, &store->stacks);
	return check_binaries(table) ? TAKE(table) : NULL;
}

fact_set fact_store_find_cached(struct fact_store *store, fact_set kinds)
{
	fact_set missing = 0;
	foreach_fact_kind(kind, kinds) {
		if (!store->tables[kind] && fact_store_may_be_cached(store))
			store->tables[kind] = open_cached(store, kind);
		missing |= store->tables[kind] ? 0 : FACT_BIT(kind);
	}
	return missing;
}

fact_set fact_store_find(struct fact_store *store, fact_set kinds)
{
	const struct trace_set_options *options = &store->set->options;
	fact_set missing = fact_store_find_cached(store, kinds);
	if (!missing || !options->lend || store->use == CACHE_OFF)
		return missing;
	// The lender may instead wait for its pass, which then leaves the tables in the cache.
	options->lend(options->lender, store->set, missing);
	return fact_store_find_cached(store, missing);
}

static void tell_summary(struct fact_store *store, enum fact_kind kind)
{
	const struct stored_table *table = store->tables[kind];
	const char *at = table->summary;
	struct loss_totals loss = CACHE_GET(&at, struct loss_totals);
	struct model_totals totals = CACHE_GET(&at, struct model_totals);
	totals.kinds = table->row_count ? FACT_BIT(kind) : 0;
	trace_set_add(store->set, &loss, &totals);
	for (const char *warning; (warning = cache_get_text(&at));)
		trace_set_warn(store->set, warning);
}

/* The spans' tables go first: they have all the others' warnings, in order among their own. */
void fact_store_tell(struct fact_store *store, fact_set kinds)
{
	const fact_set sets[] = { kinds & SPAN_FACTS, kinds & ~SPAN_FACTS };
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		foreach_fact_kind(kind, sets[i])
			if (store->tables[kind])
				tell_summary(store, kind);
}

void fact_store_add(struct fact_store *store, enum fact_kind kind, const struct pass *pass,
		    struct store *file, struct text *contents, bool is_whole)
{
	AUTO_CLOSE int fd = file->os_errno ? -1 : fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		store->os_errno = file->os_errno ?: errno;
	if (fd < 0 || store->tables[kind])
		return;
	put_summary(contents, kind, pass);
	struct table_key key;
	table_key_init(&key, store, kind);
	if (is_whole && fact_store_may_be_cached(store) && fact_store_may_keep(pass) &&
	    cache_is_worthwhile(model_totals(pass->model)->events))
		cache_file_keep(file, &key.key, contents);
	store->tables[kind] = stored_table_new(&fact_schemas[kind], TAKE_FD(fd),
					       TAKE(contents->bytes), &store->stacks);
	check_binaries(store->tables[kind]);
}
