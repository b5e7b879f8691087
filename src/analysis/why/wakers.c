#include "analysis/why/wakers.h"

#include "base/pattern.h"

#include <string.h>

bool is_call_like(const struct fact *call, const char *pattern)
{
	const char *name = call && call->name ? call->name : "";
	return pattern_matches(pattern, name, strlen(name));
}

bool is_futex(const struct fact *call)
{
	return is_call_like(call, "futex*");
}

bool is_call_on_file(const struct fact *call)
{
	return call && call->file && is_file_path(call->file);
}

static const struct fact *call_of_sleep(const struct fact_index *index, const struct fact *sleep)
{
	return fact_of_thread_at(index, sleep->thread, FACT_CALL, sleep->begin_ns);
}

uint32_t find_waker(const struct fact_index *index, const struct fact *sleep)
{
	static const char *const waking_calls[] = { "futex*", "*write*", "send*", "exit*",  "*kill",
						    "close",  "read*",	 "recv*", "connect" };
	const struct fact *next = fact_next(thread_facts(index, sleep->thread, FACT_STATE), sleep);
	if (!next || next->begin_ns != sleep->end_ns || next->detail != STATE_RUNNABLE ||
	    !next->other)
		return 0;
	// A timer's interrupt can land in any call of any thread.
	const struct fact *own_call = call_of_sleep(index, sleep);
	if (own_call && own_call->detail == WAIT_TIMED_OUT)
		return 0;
	const struct fact *call = fact_of_thread_at(index, next->other, FACT_CALL, sleep->end_ns);
	for (size_t i = 0; i < ARRAY_SIZE(waking_calls); i++)
		if (is_call_like(call, waking_calls[i]))
			return next->other;
	return 0;
}

/* After a signal, the kernel carries on with a timed wait under another name. */
static bool is_retry(const struct fact *call, const struct fact *next)
{
	return next &&
	       ((call->name == next->name && call->key == next->key && call->file == next->file) ||
		is_call_like(next, "restart_syscall"));
}

/* Backwards, so that each sleep knows how the one after it ended. */
static void find_awaited_by_one(const struct fact_index *index, fact_vector *states)
{
	const struct fact *next_call = NULL;
	uint32_t awaited = 0;
	for (size_t i = states->count; i-- > 0;) {
		struct fact *sleep = &states->items[i];
		if (sleep->detail != STATE_BLOCKED)
			continue;
		const struct fact *call = call_of_sleep(index, sleep);
		sleep->other = find_waker(index, sleep);
		// Between its polls, an event loop can wait for a page or a file.
		if (!call || is_call_on_file(call))
			continue;
		if (!sleep->other && call->detail != WAIT_ENDED_OTHERWISE &&
		    is_retry(call, next_call))
			sleep->other = awaited;
		awaited = sleep->other;
		next_call = call;
	}
}

void find_awaited_threads(struct fact_index *index)
{
	id_map_foreach(slot, &index->by_thread) {
		fact_vector *facts = slot->value;
		if (facts->items[0].kind == FACT_STATE)
			find_awaited_by_one(index, facts);
	}
}
