#include "analysis/timeline/builder.h"

#include "base/format/units.h"
#include "base/hash.h"
#include "base/os/paths.h"
#include "ctf/metadata/handle.h"

#include <string.h>

static const uint8_t doubt_of_outcome[SPAN_OUTCOME_COUNT] = {
	[SPAN_ACROSS_LOSS] = DOUBT_ACROSS_LOSS,
	[SPAN_UNFINISHED] = DOUBT_UNFINISHED,
	[SPAN_ID_REUSED] = DOUBT_UNFINISHED,
	[SPAN_NO_BEGIN] = DOUBT_NO_BEGIN,
};

/* The rows of a thread's states, in the order of painting: what is usually brief goes on top. */
static const struct {
	const char *name;
	size_t row;
} states[STATE_DEAD] = {
	[STATE_UNKNOWN] = { "Unknown", 0 },
	[STATE_BLOCKED] = { "Blocked", 1 },
	[STATE_RUNNABLE] = { "Waiting for a CPU", 2 },
	[STATE_RUNNING] = { "Running", 3 },
};

static uint32_t label_of(struct builder *builder, const char *name, const char *detail)
{
	struct dict *dict = &builder->timeline->dict;
	return dict_add_label(
		dict, (struct label){
			      .name = dict_add_text(dict, name),
			      .detail = dict_is_crowded(dict) ? 0 : dict_add_text(dict, detail) });
}

static struct item slice_of(const struct builder *builder, int64_t begin_ns, int64_t end_ns,
			    uint32_t label)
{
	int64_t origin_ns = builder->timeline->totals.origin_ns;
	return (struct item){ .begin_ns = timeline_offset(origin_ns, begin_ns),
			      .end_ns = timeline_offset(origin_ns, end_ns),
			      .label = label };
}

/* A span and an interval both have these members. */
#define SLICE_OF(builder, fact, label)                                          \
	with_events(slice_of(builder, (fact)->begin_ns, (fact)->end_ns, label), \
		    (fact)->begin_ties, (fact)->end_ties)

static ALWAYS_INLINE struct item with_events(struct item item, uint32_t begin_ties,
					     uint32_t end_ties)
{
	item.first.ties = begin_ties;
	item.last.ties = end_ties;
	return item;
}

/* An item for the current event, with no length. */
static ALWAYS_INLINE struct item mark_of(const struct builder *builder, uint32_t label,
					 double value)
{
	return (struct item){ builder->now_ns, builder->now_ns, value, label,
			      .first.ties = model_ties(builder->model) };
}

static COLD uint32_t add_span_label(struct builder *builder, const struct span *span, size_t slot)
{
	struct dict *dict = &builder->timeline->dict;
	return *vector_slot(&builder->kind_labels, slot) = dict_add_label(
		       dict, (struct label){ .name = dict_add_text(dict, span->kind->name),
					     .doubt = doubt_of_outcome[span->outcome] });
}

static uint32_t span_label(struct builder *builder, const struct span *span)
{
	size_t slot = (size_t)span->kind->index * DOUBT_COUNT + doubt_of_outcome[span->outcome];
	uint32_t label = slot < builder->kind_labels.count ? builder->kind_labels.items[slot] : 0;
	return label ?: add_span_label(builder, span, slot);
}

static NOINLINE uint32_t add_file_label(struct builder *builder, uint32_t label, const char *file)
{
	struct dict *dict = &builder->timeline->dict;
	if (dict_is_crowded(dict))
		return label;
	struct label with_file = *dict_label(dict, label);
	with_file.detail = dict_add_text(dict, file);
	return dict_add_label(dict, with_file);
}

static uint32_t label_with_file(struct builder *builder, uint32_t label, const struct span *call)
{
	struct file_label *known =
		&builder->file_labels[(call->file_serial * 4 + label) % FILE_LABELS];
	if (unlikely(known->file_serial != call->file_serial || known->plain != label))
		*known = (struct file_label){ call->file_serial, label,
					      add_file_label(builder, label, call->file) };
	return known->with_file;
}

static void on_call(void *context, const struct span *call)
{
	struct builder *builder = context;
	uint32_t label = span_label(builder, call);
	if (call->file)
		label = label_with_file(builder, label, call);
	track_writer_queue(&builder->writer, WRITE_ITEM,
			   builder_thread_lane(builder, call->thread, LANE_CALLS), 0,
			   SLICE_OF(builder, call, label));
}

/* Find or make the lane of this name that belongs to the thread's whole process. */
static struct lane *process_lane(struct builder *builder, const struct thread *thread,
				 enum lane_kind kind, uint32_t label)
{
	uint32_t name = dict_label(&builder->timeline->dict, label)->name;
	return builder_shared_lane(
		builder, hash_add(hash_add(0, name), process_order(thread)),
		(struct lane_description){ .kind = kind,
					   .display = kind == LANE_COUNTER ? DISPLAY_PLOT
									   : DISPLAY_SLICES,
					   .host = builder_host(builder, thread),
					   .thread = builder_owner(builder, thread)->number,
					   .name = name });
}

static void on_span(void *context, const struct span *span)
{
	struct builder *builder = context;
	if (unlikely(span->pairing == PAIRED_IN_RECORD))
		return; // its instrument draws it
	struct item item = SLICE_OF(builder, span, span_label(builder, span));
	enum lane_kind kind = span->outcome == SPAN_NO_BEGIN	    ? LANE_EVENTS
			      : span->pairing == PAIRED_BY_KEY	    ? LANE_ASYNC
			      : span->pairing == PAIRED_AS_FUNCTION ? LANE_FUNCTIONS
								    : LANE_SPANS;
	if (kind == LANE_ASYNC)
		track_writer_queue(&builder->writer, WRITE_SLICE,
				   process_lane(builder, span->thread, kind, item.label), 0, item);
	else if (kind == LANE_EVENTS)
		track_writer_queue(&builder->writer, WRITE_ITEM,
				   builder_thread_lane(builder, span->thread, kind), 0,
				   mark_of(builder, item.label, 0));
	else
		track_writer_queue(&builder->writer, WRITE_SLICE,
				   builder_thread_lane(builder, span->thread, kind), span->depth,
				   item);
}

static uint32_t cpu_label(struct builder *builder, struct lane_owner *owner,
			  const struct thread *thread)
{
	struct dict *dict = &builder->timeline->dict;
	enum doubt doubt = thread_is_bystander(thread) ? DOUBT_NOT_FOLLOWED : DOUBT_NONE;
	if (!owner->cpu_label || owner == &builder->overflow || owner->cpu_doubt != doubt ||
	    strcmp(owner->cpu_name, thread->name) != 0) {
		memcpy(owner->cpu_name, thread->name, sizeof(owner->cpu_name));
		owner->cpu_doubt = doubt;
		char id[16];
		snprintf(id, sizeof(id), "%d", task_id_shown(thread->id));
		owner->cpu_label = dict_add_label(
			dict, (struct label){ .name = dict_add_text(dict, thread->name),
					      .detail = dict_add_text(dict, id),
					      .doubt = doubt,
					      .thread = owner->number });
	}
	return owner->cpu_label;
}

/* Returns NULL unless the current event is a context switch that names its CPU. */
static struct lane *cpu_lane(struct builder *builder);

static void on_interval(void *context, const struct interval *interval)
{
	struct builder *builder = context;
	const struct thread *thread = interval->thread;
	if (task_id_shown(thread->id) <= 0)
		return;
	struct item item = SLICE_OF(builder, interval, builder->state_labels[interval->state]);
	track_writer_queue(&builder->writer, WRITE_ITEM,
			   builder_thread_lane(builder, thread, LANE_STATES),
			   states[interval->state].row, item);
	if (interval->state != STATE_RUNNING)
		return;
	struct lane_owner *owner = builder_owner(builder, thread);
	struct lane *cpu = interval->is_cut ? owner->cpu : cpu_lane(builder);
	// A bystander can leave a CPU, and come to another, with no switch in the trace.
	if (thread_is_bystander(thread) && (interval->is_cut || cpu != owner->cpu))
		return;
	item.label = cpu_label(builder, owner, thread);
	track_writer_queue(&builder->writer, WRITE_ITEM, cpu, 0, item);
}

static void on_sample(void *context, const struct sample *sample)
{
	((struct builder *)context)->sample_value = (double)sample->period_ns;
}

static void on_replaced_sample(void *context, const struct sample *sample)
{
	((struct builder *)context)->sample_value = -(double)sample->period_ns;
}

static void draw_switch(struct builder *builder, struct class_handler *handler)
{
	(void)handler;
	builder_owner(builder, model_thread(builder->model))->cpu = cpu_lane(builder);
}

static struct lane *cpu_lane(struct builder *builder)
{
	const struct class_handler *handler = builder->handlers.items[builder->event->class->index];
	if (handler->draw != draw_switch)
		return NULL;
	uint16_t number = ctf_event_value(builder->event, handler->field)->u;
	struct lane **lane = vector_slot(&builder->cpu_lanes, builder->event->stream->index);
	if (unlikely(!*lane || (*lane)->info.order != number))
		*lane = builder_shared_lane(
			builder, number,
			(struct lane_description){
				.kind = LANE_CPU,
				.display = DISPLAY_SLICES,
				.host = builder_host(builder, model_thread(builder->model)),
				.order = number });
	return *lane;
}

static void draw_mark(struct builder *builder, struct class_handler *handler)
{
	track_writer_queue(&builder->writer, WRITE_ITEM,
			   builder_thread_lane(builder, model_thread(builder->model), LANE_EVENTS),
			   0, mark_of(builder, handler->label, 0));
}

static void draw_counter(struct builder *builder, struct class_handler *handler)
{
	const struct thread *thread = model_thread(builder->model);
	track_writer_queue(
		&builder->writer, WRITE_VALUE,
		process_lane(builder, thread, LANE_COUNTER, handler->label), 0,
		mark_of(builder, handler->label, number_in_field(builder->event, handler->field)));
}

/*
 * Copy a stack into the dictionary, and return its number. Callers are defined first, so they have
 * normally been copied already. The exception is the root that the model puts in place of callers
 * that were lost, which has the id 0.
 */
static uint32_t copy_stack(struct timeline *timeline, const struct stack *stack)
{
	struct dict *dict = &timeline->dict;
	uintptr_t number = stack ? (uintptr_t)id_map_get(&timeline->stacks, stack->id) : 0;
	if (number || !stack || dict->is_full)
		return number;
	const struct stored_stack copy = { .frame = dict_add_frame(dict, stack->frame),
					   .caller = copy_stack(timeline, stack->caller) };
	number = dict_add(dict, &copy, sizeof(copy));
	if (stack->id)
		id_map_put(&timeline->stacks, stack->id, (void *)number);
	return number;
}

/* The model's stacks are freed with it, so the timeline needs copies of its own to cache. */
static void keep_stack(struct builder *builder, struct class_handler *handler)
{
	copy_stack(builder->timeline,
		   model_stack(builder->model, ctf_event_value(builder->event, handler->field)->u));
}

static enum ctf_want meet_class(void *context, const struct ctf_event_class *class)
{
	struct builder *builder = context;
	struct class_handler *handler = ARENA_NEW(builder->arena, struct class_handler);
	*vector_slot(&builder->handlers, class->index) = handler;

	const char *name = ctf_event_class_name(class);
	const struct ctf_field *payload = class->scopes[CTF_PAYLOAD];
	const struct ctf_field *counter = ctf_payload_field(class, "counter");
	const struct ctf_field *cpu = ctf_context_of_kind(class, "cpu_id", CTF_INTEGER);
	const struct ctf_field *id = ctf_payload_field(class, "id");
	handler->label = label_of(builder, name, NULL);
	if (instrument_bind_class(builder, class, handler))
		return CTF_WANT_FIELDS;
	if (strcmp(name, "sched_switch") == 0 && cpu) {
		handler->draw = draw_switch;
		handler->field = cpu;
	} else if (counter && counter->kind <= CTF_FLOAT && payload->member_count == 1) {
		handler->draw = draw_counter;
		handler->field = counter;
	} else if (strcmp(name, STACK_EVENT) == 0 && id && id->kind == CTF_INTEGER) {
		handler->draw = keep_stack;
		handler->field = id;
	} else if (strcmp(name, FRAME_EVENT) != 0 && !model_accounts_for(builder->model, class)) {
		handler->draw = draw_mark;
	}
	return CTF_WANT_FIELDS;
}

static void draw_loss(struct builder *builder, const struct ctf_notice *notice)
{
	struct timeline *timeline = builder->timeline;
	const char *noun = notice->kind == CTF_LOST_PACKETS ? "packet" : "event";
	AUTO_FREE char *path =
		with_path_aliases(xstrdup(notice->stream ? notice->stream->path : "the trace"));
	const char *file = path;
	size_t root_length = strlen(timeline->path);
	if (strncmp(file, timeline->path, root_length) == 0 && file[root_length] == '/')
		file += root_length + 1;
	AUTO_FREE char *detail =
		notice->count ? xasprintf("%s %s%s in %s", format_count(notice->count).text, noun,
					  notice->count == 1 ? "" : "s", file)
			      : xasprintf("an unknown number in %s", file);
	struct item item = slice_of(
		builder, notice->begin_ns, notice->end_ns,
		label_of(builder, notice->kind == CTF_DAMAGE ? "Damage" : "Lost events", detail));
	if (!notice->has_times)
		item.begin_ns = item.end_ns = builder->now_ns;
	builder->last_end_ns = MAX(builder->last_end_ns, item.end_ns);
	if (!builder->loss)
		builder->loss = lane_new(
			timeline, (struct lane_description){
					  .kind = LANE_LOSS,
					  .display = DISPLAY_LOSS,
					  .name = dict_add_text(&timeline->dict, "Lost events") });
	track_writer_queue(&builder->writer, WRITE_SLICE, builder->loss, 0, item);
}

static void on_notice(void *context, const struct ctf_notice *notice)
{
	struct builder *builder = context;
	struct timeline *timeline = builder->timeline;
	if (notice->kind == CTF_LOST_EVENTS)
		timeline->totals.discarded += notice->count;
	if (notice->kind == CTF_CAVEAT)
		return;
	if (timeline->totals.events)
		draw_loss(builder, notice);
	else if (builder->early_losses.count < TIMELINE_WARNING_LIMIT)
		vector_push(&builder->early_losses, *notice);
}

static struct model_observer observer_of(struct builder *builder)
{
	return (struct model_observer){ .call = on_call,
					.span = on_span,
					.interval = on_interval,
					.sample = on_sample,
					.replaced_sample = on_replaced_sample,
					.context = builder };
}

struct builder *builder_new(struct timeline *timeline, struct pass *pass)
{
	struct builder *builder = NEW(struct builder);
	builder->timeline = builder->writer.timeline = timeline;
	builder->arena = arena_new();
	builder->pass = pass;
	builder->model = pass_add_model(pass);
	pass->meet_class = meet_class;
	pass->notify = on_notice;
	pass->context = builder;
	struct model_observer observer = observer_of(builder);
	observer.thread = owner_retire;
	model_observe(builder->model, &observer);
	for (size_t state = 0; state < ARRAY_SIZE(states); state++)
		builder->state_labels[state] = label_of(builder, states[state].name, NULL);
	return builder;
}

void builder_free(struct builder *builder)
{
	track_writer_fini(&builder->writer);
	definitions_fini(&builder->definitions);
	vector_fini(&builder->handlers);
	vector_fini(&builder->owners);
	vector_fini(&builder->live_owners);
	vector_fini(&builder->kind_labels);
	vector_fini(&builder->early_losses);
	vector_fini(&builder->cpu_lanes);
	id_map_fini(&builder->shared_lanes);
	id_map_fini(&builder->color_labels);
	id_map_fini(&builder->hosts);
	id_map_fini(&builder->host_counts);
	arena_free(builder->arena);
	free(builder);
}

static COLD void begin_at(struct builder *builder, int64_t origin_ns)
{
	builder->timeline->totals.origin_ns = origin_ns;
	vector_foreach(loss, &builder->early_losses)
		draw_loss(builder, loss);
}

static COLD void widen_cells(struct activity *activity)
{
	uint64_t *counts = activity->counts;
	for (size_t i = 0; i < ACTIVITY_CELLS; i++)
		counts[i] = i < ACTIVITY_CELLS / 2 ? counts[2 * i] + counts[2 * i + 1] : 0;
	activity->shift++;
}

static ALWAYS_INLINE void take(struct builder *builder, const struct ctf_event *event)
{
	struct timeline *timeline = builder->timeline;
	if (unlikely(!timeline->totals.events++))
		begin_at(builder, event->time_ns);
	builder->event = event;
	builder->now_ns = timeline_offset(timeline->totals.origin_ns, event->time_ns);
	builder->last_end_ns = MAX(builder->last_end_ns, builder->now_ns);
	struct activity *activity = &timeline->totals.activity;
	while (unlikely(builder->now_ns >> activity->shift >= ACTIVITY_CELLS))
		widen_cells(activity);
	activity->counts[builder->now_ns >> activity->shift]++;
	model_take(builder->model, event);
	struct class_handler *handler = builder->handlers.items[event->class->index];
	if (handler->draw)
		handler->draw(builder, handler);
}

size_t builder_read(struct builder *builder, size_t limit)
{
	struct ctf_reader *reader = builder->pass->reader;
	size_t count = 0;
	track_writer_begin(&builder->writer);
	for (const struct ctf_event *event; count < limit && (event = ctf_reader_next(reader));
	     count++)
		take(builder, event);
	track_writer_end(&builder->writer);
	return count;
}

static void reach(struct builder *builder, int64_t until_ns)
{
	struct timeline *timeline = builder->timeline;
	struct timeline_totals *totals = &timeline->totals;
	totals->read_to_ns = until_ns;
	totals->end_ns = MAX(totals->end_ns, until_ns);
	timeline->round++;
	if (timeline->dict.is_full)
		timeline_warn(timeline, "names and stacks fill %d MiB, so later ones are left out",
			      DICT_LIMIT_MIB);
}

void builder_publish(struct builder *builder, int64_t until_ns)
{
	struct model_observer observer = observer_of(builder);
	track_writer_flush(&builder->writer);
	reach(builder, MAX(until_ns, builder->now_ns + 1));
	builder->timeline->totals.facts.kinds |= model_emit_open(builder->model, &observer);
	track_writer_flush_as_open(&builder->writer, builder->timeline->totals.read_to_ns);
	owners_refresh(builder);
}

void builder_finish(struct builder *builder)
{
	struct timeline *timeline = builder->timeline;
	if (!timeline->totals.events && builder->early_losses.count)
		begin_at(builder, builder->early_losses.items[0].begin_ns);
	pass_finish(builder->pass);
	track_writer_flush(&builder->writer);
	timeline->totals.end_ns = 0;
	reach(builder, builder->last_end_ns + 1);
	timeline->totals.lanes_version++;
	timeline_spill(timeline);
}
