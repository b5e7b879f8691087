#include "analysis/model/state.h"
#include "base/os/paths.h"

#include <string.h>

const char *const span_outcome_names[SPAN_OUTCOME_COUNT] = {
	[SPAN_COMPLETE] = "complete",	  [SPAN_ACROSS_LOSS] = "across_loss",
	[SPAN_UNFINISHED] = "unfinished", [SPAN_ID_REUSED] = "id_reused",
	[SPAN_NO_BEGIN] = "no_begin",
};

struct model *model_new(const struct model_options *options)
{
	struct model *model = NEW(struct model);
	model->options = *options;
	model->arena = arena_new();
	model->stacks = stack_table_new();
	model->now_ns = model->swept_ns = INT64_MIN;
	model->first_ns = model->latest_ns = INT64_MAX;
	model->latest_ties = NO_EVENT;
	return model;
}

static void host_fini(struct host *host)
{
	id_map_fini(&host->cpus);
	id_map_fini(&host->by_kernel_id);
	id_map_fini(&host->by_own_id);
	id_map_fini(&host->file_tables);
	vector_fini(&host->spawning);
}

void model_free(struct model *model)
{
	foreach_fact_kind(kind, ALL_FACTS)
		vector_fini(&model->observers[kind]);
	model->kinds = 0;
	model->pairs_spans = false;
	model_finish(model);
	threads_fini(model);
	images_fini(model);
	stack_table_free(model->stacks);
	bindings_fini(model);
	map_foreach(entry, &model->hosts)
		host_fini(entry->value);
	map_foreach(entry, &model->paired_kinds) {
		struct paired_kind *kind = entry->value;
		id_map_fini(&kind->open_by_key);
		span_tally_fini(&kind->tally);
	}
	vector_fini(&model->used_kinds);
	id_map_fini(&model->lock_names);
	id_map_fini(&model->lock_waits);
	map_fini(&model->hosts);
	map_fini(&model->warnings);
	map_fini(&model->call_kinds);
	map_fini(&model->paired_kinds);
	vector_fini(&model->cpus_by_stream);
	vector_fini(&model->broken_streams);
	vector_fini(&model->pauses);
	vector_fini(&model->lone_edges);
	arena_free(model->arena);
	free(model);
}

void model_observe(struct model *model, const struct model_observer *observer)
{
	fact_set kinds = observer_kinds(observer);
	if (kinds & FACT_BIT(FACT_HEAP_BLOCK) && !model->heaps)
		heap_blocks_begin(model);
	foreach_fact_kind(kind, kinds)
		vector_push(&model->observers[kind], *observer);
	model->kinds |= kinds;
	model->pairs_spans |= (kinds & SPAN_FACTS) != 0;
}

const struct model_totals *model_totals(const struct model *model)
{
	return &model->totals;
}

void model_pair_spans(struct model *model)
{
	model->pairs_spans = true;
}

void model_warn(struct model *model, fact_set kinds, const char *format, ...)
{
	AUTO_FREE char *message = with_path_aliases(FORMAT_VARARGS(format));
	if (!model->options.warn || !map_add(&model->warnings, message, strlen(message)))
		return;
	model->options.warn(model->options.context, kinds, message);
}

static void extend_loss(struct model *model, const struct ctf_stream *stream, int64_t until_ns)
{
	const struct model_input *input = input_of(model, stream->trace);
	int64_t *lost_until_ns = &input->host->lost_until_ns[input->domain];
	*lost_until_ns = MAX(*lost_until_ns, until_ns);
}

void model_notice(struct model *model, const struct ctf_notice *notice)
{
	if (notice->kind == CTF_CAVEAT || !notice->stream)
		return;
	if (notice->kind != CTF_DAMAGE && notice->has_times) {
		extend_loss(model, notice->stream, notice->end_ns);
		return;
	}
	// A gap with no known end lasts until the stream's next event.
	vector_foreach(stream, &model->broken_streams)
		if (*stream == notice->stream)
			return;
	vector_push(&model->broken_streams, notice->stream);
}

static COLD void follow_broken_streams(struct model *model)
{
	for (size_t i = model->broken_streams.count; i-- > 0;) {
		const struct ctf_stream **stream = &model->broken_streams.items[i];
		bool is_back = *stream == model->event->stream;
		extend_loss(model, *stream, model->now_ns - (is_back && model->now_ns > INT64_MIN));
		if (is_back)
			*stream = model->broken_streams.items[--model->broken_streams.count];
	}
}

static NOINLINE struct cpu *find_cpu(struct model *model, uint16_t number)
{
	struct host *host = model->binding->input->host;
	struct cpu *cpu = id_map_get(&host->cpus, number);
	if (!cpu) {
		cpu = ARENA_NEW(model->arena, struct cpu);
		*cpu = (struct cpu){ .host = host,
				     .number = number,
				     .serial = ++model->cpu_serial };
		id_map_put(&host->cpus, number, cpu);
	}
	return *vector_slot(&model->cpus_by_stream, model->event->stream->index) = cpu;
}

/* A stream seldom changes its CPU. Events that name none share one. */
static struct cpu *cpu_of_event(struct model *model)
{
	uint16_t number = number_of(model, CONTEXT_CPU, UINT16_MAX);
	uint32_t stream = model->event->stream->index;
	struct cpu *cpu =
		stream < model->cpus_by_stream.count ? model->cpus_by_stream.items[stream] : NULL;
	return likely(cpu && cpu->number == number) ? cpu : find_cpu(model, number);
}

static void count_ties(struct model *model)
{
	if (likely(model->now_ns > model->latest_ns)) {
		model->latest_ns = model->now_ns;
		model->ties = model->latest_ties = 0;
	} else if (model->now_ns == model->latest_ns && model->latest_ties != NO_EVENT) {
		model->ties = ++model->latest_ties;
	} else if (model->first_ns == INT64_MAX) {
		model->first_ns = model->latest_ns = model->now_ns;
		model->ties = model->latest_ties = 0;
	} else {
		model->ties = NO_EVENT;
	}
}

void model_take(struct model *model, const struct ctf_event *event)
{
	const struct binding *binding = model->bindings.items[event->class->index];
	model->totals.events++;
	model->event = event;
	model->now_ns = event->time_ns;
	count_ties(model);
	if (unlikely(model->broken_streams.count))
		follow_broken_streams(model);
	if (unlikely(pause_is_due(model)))
		pauses_apply_due(model);
	if (unlikely(binding->defines_stacks))
		stack_table_take(model->stacks, event);
	if (unlikely(model->thread_serial >= model->sweep_at_serial))
		threads_sweep(model);

	model->binding = binding;
	model->values = event->values;
	model->cpu = cpu_of_event(model);
	model->host = model->cpu->host;
	struct thread *thread = model->thread = thread_of_event(model);
	thread->last_seen_ns = model->now_ns;
	if (unlikely(thread->state != STATE_RUNNING) && model->host->has_switches)
		thread_seen_off_cpu(model, thread);
	if (binding->is_own_code && !binding->call)
		thread->mode = MODE_USER;

	if (binding->edges.count)
		spans_take_edges(model);
	if (binding->handle)
		binding->handle(model);
	if (binding->is_own_code)
		model->thread->has_run_code = model->thread->is_followed = true;
}

bool model_pairs(const struct model *model, const struct ctf_event_class *class)
{
	const struct binding *binding = model->bindings.items[class->index];
	event_handler *handle = binding->handle;
	// An edge with no kind only mentions a span's id.
	vector_foreach(edge, &binding->edges)
		if (edge->kind)
			return true;
	return binding->call || records_are_spans(binding) || handle == on_function_entry ||
	       handle == on_function_exit || handle == on_exact_function_exit;
}

bool model_samples(const struct model *model, const struct ctf_event_class *class)
{
	event_handler *handle = model->bindings.items[class->index]->handle;
	return handle == on_sample || handle == on_java_sample;
}

bool model_accounts_for(const struct model *model, const struct ctf_event_class *class)
{
	const struct binding *binding = model->bindings.items[class->index];
	event_handler *handle = binding->handle;
	if (handle == on_switch || handle == on_waking || handle == on_wakeup)
		return binding->input->host->has_switches;
	return model_pairs(model, class) || binding->is_dump;
}

const struct stack *model_stack(struct model *model, uint64_t id)
{
	return stack_table_get(model->stacks, id);
}

static void emit_sample(struct model *model, bool is_java)
{
	struct sample sample = { .thread = model->thread,
				 .time_ns = model->now_ns,
				 .period_ns = MAX((uint64_t)number_of(model, FIELD_PERIOD, 0), 1),
				 .stack = model_stack(model, number_of(model, FIELD_STACK_ID, 0)),
				 .is_java = is_java };
	if (!sample.stack)
		return;
	model->thread->has_java_samples |= is_java;
	if (is_java || !model->thread->has_java_samples) {
		EMIT(model, SAMPLE, &sample);
	} else {
		EMIT(model, REPLACED_SAMPLE, &sample);
	}
}

void on_sample(struct model *model)
{
	emit_sample(model, false);
}

void on_java_sample(struct model *model)
{
	emit_sample(model, true);
}

static bool emit_next_stack(struct model *model, size_t *position)
{
	const struct stack *stack =
		model_emits(model, FACT_STACK) ? stack_table_next(model->stacks, position) : NULL;
	if (!stack)
		return false;
	const struct frame *frame = stack->frame;
	const struct stack_node node = { .stack = stack,
					 .caller = stack->caller,
					 .function = frame->function,
					 .file = frame->file,
					 .binary = frame->binary,
					 .depth = stack->depth,
					 .line = frame->line,
					 .is_inlined = frame->is_inlined };
	EMIT(model, STACK, &node);
	return true;
}

static void emit_all_open(struct model *model)
{
	if (model_emits(model, FACT_SPAN))
		spans_emit_open(model);
	lock_waits_emit_open(model);
	vector_foreach(thread, &model->threads) {
		if ((*thread)->is_retired)
			continue;
		thread_emit_state(model, *thread, true);
		if ((*thread)->call.entry)
			call_emit(model, *thread, SPAN_UNFINISHED);
		thread_emit_end(model, *thread);
	}
	if (model_emits(model, FACT_SPAN_TOTAL))
		span_totals_emit(model);
	for (size_t position = 0; emit_next_stack(model, &position);)
		continue;
}

/* A shallow copy of the model, with just this observer, does the emitting. */
fact_set model_emit_open(const struct model *model, const struct model_observer *observer)
{
	struct model_observer only = *observer;
	struct model copy = *model;
	copy.kinds &= observer_kinds(observer);
	foreach_fact_kind(kind, ALL_FACTS)
		copy.observers[kind] =
			(observer_vector){ .items = &only, .count = model_emits(&copy, kind) };
	emit_all_open(&copy);
	return copy.totals.kinds;
}

bool model_finish_some(struct model *model)
{
	if (model->has_ended_all)
		return (model->heaps && heap_blocks_emit_last(model->heaps)) ||
		       emit_next_stack(model, &model->emitted_stacks);
	model->has_ended_all = true;
	spans_abandon_all(model);
	lock_waits_abandon(model, NULL);
	vector_foreach(thread, &model->threads)
		thread_retire(model, *thread);
	if (model_emits(model, FACT_SPAN_TOTAL))
		span_totals_emit(model);
	return true;
}

void model_finish(struct model *model)
{
	while (model_finish_some(model))
		continue;
}

const struct thread *model_thread(const struct model *model)
{
	return model->thread;
}

const struct thread *model_next_thread(const struct model *model, size_t *position)
{
	while (*position < model->threads.count) {
		const struct thread *thread = model->threads.items[(*position)++];
		if (!thread->is_retired && thread->state != STATE_DEAD)
			return thread;
	}
	return NULL;
}

int32_t model_cpu(const struct model *model)
{
	return model->cpu->number == UINT16_MAX ? NO_ID : model->cpu->number;
}

uint32_t model_ties(const struct model *model)
{
	return model->ties;
}

enum thread_mode model_mode(const struct model *model)
{
	const struct cpu *cpu = model->cpu;
	if (model->binding->domain == IN_USER_SPACE)
		return MODE_USER;
	if (model->binding->is_trap)
		return MODE_TRAP;
	if (cpu->interrupt_depth)
		return cpu->interrupts[cpu->interrupt_depth - 1].mode;
	// Without system calls in the trace, nothing says when a thread leaves user mode.
	enum thread_mode mode = model->thread->mode;
	return mode == MODE_USER && !model->host->has_calls ? MODE_UNKNOWN : mode;
}
