#include "analysis/reports/cpu_report.h"

#include "base/hash.h"

static void add_share(struct cpu_share *sum, struct cpu_share share)
{
	sum->samples += share.samples;
	sum->time_ns += share.time_ns;
}

void cpu_report_add(struct cpu_report *report, const struct stack *stack, struct cpu_share share,
		    uint64_t shortest_period_ns)
{
	struct cpu_stack *row = id_map_get(&report->by_stack, stack->id);
	if (!row) {
		report->arena = report->arena ?: arena_new();
		row = ARENA_NEW(report->arena, struct cpu_stack);
		row->stack = stack;
		id_map_put(&report->by_stack, stack->id, row);
		vector_push(&report->stacks, row);
	}
	if (!report->all.samples || shortest_period_ns < report->shortest_period_ns)
		report->shortest_period_ns = shortest_period_ns;
	add_share(&row->share, share);
	add_share(&report->all, share);
}

static bool is_in_scope(const struct report_scope *scope, const struct sample *sample)
{
	return sample->time_ns >= scope->begin_ns && sample->time_ns <= scope->end_ns &&
	       report_scope_has_thread(scope, sample->thread);
}

static void on_sample(void *context, const struct sample *sample)
{
	struct cpu_report *report = context;
	if (!is_in_scope(report->scope, sample))
		return;
	uint64_t period_ns = sample->period_ns;
	cpu_report_add(report, sample->stack, (struct cpu_share){ 1, period_ns }, period_ns);
	if (report->batcher) {
		struct cpu_stack *row = id_map_get(&report->by_stack, sample->stack->id);
		batch_sums_add(&row->batches, report->batcher, sample->time_ns, period_ns);
	}
}

static void on_replaced_sample(void *context, const struct sample *sample)
{
	struct cpu_report *report = context;
	report->replaced_samples += is_in_scope(report->scope, sample);
}

struct model_observer cpu_report_observer(struct cpu_report *report)
{
	report->shortest_period_ns = UINT64_MAX;
	return (struct model_observer){ .sample = on_sample,
					.replaced_sample = on_replaced_sample,
					.context = report };
}

/* The frames of one line of one function. */
struct line {
	struct cpu_function *function;
	uint64_t time_ns;
};

struct indexes {
	struct id_map functions, lines, by_frame;
};

static struct line *line_of(struct cpu_report *report, struct indexes *indexes,
			    const struct frame *frame)
{
	struct line *line = id_map_get(&indexes->by_frame, (uintptr_t)frame);
	if (line)
		return line;
	// A comparison matches functions by name alone. It cannot add up the totals of two that
	// share a name, since one may call the other, as a wrapper does.
	const char *binary = report->batcher ? "" : frame->binary;
	uint64_t key = hash_add_text(hash_add_text(0, frame->function), binary);
	struct cpu_function *function = id_map_get(&indexes->functions, key);
	if (!function) {
		function = ARENA_NEW(report->arena, struct cpu_function);
		*function = (struct cpu_function){ .frame = frame, .is_inlined = true };
		id_map_put(&indexes->functions, key, function);
		vector_push(&report->functions, function);
	}
	function->is_inlined &= frame->is_inlined;
	key = hash_add(hash_add_text(key, frame->file), frame->line);
	line = id_map_get(&indexes->lines, key) ?: ARENA_NEW(report->arena, struct line);
	line->function = function;
	id_map_put(&indexes->lines, key, line);
	id_map_put(&indexes->by_frame, (uintptr_t)frame, line);
	return line;
}

static void add_stack(struct cpu_report *report, struct indexes *indexes,
		      const struct cpu_stack *row)
{
	if (stack_is_cut(row->stack))
		add_share(&report->cut, row->share);
	struct cpu_function *innermost = line_of(report, indexes, row->stack->frame)->function;
	add_share(&innermost->self, row->share);
	batch_sums_merge(&innermost->self_batches, report->batcher, row->batches);
	for (const struct stack *stack = row->stack; stack; stack = stack->caller) {
		struct line *line = line_of(report, indexes, stack->frame);
		struct cpu_function *function = line->function;
		if (function->counted_for == row)
			continue;
		function->counted_for = row;
		add_share(&function->total, row->share);
		batch_sums_merge(&function->total_batches, report->batcher, row->batches);
		line->time_ns += row->share.time_ns;
		if (line->time_ns > function->line_ns) {
			function->line_ns = line->time_ns;
			function->frame = stack->frame;
		}
	}
}

static int compare_stacks(const void *left, const void *right)
{
	const struct cpu_stack *a = *(struct cpu_stack *const *)left;
	const struct cpu_stack *b = *(struct cpu_stack *const *)right;
	return DESCENDING(a->share.time_ns, b->share.time_ns)
		       ?: DESCENDING(b->stack->id, a->stack->id);
}

static int compare_functions(const void *left, const void *right)
{
	const struct cpu_function *a = *(struct cpu_function *const *)left;
	const struct cpu_function *b = *(struct cpu_function *const *)right;
	return DESCENDING(a->self.time_ns, b->self.time_ns)
		       ?: DESCENDING(a->total.time_ns, b->total.time_ns)
		       ?: strcmp(a->frame->function, b->frame->function);
}

void cpu_report_finish(struct cpu_report *report)
{
	struct indexes indexes = { 0 };
	vector_sort(&report->stacks, compare_stacks);
	vector_foreach(row, &report->stacks)
		add_stack(report, &indexes, *row);
	vector_sort(&report->functions, compare_functions);
	id_map_fini(&indexes.functions);
	id_map_fini(&indexes.lines);
	id_map_fini(&indexes.by_frame);
}

void cpu_report_fini(struct cpu_report *report)
{
	vector_foreach(row, &report->stacks)
		free((*row)->batches);
	vector_foreach(function, &report->functions) {
		free((*function)->self_batches);
		free((*function)->total_batches);
	}
	vector_fini(&report->stacks);
	vector_fini(&report->functions);
	id_map_fini(&report->by_stack);
	auto_arena_free(&report->arena);
}
