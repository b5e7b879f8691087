#include "analysis/facts/facts.h"

#include "analysis/facts/pass.h"
#include "analysis/facts/store/fact_store.h"
#include "analysis/facts/store/table_cursor.h"
#include "trace/cache_folder.h"

static struct error *check_not_cancelled(const struct trace_set *set)
{
	return set->is_cancelled ? error_new(ERROR_FAILED, "the reading was stopped") : NULL;
}

static struct error *run_pass(struct trace_set *set, const struct fact_query *query,
			      fact_set stored, enum store_need need)
{
	if (set->latest)
		pass_close(TAKE(set->latest));
	struct pass *pass = set->latest = pass_new(set);
	pass_add_model(pass);
	for (size_t i = 0; i < query->observer_count; i++)
		model_observe(pass->model, &query->observers[i]);
	pass_store(pass, stored, need);
	TRY(pass_open(pass));
	while (pass_next(pass))
		continue;
	TRY(check_not_cancelled(set));
	pass_finish(pass);
	return NULL;
}

/* One kind's facts, on their way from the store to the observers. */
struct feed {
	enum fact_kind kind;
	struct table_cursor *cursor;
	struct fact_batch batch;
	size_t taken;
};

struct feeds {
	struct feed all[FACT_KIND_COUNT];
	size_t count;
};

static void feeds_fini(struct feeds *feeds)
{
	for (size_t i = 0; i < feeds->count; i++)
		auto_table_cursor_free(&feeds->all[i].cursor);
}

#define GIVE_TO_CALLBACK(KIND, name, type)                                          \
	case FACT_##KIND:                                                           \
		for (size_t i = from; observer->name && i < to; i++)                \
			observer->name(observer->context,                           \
				       (const struct type *)feed->batch.facts + i); \
		break;

static void give_to_one(const struct model_observer *observer, const struct feed *feed, size_t from,
			size_t to)
{
	switch (feed->kind) {
		FOR_EACH_FACT(GIVE_TO_CALLBACK)
	default:
		break;
	}
	for (size_t i = from; observer->any_kinds & FACT_BIT(feed->kind) && i < to; i++)
		observer->any(observer->context, feed->kind, fact_batch_at(&feed->batch, i));
}

/* Observers may share state, so each fact goes to all before the next goes to any. */
static void give(const struct fact_query *query, struct feed *feed, size_t until)
{
	size_t step = query->observer_count == 1 ? until - feed->taken : 1;
	for (; feed->taken < until; feed->taken += step)
		for (size_t i = 0; i < query->observer_count; i++)
			give_to_one(&query->observers[i], feed, feed->taken, feed->taken + step);
}

static bool has_more(const struct fact_query *query, struct feed *feed)
{
	if (feed->taken < feed->batch.count)
		return true;
	feed->taken = feed->batch.count = 0;
	return !(query->is_done && *query->is_done) &&
	       table_cursor_next(feed->cursor, &feed->batch);
}

/* Facts that one event gave rise to come in the order of their kinds. */
static uint64_t place_of(const struct feed *feed, size_t index)
{
	return (uint64_t)feed->batch.events[index] * FACT_KIND_COUNT + feed->kind;
}

static void give_in_order(const struct fact_query *query, struct feeds *feeds)
{
	for (;;) {
		struct feed *first = NULL;
		uint64_t first_place = UINT64_MAX, second_place = UINT64_MAX;
		for (struct feed *feed = feeds->all; feed < feeds->all + feeds->count; feed++) {
			uint64_t place =
				has_more(query, feed) ? place_of(feed, feed->taken) : UINT64_MAX;
			second_place = MIN(second_place, MAX(place, first_place));
			first = place < first_place ? feed : first;
			first_place = MIN(first_place, place);
		}
		if (!first)
			return;
		size_t until = first->taken + 1;
		while (until < first->batch.count && place_of(first, until) < second_place)
			until++;
		give(query, first, until);
	}
}

static struct error *read_store(struct trace_set *set, const struct fact_query *query,
				fact_set kinds, bool needs_order)
{
	const struct table_filter filter = { .begin_ns = query->begin_ns,
					     .end_ns = query->end_ns,
					     .test = query->test,
					     .members = ALL_MEMBERS,
					     .wants_events = needs_order,
					     .reports_progress = true,
					     .final_threads = query->final_threads };
	AUTO_FINI(feeds) feeds = { 0 };
	foreach_fact_kind(kind, kinds) {
		feeds.all[feeds.count].kind = kind;
		TRY(table_cursor_new(set, set->store->tables[kind], &filter,
				     &feeds.all[feeds.count].cursor));
		feeds.count++;
	}
	if (needs_order)
		give_in_order(query, &feeds);
	for (struct feed *feed = feeds.all; feed < feeds.all + feeds.count; feed++) {
		while (has_more(query, feed))
			give(query, feed, feed->batch.count);
		TRY(table_cursor_check(feed->cursor));
		table_cursor_free(TAKE(feed->cursor));
	}
	return check_not_cancelled(set);
}

struct error *facts_read(struct trace_set *set, const struct fact_query *query)
{
	fact_set kinds = 0;
	bool needs_order = false;
	for (size_t i = 0; i < query->observer_count; i++) {
		kinds |= observer_kinds(&query->observers[i]);
		needs_order |= query->observers[i].needs_order;
	}
	fact_set missing = fact_store_find(set->store, kinds);
	if (missing)
		return run_pass(set, query, missing, STORE_FOR_LATER);
	fact_store_tell(set->store, kinds);
	return read_store(set, query, kinds, needs_order);
}

static struct error *store_now(struct trace_set *set, fact_set kinds, enum store_need need)
{
	fact_set missing = fact_store_find(set->store, kinds);
	if (missing)
		TRY(run_pass(set, &(struct fact_query){ 0 }, missing, need));
	fact_store_tell(set->store, kinds);
	return NULL;
}

struct error *facts_prepare(struct trace_set *set, fact_set kinds)
{
	return set->store->use == CACHE_OFF ? NULL : store_now(set, kinds, STORE_HELPS_NOW);
}

struct stored_table *facts_find_table(struct trace_set *set, enum fact_kind kind)
{
	if (!fact_store_find(set->store, FACT_BIT(kind)))
		fact_store_tell(set->store, FACT_BIT(kind));
	return set->store->tables[kind];
}

struct error *facts_need_tables(struct trace_set *set, fact_set kinds)
{
	TRY(store_now(set, kinds, STORE_NEEDED));
	foreach_fact_kind(kind, kinds)
		if (!set->store->tables[kind])
			return error_os(set->store->os_errno, "keeping temporary rows in %s",
					temporary_folder());
	return NULL;
}
