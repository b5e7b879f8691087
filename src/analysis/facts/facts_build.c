/*
 * Builds the facts: one pass over a trace, with an observer that writes all that the model emits.
 */
#include "analysis/facts/facts.h"
#include "base/id_map.h"
#include "ctf/metadata/handle.h"
#include "trace/open.h"

#define WARNING_LIMIT 100

struct fact_builder {
	struct facts *facts;
	const struct facts_input *input;
	struct model *model;
	struct ctf_reader *reader;
	/* These map pointers, which live as long as the model, to the numbers given to them. */
	struct id_map constant_names, span_kinds, deferred_stacks, deferred_lock_names,
		stored_stacks;
	int64_t start_ns;
	struct fact_writer writer;
};

static uint32_t number_for(const struct id_map *map, const void *pointer)
{
	return (uintptr_t)id_map_get(map, (uintptr_t)pointer);
}

static uint32_t set_number(struct id_map *map, const void *pointer, uintptr_t number)
{
	id_map_put(map, (uintptr_t)pointer, (void *)number);
	return number;
}

static uint32_t constant_name(struct fact_builder *build, const char *name)
{
	return number_for(&build->constant_names, name)
		       ?: set_number(&build->constant_names, name,
				     dict_add_text(&build->facts->dict, name));
}

static uint32_t defer(struct fact_builder *build, struct id_map *map, const void *pointer)
{
	uint32_t number = number_for(map, pointer);
	if (number || !pointer)
		return number;
	vector_push(&build->facts->deferred, 0);
	return set_number(map, pointer, build->facts->deferred.count - 1);
}

static uint32_t file_number(struct fact_builder *build, const char *file)
{
	struct dict *dict = &build->facts->dict;
	return dict_is_crowded(dict) ? 0 : dict_add_text(dict, file);
}

#define WRITE(build, ...) \
	fact_write(&(build)->writer, (build)->facts, &(struct fact){ __VA_ARGS__ })
#define DURING(what) \
	.thread = (what)->thread->serial, .begin_ns = (what)->begin_ns, .end_ns = (what)->end_ns
#define AT(what) \
	.thread = (what)->thread->serial, .begin_ns = (what)->time_ns, .end_ns = (what)->time_ns

static void on_interval(void *context, const struct interval *interval)
{
	struct fact_builder *build = context;
	if (interval->state != STATE_UNKNOWN)
		WRITE(build, .kind = FACT_STATE, DURING(interval), .detail = interval->state,
		      .other = interval->waker ? interval->waker->serial : 0,
		      .key = interval->cpu_serial);
}

static void on_call(void *context, const struct span *call)
{
	struct fact_builder *build = context;
	// Unless its entry was lost, it was under way when a snapshot, a pack or `record -p` began.
	bool is_from_start =
		call->outcome == SPAN_NO_BEGIN && !loss_totals_any(&build->facts->totals.loss);
	if (call->outcome == SPAN_COMPLETE || call->outcome == SPAN_UNFINISHED || is_from_start)
		WRITE(build, .kind = FACT_CALL, .thread = call->thread->serial,
		      .begin_ns = is_from_start ? build->start_ns : call->begin_ns,
		      .end_ns = call->end_ns, .name = constant_name(build, call->kind->name),
		      .file = file_number(build, call->file), .detail = call_wait_ending(call),
		      .key = call_awaited(call));
}

static void on_io(void *context, const struct io *io)
{
	static const char *const operations[IO_OPERATION_COUNT] = { "read", "write", "sync" };
	struct fact_builder *build = context;
	if (io->is_from_instrument)
		WRITE(build, .kind = FACT_IO, DURING(io),
		      .name = constant_name(build, operations[io->operation]),
		      .file = file_number(build, io->file),
		      .stack = defer(build, &build->deferred_stacks, io->stack));
}

static void on_sleep(void *context, const struct sleep *sleep)
{
	struct fact_builder *build = context;
	WRITE(build, .kind = FACT_SLEEP, DURING(sleep),
	      .stack = defer(build, &build->deferred_stacks, sleep->stack));
}

static void on_lock_wait(void *context, const struct lock_wait *wait)
{
	struct fact_builder *build = context;
	WRITE(build, .kind = FACT_LOCK_WAIT, DURING(wait), .detail = wait->kind,
	      .key = wait->address, .name = defer(build, &build->deferred_lock_names, wait->name),
	      .stack = defer(build, &build->deferred_stacks, wait->stack),
	      .other = wait->holder && !wait->has_met_hold ? wait->holder->serial : 0);
}

static void on_lock_hold(void *context, const struct lock_hold *hold)
{
	struct fact_builder *build = context;
	const struct process *told = NULL;
	// A lock in shared memory is looked up by the process of its waiter.
	for (size_t i = 0; i < hold->wait_count; i++) {
		const struct thread *waiter = hold->waits[i]->thread;
		if (waiter->process != told)
			WRITE(build, .kind = FACT_LOCK_HOLD, DURING(hold), .key = hold->address,
			      .stack = defer(build, &build->deferred_stacks, hold->stack),
			      .other = waiter->process != hold->thread->process ? waiter->serial
										: 0);
		told = waiter->process;
	}
}

static void on_sample(void *context, const struct sample *sample)
{
	struct fact_builder *build = context;
	WRITE(build, .kind = FACT_SAMPLE, AT(sample), .key = sample->period_ns,
	      .stack = defer(build, &build->deferred_stacks, sample->stack));
}

static void on_mention(void *context, const struct mention *mention)
{
	struct fact_builder *build = context;
	WRITE(build, .kind = FACT_MENTION, AT(mention), .key = mention->key,
	      .name = constant_name(build, mention->field->name), .detail = mention->is_local);
}

static struct fact_span_kind *span_kind_of(struct fact_builder *build, const struct span *span)
{
	struct facts *facts = build->facts;
	uint32_t number = number_for(&build->span_kinds, span->kind);
	if (!number) {
		vector_push(&facts->span_kinds,
			    (struct fact_span_kind){
				    .name = constant_name(build, span->kind->name),
				    .field = span->key_field
						     ? constant_name(build, span->key_field->name)
						     : 0,
				    .is_from_rule = span->kind->is_from_rule });
		number = set_number(&build->span_kinds, span->kind, facts->span_kinds.count);
	}
	return &facts->span_kinds.items[number - 1];
}

static void on_span(void *context, const struct span *span)
{
	struct fact_builder *build = context;
	if (span->outcome == SPAN_NO_BEGIN)
		return;
	struct fact_span_kind *kind = span_kind_of(build, span);
	struct fact fact = { .kind = FACT_SPAN,
			     DURING(span),
			     .detail = span->outcome,
			     .name = kind->name,
			     .key = ++kind->count,
			     .other = ID_ORDINAL };
	const struct ctf_field *field = span->key_field;
	char text[FACT_TEXT_BYTES + 1];
	if (field) {
		fact.key = span->key;
		fact.other = field->is_signed ? ID_SIGNED : ID_UNSIGNED;
	}
	if (span->kind->is_from_rule &&
	    (span->outcome == SPAN_COMPLETE || span->outcome == SPAN_ACROSS_LOSS))
		fact.end_thread = model_thread(build->model)->serial;
	// The model keeps only the payload of a beginning, so an id in a context has no text.
	if (field && field->kind == CTF_TEXT &&
	    field == ctf_payload_field(span->begin->class, field->name)) {
		const struct ctf_value *id = &span->begin->values[field->slot];
		snprintf(text, sizeof(text), "%.*s", (int)MIN(id->length, FACT_TEXT_BYTES),
			 id->text);
		fact.text = text;
		fact.other = ID_TEXT;
	}
	fact_write(&build->writer, build->facts, &fact);
}

static void on_thread(void *context, const struct thread *thread)
{
	struct facts *facts = ((struct fact_builder *)context)->facts;
	while (facts->threads.count <= thread->serial)
		vector_push(&facts->threads, *facts_thread(facts, 0));
	facts->threads.items[thread->serial] =
		(struct fact_thread){ thread_label_of(thread), process_key(thread),
				      thread_is_bystander(thread) };
}

static void on_warning(void *context, const char *message)
{
	struct facts *facts = ((struct fact_builder *)context)->facts;
	if (facts->warnings.count < WARNING_LIMIT)
		vector_push(&facts->warnings, dict_add_text(&facts->dict, message));
}

/*
 * Keep the gaps in coverage for every topic that `why` uses. A topic that the trace lacks
 * altogether is not among them, since the answer itself says that.
 */
static void keep_coverage_gaps(struct facts *facts, const struct ctf_reader *reader)
{
	static const enum topic topics[] = { TOPIC_SPANS, TOPIC_SCHED, TOPIC_SYSCALLS,
					     TOPIC_LOCKS, TOPIC_IO,    TOPIC_CPU };
	AUTO(trace_coverage_free) struct trace_coverage *all = trace_coverage_read(reader);
	AUTO_VECTOR string_vector gaps = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(topics); i++)
		coverage_find_gaps(all, WHOLE_TRACE_QUESTION(topics[i]), COVERAGE_QUALIFIES, &gaps);
	vector_foreach(gap, &gaps)
		vector_push(&facts->coverage_gaps, dict_add_text(&facts->dict, *gap));
}

static void on_notice(void *context, const struct ctf_notice *notice)
{
	struct fact_builder *build = context;
	loss_totals_add(&build->facts->totals.loss, notice);
	model_notice(build->model, notice);
	if (notice->message)
		on_warning(build, notice->message);
}

static enum ctf_want on_class(void *context, const struct ctf_event_class *class)
{
	return model_meet_class(((struct fact_builder *)context)->model, class);
}

static void on_tick(void *context)
{
	const struct fact_builder *build = context;
	if (build->reader && build->input->progress)
		build->input->progress(build->input->context, ctf_reader_progress(build->reader));
}

static uint32_t store_stack(struct fact_builder *build, const struct stack *stack)
{
	uint32_t number = number_for(&build->stored_stacks, stack);
	if (number || !stack)
		return number;
	struct dict *dict = &build->facts->dict;
	const struct stored_stack named = { dict_add_frame(dict, stack->frame),
					    store_stack(build, stack->caller) };
	return set_number(&build->stored_stacks, stack, dict_add(dict, &named, sizeof(named)));
}

static void resolve_deferred(struct fact_builder *build)
{
	uint32_t *deferred = build->facts->deferred.items;
	id_map_foreach(slot, &build->deferred_stacks)
		deferred[(uintptr_t)slot->value] =
			store_stack(build, (const struct stack *)slot->id);
	id_map_foreach(slot, &build->deferred_lock_names)
		deferred[(uintptr_t)slot->value] = dict_add_text(
			&build->facts->dict, ((const struct lock_name *)slot->id)->text);
}

static void fact_builder_free(struct fact_builder *build)
{
	auto_model_free(&build->model);
	auto_ctf_reader_close(&build->reader);
	id_map_fini(&build->constant_names);
	id_map_fini(&build->span_kinds);
	id_map_fini(&build->deferred_stacks);
	id_map_fini(&build->deferred_lock_names);
	id_map_fini(&build->stored_stacks);
	free(build);
}

DEFINE_AUTO(fact_builder_free, struct fact_builder *)

struct error *facts_build(struct facts *facts, const struct facts_input *input)
{
	AUTO(fact_builder_free) struct fact_builder *build = NEW(struct fact_builder);
	build->facts = facts;
	build->input = input;
	build->model = model_new(&(struct model_options){
		.rules = input->rules, .warn = on_warning, .context = build });
	model_observe(build->model, &(struct model_observer){ .call = on_call,
							      .span = on_span,
							      .mention = on_mention,
							      .interval = on_interval,
							      .sample = on_sample,
							      .io = on_io,
							      .sleep = on_sleep,
							      .lock_wait = on_lock_wait,
							      .lock_hold = on_lock_hold,
							      .thread = on_thread,
							      .context = build });
	vector_push(&facts->deferred, 0);
	TRY(trace_open(&(struct ctf_reader_options){ .paths = &input->path,
						     .path_count = 1,
						     .notify = on_notice,
						     .meet_class = on_class,
						     .tick = on_tick,
						     .context = build },
		       &build->reader));
	model_read_coverage(build->model, build->reader);
	TRY(model_check_rules(build->model, build->reader));
	ctf_reader_start_time(build->reader, &build->start_ns);
	for (const struct ctf_event *event; (event = ctf_reader_next(build->reader));
	     facts->totals.events++)
		model_take(build->model, event);
	model_finish(build->model);

	facts->totals.has_watched_locks = model_has_watched_locks(build->model);
	resolve_deferred(build);
	keep_coverage_gaps(facts, build->reader);
	if (facts->dict.is_full)
		on_warning(build, "the trace has too many names, so some are left out");
	fact_writer_flush(&build->writer, facts);
	return NULL;
}
