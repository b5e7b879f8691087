/* Walks along a thread's time, and from each wait to the thread that it was waiting for. */
#include "analysis/why/parts.h"

/** A walk along one thread's time, which adds its parts under `parent`. */
struct walk {
	struct why *why;
	struct why_part *parent;
	uint32_t thread;
	const struct walk *outer;
	unsigned depth;
};

/** What a thread is doing, for as long as none of it changes. Any of the facts may be NULL. */
struct moment {
	struct stretch time;
	const struct fact *state, *call, *wait, *block, *request;
};

static void walk_thread(const struct walk *walk, struct stretch time);

static const struct stack *stack_of(struct why *why, const struct fact *fact)
{
	return fact ? why_stack(why, fact->stack) : NULL;
}

static const struct fact *other_request(const struct why *why, uint32_t thread,
					struct stretch *time)
{
	const struct fact *request =
		thread_span_at(&why->index, thread, time->begin_ns, &time->end_ns);
	return request && !is_same_span(request, &why->span) ? request : NULL;
}

/*
 * Add a part that another thread explains, and walk that thread. In a deadlock, the chain ends
 * where it would loop.
 */
static void follow(const struct walk *walk, struct part_key key, struct stretch time)
{
	bool is_last = walk->depth == WHY_THREAD_DEPTH;
	for (const struct walk *outer = walk; outer; outer = outer->outer)
		is_last |= outer->thread == key.thread;
	for (struct stretch piece = time; piece.begin_ns < time.end_ns;
	     piece = (struct stretch){ piece.end_ns, time.end_ns }) {
		key.request = other_request(walk->why, key.thread, &piece);
		struct why_part *part = part_charge(walk->why, key, piece);
		if (!is_last)
			walk_thread(&(struct walk){ walk->why, part, key.thread, walk,
						    walk->depth + 1 },
				    piece);
	}
}

/*
 * Add a child for each sampled function. Its time is the sum of the samples' periods until
 * parts_finish() scales it.
 */
static void count_samples(struct why *why, struct why_part *part, struct stretch time)
{
	const fact_vector *samples = thread_facts(&why->index, part->key.thread, FACT_SAMPLE);
	for (const struct fact *sample = fact_after(samples, time.begin_ns);
	     sample && sample->end_ns <= time.end_ns; sample = fact_next(samples, sample)) {
		const struct stack *stack = stack_of(why, sample);
		struct why_part *function =
			part_for(why, (struct part_key){ .parent = part,
							 .kind = PART_FUNCTION,
							 .thread = part->key.thread,
							 .function = stack->frame->function });
		function->stack = function->stack ?: stack;
		function->samples++;
		function->time_ns += MIN(sample->key, NS_PER_SEC);
	}
}

/*
 * Find an instrument's fact that goes with a fact from the kernel. It is looked up at the middle of
 * that, since their times differ a little.
 */
static const struct fact *instrument_fact(const struct why *why, enum fact_kind kind,
					  const struct fact *during)
{
	int64_t middle_ns = MAX(during->begin_ns, why->span.begin_ns) / 2 +
			    MIN(during->end_ns, why->span.end_ns) / 2;
	return fact_of_thread_at(&why->index, during->thread, kind, middle_ns);
}

/* Prefer the read-write instrument's record of a call, which has a stack and the whole path. */
static struct part_key key_of_call(struct why *why, const struct fact *call, struct part_key key)
{
	if (!call)
		return key;
	const struct fact *io = instrument_fact(why, FACT_IO, call);
	key.call = call->name;
	key.file = io && io->file ? io->file : call->file;
	key.stack = key.stack ?: stack_of(why, io);
	return key;
}

static struct part_key key_of_wait(struct why *why, const struct fact *wait, struct part_key key)
{
	key.lock_address = wait->key;
	key.lock_kind = wait->detail;
	key.lock_name = index_text(&why->index, wait->lock_name ? wait->lock_name->text : NULL);
	key.stack = stack_of(why, wait);
	return key;
}

/* Returns false if the lock is free and the thread is awake, so the lock is no longer the cause. */
static bool explain_lock(const struct walk *walk, struct moment *now, struct part_key key)
{
	struct why *why = walk->why;
	const struct fact *hold =
		fact_at(lock_holds(&why->index, now->wait), now->time.begin_ns, &now->time.end_ns);
	uint32_t holder = hold ? hold->thread : 0;
	bool is_asleep = !now->state || now->state->detail == STATE_BLOCKED;
	if (!holder && !is_asleep)
		return false;
	// A holder that never unlocked has left no hold event, but the wait names it.
	holder = holder ?: now->wait->other;
	struct part_key cause = { .parent = part_charge(why, key_of_wait(why, now->wait, key),
							now->time),
				  .kind = holder ? PART_HELD : PART_NO_CAUSE,
				  .thread = holder,
				  .stack = stack_of(why, hold) };
	if (holder)
		follow(walk, cause, now->time);
	else
		part_charge(why, cause, now->time);
	return true;
}

static void explain_sleep(const struct walk *walk, const struct moment *now, struct part_key key)
{
	struct why *why = walk->why;
	key.stack = stack_of(why, now->state ? instrument_fact(why, FACT_SLEEP, now->state)
					     : now->block);
	key = now->wait ? key_of_wait(why, now->wait, key) : key_of_call(why, now->call, key);
	struct why_part *part = part_charge(why, key, now->time);
	// A futex may be a lock, whose waker is often just the previous waiter, which would
	// mislead.
	bool may_be_lock = is_futex(now->call) && !why->traces->totals.has_watched_locks;
	bool is_on_file = is_call_on_file(now->call);
	uint32_t waker = now->state && !may_be_lock && !is_on_file ? now->state->other : 0;
	if (waker)
		follow(walk,
		       (struct part_key){ .parent = part, .kind = PART_WOKEN, .thread = waker },
		       now->time);
}

static void explain_cpu_wait(const struct walk *walk, const struct moment *now, struct part_key key)
{
	struct why *why = walk->why;
	if (is_call_on_file(now->call))
		key = key_of_call(why, now->call, key);
	struct part_key cause = { .parent = part_charge(why, key, now->time), .kind = PART_BEHIND };
	const fact_vector *runs = cpu_runs(&why->index, now->state);
	for (struct stretch turn = now->time; turn.begin_ns < now->time.end_ns;
	     turn = (struct stretch){ turn.end_ns, now->time.end_ns }) {
		const struct fact *run = fact_at(runs, turn.begin_ns, &turn.end_ns);
		cause.thread = run ? run->thread : 0;
		bool is_idle = index_thread(&why->index, cause.thread)->label.tid.kernel == 0;
		if (!is_idle)
			part_charge(why, cause, turn);
	}
}

static enum part_kind kind_of_moment(const struct moment *now)
{
	if (!now->state)
		return now->wait || now->block ? PART_BLOCKED : PART_UNKNOWN;
	return now->state->detail == STATE_RUNNING    ? PART_RUNNING
	       : now->state->detail == STATE_RUNNABLE ? PART_CPU_WAIT
						      : PART_BLOCKED;
}

/* This may shorten the moment, if its cause changes before it ends. */
static void explain_moment(const struct walk *walk, struct moment *now)
{
	struct part_key key = { .parent = walk->parent,
				.kind = PART_BLOCKED,
				.thread = walk->thread,
				.request = now->request };
	if (now->wait && now->wait->detail != LOCK_CONDITION && explain_lock(walk, now, key))
		return;
	if (kind_of_moment(now) == PART_BLOCKED) {
		explain_sleep(walk, now, key);
		return;
	}
	key.kind = kind_of_moment(now);
	key.request = NULL;
	if (key.kind == PART_CPU_WAIT) {
		explain_cpu_wait(walk, now, key);
		return;
	}
	struct why_part *part = part_charge(walk->why, key, now->time);
	key.parent = part;
	key.kind = PART_CALL;
	if (now->call)
		part_charge(walk->why, key_of_call(walk->why, now->call, key), now->time);
	else
		count_samples(walk->why, part, now->time);
}

static void walk_thread(const struct walk *walk, struct stretch time)
{
	const struct fact_index *index = &walk->why->index;
	const fact_vector *states = thread_facts(index, walk->thread, FACT_STATE);
	const fact_vector *calls = thread_calls(index, walk->thread);
	const fact_vector *waits = thread_facts(index, walk->thread, FACT_LOCK_WAIT);
	const fact_vector *blocks = thread_facts(index, walk->thread, FACT_SLEEP);
	for (int64_t at_ns = time.begin_ns; at_ns < time.end_ns;) {
		struct moment now = { .time = { at_ns, time.end_ns } };
		now.state = fact_at(states, at_ns, &now.time.end_ns);
		now.call = fact_at(calls, at_ns, &now.time.end_ns);
		now.wait = fact_at(waits, at_ns, &now.time.end_ns);
		now.block = now.state ? NULL : fact_at(blocks, at_ns, &now.time.end_ns);
		if (walk->parent->key.parent && walk->parent->key.kind == PART_QUEUED)
			now.request = other_request(walk->why, walk->thread, &now.time);
		explain_moment(walk, &now);
		at_ns = now.time.end_ns;
	}
}

/* A topic that the trace lacks altogether is left out, since the answer itself says that. */
static void find_coverage_gaps(struct why *why)
{
	static const enum topic topics[] = { TOPIC_SPANS, TOPIC_SCHED, TOPIC_SYSCALLS,
					     TOPIC_LOCKS, TOPIC_IO,    TOPIC_CPU };
	for (size_t i = 0; i < ARRAY_SIZE(topics); i++)
		coverage_find_gaps(why->traces->coverage, WHOLE_TRACE_QUESTION(topics[i]),
				   COVERAGE_QUALIFIES, &why->coverage_gaps);
}

struct error *why_ask(struct why *why, struct trace_set *traces,
		      const struct why_question *question)
{
	why->traces = traces;
	why->arena = arena_new();
	find_coverage_gaps(why);
	TRY(facts_prepare(traces, INDEXED_FACTS));
	TRY(why_choose_span(why, question));
	why->index =
		(struct fact_index){ .traces = traces, .kind = &why->kind, .span = &why->span };
	TRY(fact_index_load(&why->index));
	find_awaited_threads(&why->index);
	find_segments(&why->index, &why->segments);

	why->whole.time_ns = fact_length_ns(&why->span);
	int64_t at_ns = why->span.begin_ns;
	vector_foreach(segment, &why->segments) {
		struct walk walk = { .why = why, .parent = &why->whole, .thread = segment->thread };
		const struct stretch queued = { at_ns, segment->begin_ns };
		// Only a trace whose time steps back has segments that overlap.
		const struct stretch held = { MAX(at_ns, segment->begin_ns), segment->end_ns };
		walk_thread(&walk, held);
		if (queued.begin_ns < queued.end_ns) {
			const struct part_key key = { .parent = &why->whole,
						      .kind = PART_QUEUED,
						      .thread = segment->thread };
			walk.parent = part_charge(why, key, queued);
			walk_thread(&walk, queued);
		}
		at_ns = MAX(held.begin_ns, held.end_ns);
	}
	parts_finish(why);
	return NULL;
}

void why_fini(struct why *why)
{
	map_foreach(entry, &why->parts) {
		struct why_part *part = entry->value;
		vector_fini(&part->stretches);
		vector_fini(&part->parts);
	}
	vector_fini(&why->whole.parts);
	text_fini(&why->fields);
	vector_fini(&why->segments);
	vector_fini(&why->coverage_gaps);
	map_fini(&why->parts);
	map_fini(&why->stacks_by_lines);
	id_map_fini(&why->stacks);
	fact_index_fini(&why->index);
	auto_arena_free(&why->arena);
}
