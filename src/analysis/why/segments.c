#include "analysis/why/segments.h"

/* Whether a sleep is part of a job, and not a wait for the next: it is for a lock or a file. */
static bool is_at_work(const struct fact_index *index, const struct fact *sleep)
{
	const struct fact *wait =
		fact_of_thread_at(index, sleep->thread, FACT_LOCK_WAIT, sleep->begin_ns);
	if (wait)
		return wait->detail != LOCK_CONDITION;
	const struct fact *call =
		fact_at(thread_calls(index, sleep->thread), sleep->begin_ns, &(int64_t){ 0 });
	return is_call_on_file(call);
}

/*
 * `given` is one thread's last mention of the span, and `taken` the next thread's first. Return
 * when the first thread woke the second, if the second then turned straight to this span; else
 * INT64_MIN.
 */
static int64_t time_of_waking(const struct fact_index *index, const struct fact *given,
			      const struct fact *taken)
{
	const fact_vector *states = thread_facts(index, taken->thread, FACT_STATE);
	int64_t woken_ns = INT64_MIN;
	for (const struct fact *state = fact_after(states, given->end_ns - 1);
	     state && state->end_ns <= taken->end_ns; state = fact_next(states, state))
		if (woken_ns == INT64_MIN && state->detail == STATE_BLOCKED &&
		    !is_at_work(index, state) && find_waker(index, state) == given->thread)
			woken_ns = state->end_ns;
	const struct fact *first =
		fact_after(thread_facts(index, taken->thread, FACT_MENTION), woken_ns);
	return first && first->key == taken->key ? woken_ns : INT64_MIN;
}

static bool is_sleep(const struct fact *fact)
{
	return fact->kind != FACT_STATE || fact->detail == STATE_BLOCKED;
}

/* When the last write or send in a range began; INT64_MIN if there is none. */
static int64_t time_of_last_output(const struct fact_index *index, uint32_t thread,
				   int64_t begin_ns, int64_t end_ns)
{
	const fact_vector *calls = thread_calls(index, thread);
	int64_t output_ns = INT64_MIN;
	for (const struct fact *call = fact_after(calls, begin_ns); call && call->begin_ns < end_ns;
	     call = fact_next(calls, call))
		if (is_call_like(call, "*write*") || is_call_like(call, "send*"))
			output_ns = call->begin_ns;
	return output_ns;
}

/*
 * Whether a sleep is a wait for the next job. A thread that wakes and then writes, without
 * mentioning another span, was more likely waiting for a reply or a timer. But a futex usually
 * belongs to a queue of jobs.
 */
static bool is_wait_for_work(const struct fact_index *index, const struct fact *sleep,
			     int64_t output_ns)
{
	return sleep->end_ns > output_ns || sleep->kind == FACT_LOCK_WAIT ||
	       is_futex(fact_of_thread_at(index, sleep->thread, FACT_CALL, sleep->begin_ns));
}

/*
 * No event need mark the moment at which a thread passes a span on. It has done so when it wakes
 * the next thread, and at the latest when it waits for more work or turns to another span. A thread
 * that has named the span twice is taken to have said when, unless it then waits for a lock or a
 * file.
 */
static int64_t time_of_hand_off(const struct fact_index *index, const struct fact *given,
				const struct fact *taken, bool is_named_twice)
{
	int64_t latest_ns = taken->end_ns, worked_ns = given->end_ns;
	const struct fact *other =
		fact_after(thread_facts(index, given->thread, FACT_MENTION), given->end_ns);
	latest_ns = other ? MIN(latest_ns, other->end_ns) : latest_ns;
	int64_t woken_ns =
		given->thread == taken->thread ? INT64_MIN : time_of_waking(index, given, taken);
	if (woken_ns != INT64_MIN && woken_ns <= latest_ns)
		return woken_ns;

	const fact_vector *sleeps = thread_facts(index, given->thread, FACT_STATE)
					    ?: thread_facts(index, given->thread, FACT_SLEEP)
					    ?: thread_facts(index, given->thread, FACT_LOCK_WAIT);
	int64_t output_ns = time_of_last_output(index, given->thread, given->end_ns, latest_ns);
	for (const struct fact *sleep = fact_after(sleeps, given->end_ns);
	     sleep && sleep->begin_ns < latest_ns; sleep = fact_next(sleeps, sleep)) {
		if (is_sleep(sleep) && is_at_work(index, sleep))
			worked_ns = sleep->end_ns;
		else if (is_sleep(sleep) && is_wait_for_work(index, sleep, output_ns))
			latest_ns = MAX(sleep->begin_ns, given->end_ns);
	}
	return is_named_twice ? MIN(worked_ns, latest_ns) : latest_ns;
}

/* Whether one thread had the span throughout. An event loop may put it aside for another. */
static bool is_kept_between(const struct fact_index *index, const struct fact *one,
			    const struct fact *next)
{
	const struct fact *other =
		fact_after(thread_facts(index, one->thread, FACT_MENTION), one->end_ns);
	return one->thread == next->thread && (!other || other->end_ns >= next->end_ns);
}

void find_segments(const struct fact_index *index, segment_vector *segments)
{
	const struct fact *span = index->span;
	struct segment segment = { span->thread, span->begin_ns, span->end_ns };
	for (size_t i = 1, first = 0; i < index->mentions.count; i++) {
		const struct fact *taken = &index->mentions.items[i], *given = taken - 1;
		if (is_kept_between(index, given, taken))
			continue;
		segment.end_ns = time_of_hand_off(index, given, taken, i - first > 1);
		vector_push(segments, segment);
		segment = (struct segment){ taken->thread, taken->end_ns, span->end_ns };
		first = i;
	}
	vector_push(segments, segment);
}
