/* One pass over a trace, with an observer that writes down all that the model says. */
#include "analysis/facts/facts.h"
#include "base/id_map.h"
#include "ctf/metadata/handle.h"
#include "trace/open.h"

#include <string.h>

#define WARNING_LIMIT 100

struct gathering {
	struct facts *facts;
	const struct facts_source *source;
	struct model *model;
	struct ctf_reader *reader;
	/* The values of these are numbers, and the ids pointers that live as long as the model. */
	struct id_map constant_names, span_kinds, late_stacks, late_lock_names, stored_stacks;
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

static uint32_t constant_name(struct gathering *all, const char *name)
{
	return number_for(&all->constant_names, name)
		       ?: set_number(&all->constant_names, name,
				     dict_add_text(&all->facts->dict, name));
}

static uint32_t late_number(struct gathering *all, struct id_map *map, const void *pointer)
{
	uint32_t number = number_for(map, pointer);
	if (number || !pointer)
		return number;
	vector_push(&all->facts->late, 0);
	return set_number(map, pointer, all->facts->late.count - 1);
}

static uint32_t file_number(struct gathering *all, const char *file)
{
	struct dict *dict = &all->facts->dict;
	return dict_is_crowded(dict) ? 0 : dict_add_text(dict, file);
}

#define WRITE(all, ...) fact_write(&(all)->writer, (all)->facts, &(struct fact){ __VA_ARGS__ })
#define DURING(what) \
	.thread = (what)->thread->serial, .begin_ns = (what)->begin_ns, .end_ns = (what)->end_ns
#define AT(what) \
	.thread = (what)->thread->serial, .begin_ns = (what)->time_ns, .end_ns = (what)->time_ns

static void on_interval(void *context, const struct interval *interval)
{
	struct gathering *all = context;
	if (interval->state != STATE_UNKNOWN)
		WRITE(all, .kind = FACT_STATE, DURING(interval), .detail = interval->state,
		      .other = interval->waker ? interval->waker->serial : 0,
		      .key = interval->cpu_serial);
}

static void on_call(void *context, const struct span *call)
{
	struct gathering *all = context;
	// Unless its entry was lost, it was under way when a snapshot, a pack or `record -p` began.
	bool is_from_start =
		call->outcome == SPAN_NO_BEGIN && !loss_totals_any(&all->facts->totals.loss);
	if (call->outcome == SPAN_COMPLETE || call->outcome == SPAN_UNFINISHED || is_from_start)
		WRITE(all, .kind = FACT_CALL, .thread = call->thread->serial,
		      .begin_ns = is_from_start ? all->start_ns : call->begin_ns,
		      .end_ns = call->end_ns, .name = constant_name(all, call->kind->name),
		      .file = file_number(all, call->file), .detail = call_wait_ending(call),
		      .key = call_awaited(call));
}

static void on_io(void *context, const struct io *io)
{
	static const char *const operations[IO_OPERATION_COUNT] = { "read", "write", "sync" };
	struct gathering *all = context;
	if (io->is_from_instrument)
		WRITE(all, .kind = FACT_IO, DURING(io),
		      .name = constant_name(all, operations[io->operation]),
		      .file = file_number(all, io->file),
		      .stack = late_number(all, &all->late_stacks, io->stack));
}

static void on_sleep(void *context, const struct sleep *sleep)
{
	struct gathering *all = context;
	WRITE(all, .kind = FACT_BLOCK, DURING(sleep),
	      .stack = late_number(all, &all->late_stacks, sleep->stack));
}

static void on_lock_wait(void *context, const struct lock_wait *wait)
{
	struct gathering *all = context;
	WRITE(all, .kind = FACT_LOCK_WAIT, DURING(wait), .detail = wait->kind, .key = wait->address,
	      .name = late_number(all, &all->late_lock_names, wait->name),
	      .stack = late_number(all, &all->late_stacks, wait->stack),
	      .other = wait->holder && !wait->has_met_hold ? wait->holder->serial : 0);
}

static void on_lock_hold(void *context, const struct lock_hold *hold)
{
	struct gathering *all = context;
	const struct process *told = NULL;
	// A lock in shared memory is looked up by the process of its waiter.
	for (size_t i = 0; i < hold->wait_count; i++) {
		const struct thread *waiter = hold->waits[i]->thread;
		if (waiter->process != told)
			WRITE(all, .kind = FACT_LOCK_HOLD, DURING(hold), .key = hold->address,
			      .stack = late_number(all, &all->late_stacks, hold->stack),
			      .other = waiter->process != hold->thread->process ? waiter->serial
										: 0);
		told = waiter->process;
	}
}

static void on_sample(void *context, const struct sample *sample)
{
	struct gathering *all = context;
	WRITE(all, .kind = FACT_SAMPLE, AT(sample), .key = sample->period_ns,
	      .stack = late_number(all, &all->late_stacks, sample->stack));
}

static void on_mention(void *context, const struct mention *mention)
{
	struct gathering *all = context;
	WRITE(all, .kind = FACT_MENTION, AT(mention), .key = mention->key,
	      .name = constant_name(all, mention->field->name), .detail = mention->is_local);
}

static struct fact_span_kind *span_kind_of(struct gathering *all, const struct span *span)
{
	struct facts *facts = all->facts;
	uint32_t number = number_for(&all->span_kinds, span->kind);
	if (!number) {
		vector_push(&facts->span_kinds,
			    (struct fact_span_kind){
				    .name = constant_name(all, span->kind->name),
				    .field = span->key_field
						     ? constant_name(all, span->key_field->name)
						     : 0,
				    .is_from_rule = span->kind->is_from_rule });
		number = set_number(&all->span_kinds, span->kind, facts->span_kinds.count);
	}
	return &facts->span_kinds.items[number - 1];
}

static void on_span(void *context, const struct span *span)
{
	struct gathering *all = context;
	if (span->outcome == SPAN_NO_BEGIN)
		return;
	struct fact_span_kind *kind = span_kind_of(all, span);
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
		fact.ender = model_thread(all->model)->serial;
	// Only the payload is kept.
	if (field && field->kind == CTF_TEXT &&
	    field == ctf_payload_field(span->begin->class, field->name)) {
		const struct ctf_value *id = &span->begin->values[field->slot];
		snprintf(text, sizeof(text), "%.*s", (int)MIN(id->length, FACT_TEXT_BYTES),
			 id->text);
		fact.text = text;
		fact.other = ID_TEXT;
	}
	fact_write(&all->writer, all->facts, &fact);
}

static void on_thread(void *context, const struct thread *thread)
{
	struct facts *facts = ((struct gathering *)context)->facts;
	while (facts->threads.count <= thread->serial)
		vector_push(&facts->threads, *facts_thread(facts, 0));
	facts->threads.items[thread->serial] =
		(struct fact_thread){ thread_label_of(thread), process_key(thread),
				      thread_is_bystander(thread) };
}

static void on_warning(void *context, const char *message)
{
	struct facts *facts = ((struct gathering *)context)->facts;
	if (facts->warnings.count < WARNING_LIMIT)
		vector_push(&facts->warnings, dict_add_text(&facts->dict, message));
}

/* Of all that an answer draws on. What the trace lacks altogether, the answer says by itself. */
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
	struct gathering *all = context;
	loss_totals_add(&all->facts->totals.loss, notice);
	model_notice(all->model, notice);
	if (notice->message)
		on_warning(all, notice->message);
}

static enum ctf_want on_class(void *context, const struct ctf_event_class *class)
{
	return model_meet_class(((struct gathering *)context)->model, class);
}

static void on_tick(void *context)
{
	const struct gathering *all = context;
	if (all->reader && all->source->progress)
		all->source->progress(all->source->context, ctf_reader_progress(all->reader));
}

static uint32_t name_stack(struct gathering *all, const struct stack *stack)
{
	uint32_t number = number_for(&all->stored_stacks, stack);
	if (number || !stack)
		return number;
	struct dict *dict = &all->facts->dict;
	const struct stored_stack named = { dict_add_frame(dict, stack->frame),
					    name_stack(all, stack->caller) };
	return set_number(&all->stored_stacks, stack, dict_add(dict, &named, sizeof(named)));
}

static void settle_late(struct gathering *all)
{
	uint32_t *late = all->facts->late.items;
	id_map_foreach(slot, &all->late_stacks)
		late[(uintptr_t)slot->value] = name_stack(all, (const struct stack *)slot->id);
	id_map_foreach(slot, &all->late_lock_names)
		late[(uintptr_t)slot->value] = dict_add_text(
			&all->facts->dict, ((const struct lock_name *)slot->id)->text);
}

static void gathering_free(struct gathering *all)
{
	auto_model_free(&all->model);
	auto_ctf_reader_close(&all->reader);
	id_map_fini(&all->constant_names);
	id_map_fini(&all->span_kinds);
	id_map_fini(&all->late_stacks);
	id_map_fini(&all->late_lock_names);
	id_map_fini(&all->stored_stacks);
	free(all);
}

DEFINE_AUTO(gathering_free, struct gathering *)

struct error *facts_gather(struct facts *facts, const struct facts_source *source)
{
	AUTO(gathering_free) struct gathering *all = NEW(struct gathering);
	all->facts = facts;
	all->source = source;
	all->model = model_new(&(struct model_options){
		.rules = source->rules, .warn = on_warning, .context = all });
	model_observe(all->model, &(struct model_observer){ .call = on_call,
							    .span = on_span,
							    .mention = on_mention,
							    .interval = on_interval,
							    .sample = on_sample,
							    .io = on_io,
							    .sleep = on_sleep,
							    .lock_wait = on_lock_wait,
							    .lock_hold = on_lock_hold,
							    .thread = on_thread,
							    .context = all });
	vector_push(&facts->late, 0);
	TRY(trace_open(&(struct ctf_reader_options){ .paths = &source->path,
						     .path_count = 1,
						     .notify = on_notice,
						     .meet_class = on_class,
						     .tick = on_tick,
						     .context = all },
		       &all->reader));
	model_read_coverage(all->model, all->reader);
	TRY(model_check_rules(all->model, all->reader));
	ctf_reader_start_time(all->reader, &all->start_ns);
	for (const struct ctf_event *event; (event = ctf_reader_next(all->reader));
	     facts->totals.events++)
		model_take(all->model, event);
	model_finish(all->model);

	facts->totals.has_watched_locks = model_has_watched_locks(all->model);
	settle_late(all);
	keep_coverage_gaps(facts, all->reader);
	if (facts->dict.is_full)
		on_warning(all, "the trace has too many names, so some are left out");
	fact_writer_flush(&all->writer, facts);
	return NULL;
}
