/* Makes a span of each instrument's record that has a duration, such as a `mysql` statement. */
#include "analysis/model/state.h"

struct record_binding {
	struct paired_kind *kind; /* NULL if spans are not observed */
	const struct ctf_field *timestamp, *duration;
};

/* A script can print a record elsewhere than in the thread that did the work. */
static const struct thread *worker_of(struct model *model)
{
	int32_t id = id_of(model, FIELD_TID);
	if (id == NO_ID || task_id_is(model->thread->id, id))
		return model->thread;
	return thread_find(model, (struct task_id){ NO_ID, id }, model->thread->pid_ns);
}

/* What was measured is over by the time that it is recorded, whatever its timestamp says. */
static void place_in_time(const struct model *model, struct span *span, uint64_t length_ns)
{
	uint64_t age_ns = record_age_ns(model->event, model->binding->record->timestamp, length_ns,
					elapsed_ns(model->first_ns, model->now_ns));
	age_ns = MAX(age_ns, length_ns);
	span->begin_ns = model_time_before(model, age_ns);
	span->end_ns = model_time_before(model, age_ns - length_ns);
}

void on_record(struct model *model)
{
	const struct record_binding *record = model->binding->record;
	const struct kept_event fields = { .class = model->event->class,
					   .values = (struct ctf_value *)model->values };
	struct span span = { .outcome = SPAN_NO_BEGIN,
			     .thread = worker_of(model),
			     .begin_ns = model->now_ns,
			     .end_ns = model->now_ns,
			     .pairing = PAIRED_IN_RECORD };
	if (!record->kind)
		return;
	// A negative duration can also arrive as a huge one, which no clock has had time to count.
	double length_ns = number_in_field(model->event, record->duration);
	if (length_ns >= 0 && length_ns <= (double)MIN(model->event->cycles, (uint64_t)INT64_MAX)) {
		place_in_time(model, &span, (uint64_t)length_ns);
		span.outcome = SPAN_COMPLETE;
		span.begin = &fields;
		span.is_outermost = true;
	}
	span.kind = &record->kind->public;
	span.begin_ties = NO_EVENT;
	span.end_ties = span.end_ns == model->now_ns ? model->ties : NO_EVENT;
	span_emit_whole(model, record->kind, &span);
}

/* An event X_end that has a duration ends the span X, and is not a second one. */
static bool is_paired_by_name(const struct binding *binding)
{
	vector_foreach(edge, &binding->edges)
		if (edge->kind && !edge->kind->public.is_from_rule)
			return true;
	return false;
}

void records_bind(struct model *model, struct binding *binding, const struct ctf_event_class *class)
{
	const struct definition definition = definitions_find(&model->definitions, class);
	for (size_t i = 0; model->pairs_spans && i < model->definitions.problems.count; i++)
		model_warn(model, SPAN_FACTS, "%s", model->definitions.problems.items[i]);
	struct span_fields names;
	if (binding->handle || !definition.packet ||
	    !packet_is_span(definition.instrument, definition.packet, &names))
		return;
	// The definition may disagree with the trace's metadata.
	struct record_binding record = { .timestamp = drawn_number(class, names.timestamp),
					 .duration = drawn_number(class, names.duration) };
	if (!record.duration)
		return;
	const char *name = definition.packet->event_name;
	if (model->pairs_spans && !span_rules_have(&binding->input->rules, name) &&
	    !is_paired_by_name(binding))
		record.kind = paired_kind_named(model, name);
	binding->record = arena_copy(model->arena, &record, sizeof(record));
	binding->handle = on_record;
}

bool records_are_spans(const struct binding *binding)
{
	return binding->record && binding->record->kind;
}
