#include "analysis/facts/trace_set.h"

#include "analysis/facts/pass.h"
#include "analysis/facts/store/fact_store.h"

static void forget_traces(struct trace_set *set)
{
	struct pass **passes[] = { &set->latest, &set->metadata, &set->spare };
	for (size_t i = 0; i < ARRAY_SIZE(passes); i++)
		if (*passes[i])
			pass_close(TAKE(*passes[i]));
	if (set->store)
		fact_store_free(TAKE(set->store));
	if (set->coverage)
		trace_coverage_free(TAKE(set->coverage));
	set->totals = (struct model_totals){ 0 };
}

struct error *trace_set_open(struct trace_set *set)
{
	// The stamp comes first, so that a trace that changes meanwhile gets one that is out of
	// date.
	uint64_t stamp;
	TRY(fact_store_stamp(&set->options.traces, &stamp));
	set->is_cancelled = false;
	set->loss = (struct loss_totals){ 0 };
	if (set->store && set->store->trace_stamp == stamp) {
		trace_set_add(set, &set->store->opening_loss, NULL);
		return NULL;
	}
	forget_traces(set);
	AUTO(pass_close) struct pass *pass = pass_new(set);
	TRY(pass_open(pass));
	set->store = fact_store_new(set, stamp, pass->reader);
	pass_put_back(TAKE(pass));
	return NULL;
}

void trace_set_fini(struct trace_set *set)
{
	forget_traces(set);
	vector_free_items(&set->warnings);
	map_fini(&set->told);
}

struct error *trace_set_metadata(struct trace_set *set, const struct ctf_reader **out)
{
	if (!set->metadata) {
		AUTO(pass_close) struct pass *pass = pass_new(set);
		TRY(pass_open(pass));
		set->metadata = TAKE(pass);
	}
	*out = set->metadata->reader;
	return NULL;
}

struct error *trace_set_need_clocks(struct trace_set *set)
{
	AUTO(pass_put_back) struct pass *pass = pass_new(set);
	return pass_open(pass) ?: pass_need_clocks(pass);
}

bool trace_set_times(struct trace_set *set, int64_t *begin_ns, int64_t *end_ns)
{
	AUTO(pass_put_back) struct pass *pass = pass_new(set);
	AUTO(error_free) struct error *err = pass_open(pass);
	pass->is_used |= end_ns != NULL;
	return !err && ctf_reader_start_time(pass->reader, begin_ns) &&
	       (!end_ns || ctf_reader_end_time(pass->reader, end_ns));
}

void trace_set_warn(struct trace_set *set, const char *message)
{
	if (map_get(&set->told, message, strlen(message)))
		return;
	if (set->warnings.count < MAX_WARNINGS_KEPT) {
		map_add(&set->told, message, strlen(message));
		vector_push(&set->warnings, xstrdup(message));
	}
	if (set->options.warn)
		set->options.warn(set->options.context, message);
}

void trace_set_tell_gaps(struct trace_set *set, enum topic topic, unsigned kinds)
{
	// A join scans a table many times, and each search keeps its text.
	kinds &= ~set->gaps_told[topic];
	set->gaps_told[topic] |= kinds;
	AUTO_VECTOR string_vector gaps = { 0 };
	if (kinds)
		coverage_find_gaps(set->coverage, WHOLE_TRACE_QUESTION(topic), kinds, &gaps);
	vector_foreach(gap, &gaps)
		trace_set_warn(set, *gap);
}

void trace_set_add(struct trace_set *set, const struct loss_totals *loss,
		   const struct model_totals *totals)
{
	struct loss_totals *most = &set->loss;
	most->events = MAX(most->events, loss->events);
	most->packets = MAX(most->packets, loss->packets);
	most->uncounted = MAX(most->uncounted, loss->uncounted);
	most->damage = MAX(most->damage, loss->damage);
	if (!totals)
		return;
	set->totals.events = MAX(set->totals.events, totals->events);
	set->totals.kinds |= totals->kinds;
	set->totals.has_watched_locks |= totals->has_watched_locks;
}

bool trace_set_proceed(struct trace_set *set, double progress)
{
	set->is_cancelled |=
		set->options.proceed && !set->options.proceed(set->options.context, progress);
	return !set->is_cancelled;
}
