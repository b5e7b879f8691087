/* Opens and closes a timeline, and runs the thread that reads its trace into the builder. */
#include "analysis/facts/facts.h"
#include "analysis/timeline/builder.h"
#include "analysis/timeline/cache.h"
#include "base/hash.h"
#include "base/os/clock.h"
#include "base/os/paths.h"
#include "trace/cache_folder.h"
#include "trace/gaps.h"
#include "trace/side_files.h"
#include "trace/turnover.h"

#include <errno.h>
#include <stdatomic.h>

/* A few milliseconds of work, which is how long a request can wait for the lock. */
#define BATCH_EVENTS 32768
#define PUBLISH_PERIOD_NS (50 * NS_PER_MS)
#define POLL_US 10000

/* Only a query on `allocations` needs heap blocks, and following them takes much memory. */
#define STORED_FACTS (ALL_FACTS & ~FACT_BIT(FACT_HEAP_BLOCK))

struct loader {
	struct timeline *timeline;
	struct builder *builder;
	struct arena *arena;
	span_rule_vector rules;
	struct trace_set traces;
	struct pass *pass;
	struct ctf_reader *reader; /* the pass's */
	bool follows, has_thread;
	uint64_t stamp;
	int64_t last_packet_ns; /* where a finished trace ends; INT64_MIN if unknown */
	uint64_t next_publish_ns;
	pthread_t thread;
	atomic_bool is_closing, is_awaited;
};

pthread_mutex_t *timeline_lock(struct timeline *timeline)
{
	HOLD(&timeline->turnstile);
	pthread_mutex_lock(&timeline->lock);
	return &timeline->lock;
}

static uint64_t stamp_of(const struct timeline *timeline)
{
	// Timelines are built by the second program, which cache_stamp() leaves out.
	struct timespec built = path_status("/proc/self/exe").st_ctim;
	uint64_t stamp =
		hash_add(cache_stamp(timeline->path), built.tv_sec * NS_PER_SEC + built.tv_nsec);
	vector_foreach(rule, &timeline->span_rules)
		stamp = hash_add_text(stamp, *rule);
	return stamp;
}

static void stop_reading(struct loader *loader)
{
	if (loader->pass)
		pass_close(TAKE(loader->pass));
	if (loader->builder)
		builder_free(TAKE(loader->builder));
	trace_set_fini(&loader->traces);
	loader->traces = (struct trace_set){ 0 };
	loader->reader = NULL;
}

static bool is_catching_up(const struct loader *loader)
{
	enum timeline_state state = loader->timeline->state;
	return state == TIMELINE_READING || (state == TIMELINE_WAITING && !loader->follows);
}

/* Returns the progress if there is reason to wait, and otherwise -1. */
static double try_to_lend(struct loader *loader, struct trace_set *borrower, fact_set kinds)
{
	HOLD_TIMELINE(loader->timeline);
	if (!loader->pass || !pass_is_storing(loader->pass))
		return -1;
	if (is_catching_up(loader))
		return loader->timeline->progress;
	if (loader->timeline->state == TIMELINE_LIVE)
		pass_lend(loader->pass, borrower, kinds);
	return -1;
}

/* A second pass would only slow the first. A live trace's tables are lent as they stand. */
static void lend_facts(void *loader, struct trace_set *borrower, fact_set kinds)
{
	for (double progress; kinds & STORED_FACTS &&
			      (progress = try_to_lend(loader, borrower, kinds)) >= 0 &&
			      trace_set_proceed(borrower, progress);)
		usleep(POLL_US);
}

struct trace_set_options timeline_traces(struct timeline *timeline)
{
	return (struct trace_set_options){ .traces = { .paths = &timeline->path, .path_count = 1 },
					   .rules = &timeline->loader->rules,
					   .lend = lend_facts,
					   .lender = timeline->loader };
}

static void on_warning(void *timeline, const char *message)
{
	timeline_warn(timeline, "%s", message);
}

static void ignore_fact(void *context, enum fact_kind kind, const void *fact)
{
	(void)context, (void)kind, (void)fact;
}

/* The model tells only of kinds that are observed, and the set of tables that were looked at. */
static void watch_kinds(struct loader *loader)
{
	struct model_observer observer = { .any = ignore_fact };
	foreach_fact_kind(kind, STORED_FACTS)
		observer.any_kinds |= facts_find_table(&loader->traces, kind) ? 0 : FACT_BIT(kind);
	if (!pass_is_storing(loader->pass))
		model_observe(loader->pass->model, &observer);
}

static void note_kinds(struct loader *loader)
{
	trace_set_add(&loader->traces, &loader->pass->loss, &loader->timeline->totals.facts);
	trace_set_add(&loader->traces, &loader->pass->loss, model_totals(loader->pass->model));
	loader->timeline->totals.facts = loader->traces.totals;
}

static struct error *open_reader(struct loader *loader)
{
	struct timeline *timeline = loader->timeline;
	loader->traces.options = (struct trace_set_options){
		.traces = { .paths = &timeline->path, .path_count = 1, .follow = loader->follows },
		.rules = &loader->rules,
		.is_read_often = true,
		.warn = on_warning,
		.context = timeline,
	};
	TRY(trace_set_open(&loader->traces));
	loader->pass = pass_new(&loader->traces);
	loader->builder = builder_new(timeline, loader->pass);
	pass_store(loader->pass, STORED_FACTS, STORE_FOR_LATER);
	watch_kinds(loader);
	TRY(pass_open(loader->pass));
	loader->reader = loader->pass->reader;
	return pass_need_clocks(loader->pass);
}

/* Load the timeline from the cache if possible, and otherwise open the reader. */
static struct error *begin(struct loader *loader)
{
	struct timeline *timeline = loader->timeline;
	HOLD_TIMELINE(timeline);
	loader->follows = side_file_exists(timeline->path, LIVE_FILE) ||
			  turnover_is_under_way(timeline->path) ||
			  side_file_exists(timeline->path, LIVE_FILE);
	loader->stamp = stamp_of(timeline);
	if (!loader->follows && cache_load(timeline, loader->stamp)) {
		timeline->state = TIMELINE_READY;
		timeline->progress = 1;
		return NULL;
	}
	TRY(open_reader(loader));
	if (loader->follows || !ctf_reader_stated_end(loader->reader, &loader->last_packet_ns))
		loader->last_packet_ns = INT64_MIN;
	timeline->store.need = STORE_NEEDED;
	int failure = cache_file_begin(&timeline->store);
	return failure ? error_os(failure, "making room for summaries in %s", temporary_folder())
		       : NULL;
}

static void publish(struct loader *loader, bool is_caught_up)
{
	struct timeline *timeline = loader->timeline;
	struct timeline_totals *totals = &timeline->totals;
	int64_t horizon_ns = is_caught_up ? ctf_reader_horizon(loader->reader) : INT64_MAX;
	int64_t until_ns = horizon_ns == INT64_MAX ? totals->read_to_ns
						   : timeline_offset(totals->origin_ns, horizon_ns);
	if (!totals->events ||
	    (is_caught_up ? until_ns <= totals->read_to_ns && loader->builder->now_ns < until_ns
			  : monotonic_ns() < loader->next_publish_ns))
		return;
	uint64_t start_ns = monotonic_ns();
	totals->end_ns =
		MAX(totals->end_ns, timeline_offset(totals->origin_ns, loader->last_packet_ns));
	builder_publish(loader->builder, until_ns);
	note_kinds(loader);
	timeline->progress = ctf_reader_progress(loader->reader);
	if (timeline->state != TIMELINE_LIVE)
		timeline->state = is_caught_up ? TIMELINE_LIVE : TIMELINE_READING;
	// With very many spans open, publishing is slow, and must not crowd out the reading.
	uint64_t pause_ns = (loader->follows ? 20 : 100) * (monotonic_ns() - start_ns);
	loader->next_publish_ns = start_ns + MAX(PUBLISH_PERIOD_NS, pause_ns);
}

struct error *timeline_check_store(const struct timeline *timeline)
{
	return timeline->store.os_errno ? error_os(timeline->store.os_errno,
						   "keeping the summaries of %s", timeline->path)
					: NULL;
}

enum outcome {
	HAS_MORE,
	CAUGHT_UP,
	ENDED,
};

static enum outcome read_batch(struct loader *loader)
{
	HOLD_TIMELINE(loader->timeline);
	if (loader->timeline->store.os_errno)
		return ENDED;
	size_t count = builder_read(loader->builder, BATCH_EVENTS);
	if (count == BATCH_EVENTS || loader->follows)
		publish(loader, count < BATCH_EVENTS);
	return count == BATCH_EVENTS ? HAS_MORE : loader->follows ? CAUGHT_UP : ENDED;
}

static bool refresh(struct loader *loader)
{
	usleep(POLL_US);
	HOLD_TIMELINE(loader->timeline);
	return pass_refresh(loader->pass);
}

static void warn_of_gaps(struct loader *loader)
{
	AUTO(trace_coverage_free) struct trace_coverage *all = trace_coverage_read(loader->reader);
	AUTO_VECTOR string_vector gaps = { 0 };
	// An empty lane would otherwise say that nothing happened there.
	for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
		coverage_find_gaps(all, WHOLE_TRACE_QUESTION(topic), COVERAGE_QUALIFIES, &gaps);
	vector_foreach(gap, &gaps)
		timeline_warn(loader->timeline, "%s", *gap);
}

static struct error *finish(struct loader *loader)
{
	struct timeline *timeline = loader->timeline;
	HOLD_TIMELINE(timeline);
	// A failed store ends the reading early, and its facts must not be kept as the whole
	// trace's.
	TRY(timeline_check_store(timeline));
	if (loader->follows)
		loader->stamp = stamp_of(timeline);
	builder_finish(loader->builder);
	note_kinds(loader);
	warn_of_gaps(loader);
	store_flush(&timeline->store);
	TRY(timeline_check_store(timeline));
	if (pass_is_repeatable(loader->pass))
		cache_save(timeline, loader->stamp);
	timeline->state = TIMELINE_READY;
	timeline->progress = 1;
	return NULL;
}

static struct error *load(struct loader *loader)
{
	struct timeline *timeline = loader->timeline;
	if (!loader->reader) {
		while (loader->is_awaited && !side_file_exists(timeline->path, LIVE_FILE))
			usleep(POLL_US);
		TRY(begin(loader));
	}
	if (!loader->reader)
		return NULL;
	for (enum outcome outcome = HAS_MORE;
	     outcome == HAS_MORE || (outcome == CAUGHT_UP && refresh(loader));) {
		if (loader->is_closing)
			return NULL;
		outcome = read_batch(loader);
	}
	return finish(loader);
}

static void *run_loader(void *context)
{
	struct loader *loader = context;
	struct error *err = load(loader);
	HOLD_TIMELINE(loader->timeline);
	stop_reading(loader);
	loader->timeline->failure = err;
	if (err)
		loader->timeline->state = TIMELINE_FAILED;
	return NULL;
}

static char *absolute_path(const char *path)
{
	AUTO_FREE char *here = *path == '/' ? NULL : getcwd(NULL, 0);
	return here ? xasprintf("%s/%s", here, path) : xstrdup(path);
}

struct error *timeline_open(const struct timeline_input *input, struct timeline **out)
{
	const char *path = input->path;
	char *own_path = realpath(path, NULL);
	if (!own_path && input->is_awaited)
		own_path = absolute_path(path);
	if (!own_path)
		return error_os(errno, "opening %s", path);
	AUTO(timeline_close) struct timeline *timeline = NEW(struct timeline);
	struct loader *loader = NEW(struct loader);
	*timeline = (struct timeline){ .path = own_path,
				       .span_rules = input->span_rules,
				       .store.fd = -1,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .turnstile = PTHREAD_MUTEX_INITIALIZER,
				       .loader = loader };
	loader->timeline = timeline;
	loader->is_awaited = input->is_awaited;
	loader->arena = arena_new();
	TRY(span_rules_parse(loader->arena, &timeline->span_rules, &loader->rules));
	if (!input->is_awaited)
		TRY(begin(loader));
	if (timeline->state != TIMELINE_READY) {
		int failure = pthread_create(&loader->thread, NULL, run_loader, loader);
		if (failure)
			return error_os(failure, "starting to read %s", path);
		loader->has_thread = true;
	}
	*out = TAKE(timeline);
	return NULL;
}

bool timeline_is_current(struct timeline *timeline)
{
	HOLD_TIMELINE(timeline);
	if (timeline->state == TIMELINE_READY)
		return timeline->loader->stamp == stamp_of(timeline);
	return timeline->state != TIMELINE_FAILED;
}

void timeline_stop_waiting(struct timeline *timeline)
{
	timeline->loader->is_awaited = false;
}

void timeline_close(struct timeline *timeline)
{
	struct loader *loader = timeline->loader;
	loader->is_closing = true;
	loader->is_awaited = false;
	if (loader->has_thread)
		pthread_join(loader->thread, NULL);
	stop_reading(loader);
	vector_fini(&loader->rules);
	arena_free(loader->arena);
	free(loader);

	vector_foreach(lane, &timeline->lanes)
		lane_free(*lane);
	vector_free_items(&timeline->warnings);
	vector_fini(&timeline->lanes);
	vector_fini(&timeline->threads);
	dict_fini(&timeline->dict);
	id_map_fini(&timeline->stacks);
	store_fini(&timeline->store);
	auto_error_free(&timeline->failure);
	free((char *)timeline->path);
	free(timeline);
}
