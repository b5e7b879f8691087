#include "analysis/reports/cpu_report.h"

#include "analysis/reports/stack_output.h"
#include "base/format/units.h"
#include "base/hash.h"

#define FUNCTIONS_SHOWN 25
#define CALLERS_SHOWN 15
#define FRAMES_SHOWN 20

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

void cpu_report_fini(void *sums)
{
	struct cpu_report *report = sums;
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

static struct model_observer start(void *sums, const struct report_options *options)
{
	struct cpu_report *report = sums;
	*report = (struct cpu_report){ .scope = options->scope, .batcher = options->batcher };
	return cpu_report_observer(report);
}

static struct error *finish(void *sums)
{
	cpu_report_finish(sums);
	return NULL;
}

static bool is_empty(const void *sums)
{
	return !((const struct cpu_report *)sums)->all.samples;
}

static double percent(const struct cpu_report *report, struct cpu_share share)
{
	return 100.0 * (double)share.time_ns / (double)report->all.time_ns;
}

static void fill_function(struct cells *out, const void *row)
{
	const struct cpu_function *function = row;
	const struct frame *frame = function->frame;
	bool is_marked = out->is_for_text && function->is_inlined;
	ADD_CELL(out, TEXT, "function", "Function", .text = frame->function,
		 .shown = is_marked ? cells_printf(out, "%s (inlined)", frame->function) : NULL);
	ADD_CELL(out, SOURCE_FILE, "file", "File", .text = frame->file);
	ADD_CELL(out, ID, "line", NULL, .is_null = !frame->line, .number = frame->line);
	ADD_CELL(out, BINARY, "binary", "Binary", .text = frame->binary);
	ADD_CELL(out, FLAG, "is_inlined", NULL, .number = function->is_inlined);
	ADD_CELL(out, COUNT, "self_samples", "Self samples", .number = function->self.samples);
	ADD_CELL(out, DURATION, "self_ns", "Self", .number = function->self.time_ns);
	ADD_CELL(out, COUNT, "total_samples", "Total samples", .number = function->total.samples);
	ADD_CELL(out, DURATION, "total_ns", "Total", .number = function->total.time_ns);
	cells_add_label(out, REPORT_REAL, "self", "Self", "%.1f%%",
			percent(out->report, function->self));
	cells_add_label(out, REPORT_REAL, "total", "Total", "%.1f%%",
			percent(out->report, function->total));
	AUTO_FREE char *place = frame_place(frame);
	cells_add_label(out, REPORT_TEXT, "place", "Hottest line", "%s", place);
}

static void fill(struct cells *out, const void *sums)
{
	const struct cpu_report *report = sums;
	ADD_CELL(out, COUNT, "samples", "Samples", .number = report->all.samples);
	ADD_CELL(out, DURATION, "total_ns", "Total", .number = report->all.time_ns);
	ADD_CELL(out, COUNT, "truncated_samples", "Truncated samples",
		 .number = report->cut.samples);
	ADD_CELL(out, DURATION, "truncated_ns", "Truncated", .number = report->cut.time_ns);
	ADD_CELL(out, TABLE, "functions", "Functions",
		 .table = TABLE_OF(&report->functions, fill_function));
}

static int compare_totals(const void *left, const void *right)
{
	const struct cpu_function *a = *(struct cpu_function *const *)left;
	const struct cpu_function *b = *(struct cpu_function *const *)right;
	return DESCENDING(a->total.time_ns, b->total.time_ns)
		       ?: strcmp(a->frame->function, b->frame->function);
}

char *cpu_report_cut_warning(const struct cpu_report *report)
{
	if (!report->cut.samples)
		return NULL;
	return xasprintf("%.1f%% of the time (%s of %s samples) has a truncated stack, so outer "
			 "functions' totals are too low; record --stack-size copies more",
			 percent(report, report->cut), format_count(report->cut.samples).text,
			 format_count(report->all.samples).text);
}

static void print(struct sink *sink, void *sums)
{
	const struct cpu_report *report = sums;
	sink_printf(sink, "%s of CPU time in %s sample%s\n\n",
		    format_duration(report->all.time_ns).text,
		    format_count(report->all.samples).text, report->all.samples == 1 ? "" : "s");

	// Those with the most time of their own, then the callers with the most in all.
	AUTO_VECTOR VECTOR(const struct cpu_function *) shown = { 0 };
	size_t hottest = 0;
	vector_foreach(function, &report->functions) {
		vector_push(&shown, *function);
		hottest += hottest < FUNCTIONS_SHOWN && (*function)->self.samples;
	}
	if (hottest < shown.count)
		qsort(shown.items + hottest, shown.count - hottest, sizeof(*shown.items),
		      compare_totals);
	report_table_print(sink, report, TABLE_OF(&shown, fill_function),
			   &(struct table_view){
				   .keys = "self|self_ns=Time|total|total_ns=Time|place|function",
				   .limit = hottest + CALLERS_SHOWN,
				   .more = "more; --json has all" });

	const struct frame *top = report->functions.items[0]->frame;
	vector_foreach(row, &report->stacks) {
		if (strcmp((*row)->stack->frame->function, top->function) != 0)
			continue;
		sink_put(sink, "\nThe commonest stack of the first\n");
		stack_put_text(sink, (*row)->stack, "  ", FRAMES_SHOWN);
		break;
	}
	AUTO_FREE char *warning = cpu_report_cut_warning(report);
	if (warning)
		sink_printf(sink, "\n%s.\n", warning);
	if (report->replaced_samples)
		sink_printf(sink,
			    "\nJava samples stand in for %s native ones of the same threads.\n",
			    format_count(report->replaced_samples).text);
}

static const struct figure figures[] = {
	{ "self", "self time", UNIT_NS, .traits = FIGURE_ESTIMATED | FIGURE_BY_CHANCE },
	{ "total", "total time", UNIT_NS,
	  .traits = FIGURE_ESTIMATED | FIGURE_BY_CHANCE | FIGURE_OVERLAPS },
	{ 0 },
};

static void list_amounts(const void *sums, const struct figure *figure, struct arena *arena,
			 amount_vector *out)
{
	(void)arena;
	bool is_total = figure->traits & FIGURE_OVERLAPS;
	vector_foreach(each, &((const struct cpu_report *)sums)->functions) {
		const struct cpu_function *row = *each;
		vector_push(out, (struct amount){ row->frame->function,
						  is_total ? row->total.time_ns : row->self.time_ns,
						  .batches = is_total ? row->total_batches
								      : row->self_batches });
	}
}

const struct report_kind cpu_kind = {
	.name = "cpu",
	.title = "CPU",
	.topic = TOPIC_CPU,
	.facts = FACT_BIT(FACT_SAMPLE) | FACT_BIT(FACT_REPLACED_SAMPLE),
	.instruments = { "clock-profiler", "java-ticker" },
	.options = REPORT_TAKES_FLEET,
	.size = sizeof(struct cpu_report),
	.start = start,
	.finish = finish,
	.fini = cpu_report_fini,
	.is_empty = is_empty,
	.fill = fill,
	.print = print,
	.comparison = { figures, "Function", "sampled function", .list_amounts = list_amounts },
};
