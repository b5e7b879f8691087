/* Fills an index with the facts that overlap its span. */
#include "analysis/why/fact_index.h"
#include "base/format/units.h"

#include <string.h>

struct loading {
	struct fact_index *index;
	int64_t begin_ns, end_ns; /* of the span */
	int64_t earliest_ns;	  /* the first beginning of the overlapping spans of its kind */
	const char *id_fields[3];
	fact_vector mentions; /* of those spans' ids, though perhaps of other processes' */
	fact_vector early_calls;
	uint64_t told_process; /* of the last waiter of the hold that is coming */
	bool has_told;
	size_t count;
};

static void loading_fini(struct loading *loading)
{
	vector_fini(&loading->mentions);
	vector_fini(&loading->early_calls);
}

static void keep(struct loading *loading, struct id_map *map, uint64_t id, const struct fact *fact)
{
	if (loading->count > FACT_INDEX_LIMIT)
		return;
	fact_vector *facts = id_map_get(map, id);
	if (!facts) {
		facts = ARENA_NEW(loading->index->arena, fact_vector);
		id_map_put(map, id, facts);
	}
	vector_push(facts, *fact);
}

static void add(struct loading *loading, struct fact fact)
{
	loading->count++;
	keep(loading, &loading->index->by_thread, thread_key(fact.thread, fact.kind), &fact);
}

static bool overlaps(const struct loading *loading, int64_t begin_ns, int64_t end_ns)
{
	return end_ns >= loading->begin_ns && begin_ns <= loading->end_ns &&
	       loading->count <= FACT_INDEX_LIMIT;
}

#define OVERLAPS(loading, what) overlaps(loading, (what)->begin_ns, (what)->end_ns)
#define DURING(what) \
	.thread = (what)->thread->serial, .begin_ns = (what)->begin_ns, .end_ns = (what)->end_ns
#define AT(what) \
	.thread = (what)->thread->serial, .begin_ns = (what)->time_ns, .end_ns = (what)->time_ns

static void take_thread(void *context, const struct thread_end *end)
{
	struct fact_index *index = ((struct loading *)context)->index;
	while (index->threads.count <= end->thread->serial)
		vector_push(&index->threads, *index_thread(index, 0));
	index->threads.items[end->thread->serial] =
		(struct fact_thread){ thread_label_of(end->thread), process_key(end->thread),
				      end->is_bystander };
}

static void take_span(void *context, const struct span *span)
{
	struct loading *loading = context;
	struct fact_index *index = loading->index;
	if (span->kind->index != index->kind->index || span->outcome == SPAN_NO_BEGIN ||
	    !OVERLAPS(loading, span))
		return;
	const struct fact fact = fact_of_span(index->kind, span, index->arena);
	if (span->id_style == ID_ORDINAL) {
		add(loading, fact);
		return;
	}
	loading->count++;
	keep(loading, &index->spans_by_key, fact.key, &fact);
	loading->earliest_ns = MIN(loading->earliest_ns, span->begin_ns);
}

static void take_process_with_ids(void *context, const struct span *span)
{
	struct fact_index *index = ((struct loading *)context)->index;
	if (span->kind->index == index->kind->index && span->outcome != SPAN_NO_BEGIN)
		id_map_put(&index->processes_with_ids,
			   index_thread(index, span->thread->serial)->process, index);
}

static void take_mention(void *context, const struct mention *mention)
{
	struct loading *loading = context;
	if (mention->time_ns < loading->earliest_ns || mention->time_ns > loading->end_ns ||
	    !id_map_get(&loading->index->spans_by_key, mention->key) ||
	    loading->mentions.count > FACT_INDEX_LIMIT)
		return;
	bool is_id = false;
	for (size_t i = 0; i < ARRAY_SIZE(loading->id_fields) && loading->id_fields[i]; i++)
		is_id |= strcmp(loading->id_fields[i], mention->field) == 0;
	if (is_id)
		vector_push(&loading->mentions, (struct fact){ .kind = FACT_MENTION,
							       AT(mention),
							       .key = mention->key,
							       .detail = mention->is_local });
}

static void take_interval(void *context, const struct interval *interval)
{
	struct loading *loading = context;
	if (interval->state == STATE_UNKNOWN || !OVERLAPS(loading, interval))
		return;
	const struct fact fact = { .kind = FACT_STATE,
				   DURING(interval),
				   .detail = interval->state,
				   .other = interval->waker ? interval->waker->serial : 0,
				   .key = interval->cpu_serial };
	add(loading, fact);
	if (interval->state == STATE_RUNNING && fact.key)
		keep(loading, &loading->index->runs_by_cpu, fact.key, &fact);
}

static struct fact fact_of_call(struct fact_index *index, const struct span *call)
{
	return (struct fact){ .kind = FACT_CALL,
			      DURING(call),
			      .name = index_text(index, call->kind->name),
			      .file = index_text(index, call->file),
			      .detail = call->ending,
			      .key = call->awaited };
}

/* A call whose exit may be among lost events could have ended at any time, so it explains nothing.
 */
static void take_call(void *context, const struct span *call)
{
	struct loading *loading = context;
	if (call->outcome != SPAN_NO_BEGIN && !call->overlaps_loss && OVERLAPS(loading, call))
		add(loading, fact_of_call(loading->index, call));
}

/* Unless its entry was lost, it was under way when a snapshot, a pack or `record -p` began. */
static void take_early_call(void *context, const struct span *call)
{
	struct loading *loading = context;
	if (call->outcome == SPAN_NO_BEGIN && !call->overlaps_loss &&
	    call->end_ns >= loading->begin_ns && loading->early_calls.count <= FACT_INDEX_LIMIT)
		vector_push(&loading->early_calls, fact_of_call(loading->index, call));
}

static void take_io(void *context, const struct io *io)
{
	struct loading *loading = context;
	if (io->is_from_instrument && OVERLAPS(loading, io))
		add(loading, (struct fact){ .kind = FACT_IO,
					    DURING(io),
					    .name = index_text(loading->index,
							       io_operation_names[io->operation]),
					    .file = index_text(loading->index, io->file),
					    .stack = io->stack });
}

static void take_sleep(void *loading, const struct sleep *sleep)
{
	if (OVERLAPS(loading, sleep))
		add(loading,
		    (struct fact){ .kind = FACT_SLEEP, DURING(sleep), .stack = sleep->stack });
}

static void take_sample(void *loading, const struct sample *sample)
{
	if (overlaps(loading, sample->time_ns, sample->time_ns))
		add(loading, (struct fact){ .kind = FACT_SAMPLE,
					    AT(sample),
					    .key = sample->period_ns,
					    .stack = sample->stack });
}

static void take_wait(void *loading, const struct lock_wait *wait)
{
	if (OVERLAPS(loading, wait))
		add(loading, (struct fact){ .kind = FACT_LOCK_WAIT,
					    DURING(wait),
					    .detail = wait->kind,
					    .key = wait->address,
					    .lock_name = wait->name,
					    .stack = wait->stack,
					    .other = wait->holder && !wait->has_met_hold
							     ? wait->holder->serial
							     : 0 });
}

/* A lock in shared memory is looked up by the process of its waiter, so each has a copy. */
static void take_hold(void *context, const struct lock_hold *hold)
{
	struct loading *loading = context;
	if (!OVERLAPS(loading, hold))
		return;
	uint64_t process = process_key(hold->waiter);
	bool is_told = loading->has_told && loading->told_process == process;
	loading->has_told = hold->waits_left;
	loading->told_process = process;
	if (is_told)
		return;
	const struct fact fact = { .kind = FACT_LOCK_HOLD,
				   DURING(hold),
				   .key = hold->address,
				   .stack = hold->stack,
				   .other = process != process_key(hold->thread)
						    ? hold->waiter->serial
						    : 0 };
	loading->count++;
	keep(loading, &loading->index->holds_by_lock,
	     lock_key(loading->index, fact.other ?: fact.thread, fact.key), &fact);
}

static struct error *read_facts(struct loading *loading, struct model_observer observer,
				struct fact_query query)
{
	observer.context = loading;
	query.observers = &observer;
	query.observer_count = 1;
	return facts_read(loading->index->traces, &query);
}

#define BETWEEN(begin, end) ((struct fact_query){ .begin_ns = (begin), .end_ns = (end) })

static bool is_mentioned_elsewhere(const struct loading *loading)
{
	const struct fact_index *index = loading->index;
	vector_foreach(mention, &loading->mentions) {
		const fact_vector *spans = id_map_get(&index->spans_by_key, mention->key);
		uint64_t process = index_thread(index, mention->thread)->process;
		if (spans->count > 1 ||
		    index_thread(index, spans->items->thread)->process != process)
			return true;
	}
	return false;
}

/*
 * For a span called svc:request whose own events have `span_id`, the fields that can carry its id
 * are `span_id`, `id` and `request_id`.
 */
static struct error *load_mentions(struct loading *loading)
{
	struct fact_index *index = loading->index;
	const struct fact_span_kind *kind = index->kind;
	const char *colon = strchr(kind->name, ':');
	loading->id_fields[0] = kind->field;
	if (!kind->is_from_rule) {
		loading->id_fields[1] = "id";
		loading->id_fields[2] =
			arena_printf(index->arena, "%s_id", colon ? colon + 1 : kind->name);
	}
	TRY(read_facts(loading, (struct model_observer){ .mention = take_mention },
		       BETWEEN(loading->earliest_ns, loading->end_ns)));
	// This reads every span, so it is done only where it can matter.
	if (kind->is_from_rule && is_mentioned_elsewhere(loading))
		TRY(read_facts(loading, (struct model_observer){ .span = take_process_with_ids },
			       BETWEEN(INT64_MIN, INT64_MAX)));
	if (loading->mentions.count > FACT_INDEX_LIMIT)
		loading->count += loading->mentions.count;
	vector_foreach(mention, &loading->mentions) {
		const struct fact *span = span_mentioned(index, mention);
		if (span)
			add(loading, *mention);
		if (span && is_same_span(span, index->span))
			vector_push(&index->mentions, *mention);
	}
	vector_fini(&loading->mentions);
	return NULL;
}

static struct error *load_early_calls(struct loading *loading)
{
	struct fact_query query = BETWEEN(loading->begin_ns, INT64_MAX);
	query.test = (struct fact_test){ MEMBER(span, outcome), SPAN_NO_BEGIN, SPAN_NO_BEGIN };
	TRY(read_facts(loading, (struct model_observer){ .call = take_early_call }, query));
	int64_t start_ns = 0;
	if (loading->early_calls.count)
		trace_set_times(loading->index->traces, &start_ns, NULL);
	vector_foreach(call, &loading->early_calls) {
		call->begin_ns = start_ns;
		add(loading, *call);
	}
	return NULL;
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

struct error *fact_index_load(struct fact_index *index)
{
	int64_t begin_ns = index->span->begin_ns, end_ns = index->span->end_ns;
	AUTO_FINI(loading) loading = {
		.index = index, .begin_ns = begin_ns, .end_ns = end_ns, .earliest_ns = begin_ns
	};
	index->arena = arena_new();
	const struct fact_query during = BETWEEN(MIN(begin_ns, end_ns), MAX(begin_ns, end_ns));
	TRY(read_facts(&loading,
		       (struct model_observer){ .span = take_span, .thread = take_thread },
		       during));
	if (index->kind->field)
		TRY(load_mentions(&loading));
	TRY(load_early_calls(&loading));
	// The facts that have stacks come last, since those last only until the next reading.
	TRY(read_facts(&loading,
		       (struct model_observer){ .interval = take_interval,
						.call = take_call,
						.io = take_io,
						.sleep = take_sleep,
						.sample = take_sample,
						.lock_wait = take_wait,
						.lock_hold = take_hold },
		       during));
	if (loading.count > FACT_INDEX_LIMIT)
		return error_new(ERROR_FAILED,
				 "over %s calls, switches and samples fall in this span; "
				 "try 'tracelight report' with --begin and --end",
				 format_count(FACT_INDEX_LIMIT).text);
	sort_each(&index->by_thread);
	sort_each(&index->holds_by_lock);
	sort_each(&index->runs_by_cpu);
	return NULL;
}
