#include "analysis/why/parts.h"

/* A gap in the trace matters if it leaves this much of the span unexplained. */
#define NOTABLE_SHARE 0.05

const struct stack *why_stack(struct why *why, const struct stack *stack)
{
	struct stack *merged = id_map_get(&why->stacks, (uintptr_t)stack);
	if (merged || !stack)
		return merged;
	const struct stack *caller = why_stack(why, stack->caller);
	const struct frame *given = stack->frame;
	const struct frame frame = { .function = index_text(&why->index, given->function) ?: "",
				     .file = index_text(&why->index, given->file) ?: "",
				     .binary = index_text(&why->index, given->binary) ?: "",
				     .line = given->line,
				     .is_inlined = given->is_inlined };
	const uintptr_t key[] = { (uintptr_t)caller,
				  (uintptr_t)frame.function,
				  (uintptr_t)frame.file,
				  (uintptr_t)frame.binary,
				  frame.line,
				  frame.is_inlined };
	merged = map_get(&why->stacks_by_lines, key, sizeof(key))
			 ?: stack_new(why->arena, 0, caller, frame);
	map_put(&why->stacks_by_lines, key, sizeof(key), merged);
	id_map_put(&why->stacks, (uintptr_t)stack, merged);
	return merged;
}

struct why_part *part_for(struct why *why, struct part_key key)
{
	struct why_part *part = map_get(&why->parts, &key, sizeof(key));
	if (!part) {
		part = ARENA_NEW(why->arena, struct why_part);
		part->key = key;
		part->stack = key.stack;
		map_put(&why->parts, &key, sizeof(key), part);
		vector_push(&key.parent->parts, part);
	}
	return part;
}

struct why_part *part_charge(struct why *why, struct part_key key, struct stretch time)
{
	struct why_part *part = part_for(why, key);
	part->time_ns += elapsed_ns(time.begin_ns, time.end_ns);
	size_t count = part->stretches.count;
	if (count && part->stretches.items[count - 1].end_ns == time.begin_ns)
		part->stretches.items[count - 1].end_ns = time.end_ns;
	else if (count < WHY_STRETCH_LIMIT)
		vector_push(&part->stretches, time);
	return part;
}

/*
 * Samples share out the time for which the thread is known to have run. Where that is not known,
 * each stands for its own period.
 */
static void share_among_functions(struct why_part *part)
{
	uint64_t left_ns = part->time_ns, sampled_ns = 0;
	vector_foreach(child, &part->parts) {
		if ((*child)->key.kind == PART_FUNCTION)
			sampled_ns += (*child)->time_ns;
		else
			left_ns -= (*child)->time_ns;
	}
	if (part->key.kind != PART_RUNNING && sampled_ns <= left_ns)
		return;
	vector_foreach(child, &part->parts) {
		if ((*child)->key.kind != PART_FUNCTION || !sampled_ns)
			continue;
		uint64_t share_ns = (unsigned __int128)left_ns * (*child)->time_ns / sampled_ns;
		sampled_ns -= (*child)->time_ns;
		left_ns -= share_ns;
		(*child)->time_ns = share_ns;
	}
}

static uint32_t gaps_behind(const struct why *why, const struct why_part *part)
{
	const struct trace_set *traces = why->traces;
	const struct part_key *key = &part->key;
	if (key->kind == PART_UNKNOWN)
		return !facts_exist(traces, FACT_BIT(FACT_STATE)) << GAP_SCHEDULING |
		       !traces->totals.has_watched_locks << GAP_LOCKS;
	if (key->kind == PART_RUNNING)
		return !facts_exist(traces, FACT_BIT(FACT_SAMPLE)) << GAP_SAMPLES;
	if (key->kind != PART_BLOCKED || key->lock_address)
		return 0;
	bool may_be_lock = (!key->call && !facts_exist(traces, FACT_BIT(FACT_CALL))) ||
			   is_futex(&(struct fact){ .name = key->call });
	return (!key->call && !facts_exist(traces, FACT_BIT(FACT_CALL))) << GAP_CALLS |
	       (!key->stack && !facts_exist(traces, FACT_BIT(FACT_SLEEP))) << GAP_BLOCK_STACKS |
	       (may_be_lock && !traces->totals.has_watched_locks) << GAP_LOCKS;
}

static int compare_parts(const void *left, const void *right)
{
	const struct why_part *a = *(struct why_part *const *)left;
	const struct why_part *b = *(struct why_part *const *)right;
	return DESCENDING(a->time_ns, b->time_ns) ?: DESCENDING(b->key.kind, a->key.kind);
}

static void finish_part(struct why *why, struct why_part *part)
{
	bool is_sampled = part->key.kind == PART_RUNNING || part->key.kind == PART_UNKNOWN;
	if (is_sampled)
		share_among_functions(part);
	uint64_t left_ns = part->time_ns;
	vector_foreach(child, &part->parts) {
		left_ns -= (*child)->time_ns;
		finish_part(why, *child);
	}
	if (left_ns && part->parts.count) {
		const struct part_key rest = { .parent = part,
					       .kind = is_sampled ? PART_UNSAMPLED
								  : PART_NO_CAUSE };
		part_for(why, rest)->time_ns += left_ns;
	}
	vector_sort(&part->parts, compare_parts);
	if ((double)part->time_ns >= NOTABLE_SHARE * (double)why->whole.time_ns)
		why->gaps |= gaps_behind(why, part);
}

void parts_finish(struct why *why)
{
	vector_foreach(part, &why->whole.parts) {
		why->time_ns[(*part)->key.kind] += (*part)->time_ns;
		finish_part(why, *part);
	}
	vector_sort(&why->whole.parts, compare_parts);
}
