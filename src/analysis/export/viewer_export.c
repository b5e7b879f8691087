#include "analysis/export/viewer_state.h"
#include "base/format/units.h"
#include "ctf/metadata/handle.h"

#include <math.h>

#define MAX_HOSTS (INT32_MAX / HOST_ID_STEP)

/* Without the kernel's ids, each container's threads need a range of their own, as a host's do. */
static uint64_t separate_pid_ns(struct viewer_export *export, const struct thread *thread)
{
	export->first_pid_ns = export->first_pid_ns ?: thread->pid_ns;
	return thread->id.kernel == NO_ID && thread->pid_ns != export->first_pid_ns ? thread->pid_ns
										    : 0;
}

int32_t host_id_offset(struct viewer_export *export, const struct thread *thread)
{
	const struct id_space space = { thread->host, separate_pid_ns(export, thread) };
	size_t index = 0;
	while (index < export->id_spaces.count &&
	       (export->id_spaces.items[index].host != space.host ||
		export->id_spaces.items[index].pid_ns != space.pid_ns))
		index++;
	if (index == export->id_spaces.count)
		vector_push(&export->id_spaces, space);
	export->has_other_hosts |= space.host != export->id_spaces.items[0].host;
	return (int32_t)(index % MAX_HOSTS) * HOST_ID_STEP;
}

static void write_thread(struct viewer_export *export, const struct viewer_thread *shown,
			 const struct thread *thread, bool is_last)
{
	const char *program = thread->process->executable;
	const char *name = program		      ? basename(program)
			   : shown->pid == shown->tid ? thread->name
						      : "";
	AUTO_FREE char *with_host = *name && export->has_other_hosts && thread->host_name
					    ? xasprintf("%s on %s", name, thread->host_name)
					    : NULL;
	export->viewer->thread(export->viewer, shown, thread->name, with_host ?: name, is_last);
}

static const struct viewer_thread *no_thread(struct viewer_export *export)
{
	if (!export->has_written_no_thread)
		export->viewer->thread(export->viewer, &export->no_thread, "No thread", "Trace",
				       true);
	export->has_written_no_thread = true;
	return &export->no_thread;
}

static const struct viewer_thread *shown_thread(struct viewer_export *export,
						const struct thread *thread)
{
	struct viewer_thread *shown = id_map_get(&export->threads, thread->serial);
	if (likely(shown))
		return shown;
	int32_t tid = task_id_scheduled(thread->id), pid = task_id_scheduled(thread->process->id);
	if (tid <= 0 || tid >= CPUS_ID || pid >= CPUS_ID)
		return no_thread(export);
	int32_t offset = host_id_offset(export, thread);
	shown = NEW(struct viewer_thread);
	*shown = (struct viewer_thread){ thread->serial, (pid > 0 ? pid : tid) + offset,
					 tid + offset };
	id_map_put(&export->threads, thread->serial, shown);
	write_thread(export, shown, thread, false);
	return shown;
}

static void on_thread(void *context, const struct thread_end *end)
{
	struct viewer_export *export = context;
	const struct thread *thread = end->thread;
	AUTO_FREE struct viewer_thread *shown = id_map_get(&export->threads, thread->serial);
	if (!shown)
		return;
	write_thread(export, shown, thread, true);
	id_map_put(&export->threads, thread->serial, NULL);
}

/* A field whose name is also in the class `earlier` gets the prefix "end_". */
static void add_arguments(struct viewer_export *export, const struct ctf_event_class *class,
			  const struct ctf_value *values, const struct ctf_event_class *earlier)
{
	const struct ctf_field *payload = class->scopes[CTF_PAYLOAD];
	for (uint32_t i = 0; payload && i < payload->member_count; i++) {
		const struct ctf_field *field = &payload->members[i];
		bool is_repeated = earlier && ctf_payload_field(earlier, field->name);
		vector_push(&export->arguments,
			    (struct viewer_argument){
				    is_repeated ? export->classes.items[class->index]->end_names[i]
						: field->name,
				    field, values });
	}
}

static void put_instant(struct viewer_export *export, const struct viewer_thread *thread)
{
	export->arguments.count = 0;
	add_arguments(export, export->event->class, export->event->values, NULL);
	export->viewer->instant(
		export->viewer,
		&(struct viewer_item){ .thread = thread,
				       .category = "event",
				       .name = ctf_event_class_name(export->event->class),
				       .begin_ns = export->now_ns,
				       .arguments = export->arguments.items,
				       .argument_count = export->arguments.count });
}

static void put_span(struct viewer_export *export, const struct span *span, bool is_call)
{
	if (span->end_ns < export->scope->begin_ns || span->begin_ns > export->scope->end_ns ||
	    !report_scope_has_thread(export->scope, span->thread))
		return;
	const struct viewer_thread *thread = shown_thread(export, span->thread);
	if (span->outcome == SPAN_NO_BEGIN) {
		put_instant(export, thread);
		return;
	}
	const struct ctf_event_class *begin =
		span->begin && span->begin->values ? span->begin->class : NULL;
	export->arguments.count = 0;
	if (begin)
		add_arguments(export, begin, span->begin->values, NULL);
	bool is_record = span->pairing == PAIRED_IN_RECORD;
	if (span->outcome <= SPAN_ACROSS_LOSS && span->pairing != PAIRED_AS_FUNCTION &&
	    !is_record && export->event)
		add_arguments(export, export->event->class, export->event->values, begin);
	bool may_cross_spans = is_call && span->outcome != SPAN_COMPLETE && export->event &&
			       model_pairs(export->model, export->event->class);
	int64_t begin_ns = MAX(span->begin_ns, export->start_ns);
	export->viewer->slice(export->viewer,
			      &(struct viewer_item){
				      .thread = thread,
				      .category = is_call				? "syscall"
						  : span->pairing == PAIRED_AS_FUNCTION ? "function"
											: "span",
				      .name = span->kind->name,
				      .begin_ns = begin_ns,
				      .end_ns = MAX(span->end_ns, begin_ns),
				      .pairing = span->pairing,
				      .depth = span->depth,
				      .is_call = is_call,
				      .may_cross_spans = may_cross_spans || is_record,
				      .arguments = export->arguments.items,
				      .argument_count = export->arguments.count,
				      .file = span->file,
				      .outcome = span->outcome == SPAN_COMPLETE
							 ? NULL
							 : span_outcome_names[span->outcome],
			      });
}

static void on_call(void *export, const struct span *call)
{
	put_span(export, call, true);
}

static void on_span(void *export, const struct span *span)
{
	put_span(export, span, false);
}

struct viewer_export *viewer_export_new(struct viewer *viewer, struct model *model,
					const struct report_scope *scope)
{
	struct viewer_export *export = NEW(struct viewer_export);
	*export = (struct viewer_export){ .viewer = viewer,
					  .model = model,
					  .scope = scope,
					  .arena = arena_new(),
					  .no_thread = { 0, NO_THREAD_ID, NO_THREAD_ID } };
	model_observe(model, &(struct model_observer){ .call = on_call,
						       .span = on_span,
						       .thread = on_thread,
						       .context = export });
	return export;
}

void viewer_export_free(struct viewer_export *export)
{
	export->viewer->free(export->viewer);
	id_map_free_values(&export->threads);
	id_map_fini(&export->cpus);
	vector_fini(&export->classes);
	vector_fini(&export->id_spaces);
	vector_fini(&export->arguments);
	definitions_fini(&export->definitions);
	arena_free(export->arena);
	free(export);
}

typedef VECTOR(struct plotted_field) plotted_field_vector;

static void add_plot(plotted_field_vector *plots, struct plotted_field plot)
{
	if (plot.value && plot.value->kind <= CTF_FLOAT)
		vector_push(plots, plot);
}

/* What an instrument plots, a program's counter, and the contexts that are performance counters. */
static void find_plots(struct viewer_export *export, const struct ctf_event_class *class,
		       struct class_use *use)
{
	AUTO_VECTOR plotted_field_vector plots = { 0 };
	const struct dtracelet *instrument =
		definitions_find(&export->definitions, class).instrument;
	const struct dtracelet_graph *graph;
	for (size_t i = 0; instrument && (graph = instrument_graph(instrument, i)); i++)
		for (const struct dtracelet_plot *plot = graph->plots;
		     plot && plot < graph->plots + graph->plot_count; plot++)
			add_plot(&plots, (struct plotted_field){ plot->title ?: plot->field,
								 drawn_field(class, plot->field),
								 drawn_field(class, graph->key) });

	const struct ctf_field *counter = ctf_payload_field(class, "counter");
	use->is_counter = counter && counter->kind <= CTF_FLOAT &&
			  class->scopes[CTF_PAYLOAD]->member_count == 1;
	if (use->is_counter)
		add_plot(&plots,
			 (struct plotted_field){ ctf_event_class_name(class), counter, NULL });

	const struct ctf_field *contexts = class->scopes[CTF_COMMON_CONTEXT];
	for (uint32_t i = 0; contexts && i < contexts->member_count; i++) {
		const struct ctf_field *field = &contexts->members[i];
		bool is_of_cpu = starts_with(field->name, "perf_cpu_");
		if (is_of_cpu || starts_with(field->name, "perf_thread_"))
			add_plot(&plots, (struct plotted_field){
						 field->name, field,
						 is_of_cpu ? drawn_field(class, "cpu_id")
							   : drawn_field(class, "vtid")
								     ?: drawn_field(class, "tid") });
	}
	use->plot_count = plots.count;
	if (plots.count)
		use->plots =
			arena_copy(export->arena, plots.items, plots.count * sizeof(*plots.items));
}

enum ctf_want viewer_export_meet_class(void *context, const struct ctf_event_class *class)
{
	struct viewer_export *export = context;
	const char *name = ctf_event_class_name(class);
	struct class_use *use = *vector_slot(&export->classes, class->index) =
		ARENA_NEW(export->arena, struct class_use);
	use->has_no_thread = strcmp(name, FRAME_EVENT) == 0 || strcmp(name, STACK_EVENT) == 0;
	const struct ctf_field *payload = class->scopes[CTF_PAYLOAD];
	use->end_names =
		ARENA_ARRAY(export->arena, const char *, payload ? payload->member_count : 0);
	for (uint32_t i = 0; payload && i < payload->member_count; i++)
		use->end_names[i] = arena_printf(export->arena, "end_%s", payload->members[i].name);
	scheduling_meet_class(export, class, use);
	find_plots(export, class, use);
	return CTF_WANT_FIELDS;
}

void viewer_export_notice(void *context, const struct ctf_notice *notice)
{
	struct viewer_export *export = context;
	export->was_damaged_at_opening |= !export->is_started && notice->kind == CTF_DAMAGE;
	if (notice->kind == CTF_CAVEAT || !export->is_started)
		return;
	const char *what = notice->kind == CTF_LOST_PACKETS ? "packets" : "events";
	AUTO_FREE char *name =
		notice->kind == CTF_DAMAGE
			? xstrdup("Damaged: events are missing")
			: xasprintf("Lost: %s %s",
				    notice->count ? format_count(notice->count).text : "some",
				    what);
	int64_t time_ns = notice->has_times ? notice->begin_ns : export->now_ns;
	export->viewer->instant(
		export->viewer,
		&(struct viewer_item){ .thread = no_thread(export),
				       .category = "loss",
				       .name = name,
				       .begin_ns = MAX(time_ns, export->start_ns) });
}

static void put_counters(struct viewer_export *export, const struct class_use *use,
			 const struct viewer_thread *thread)
{
	for (size_t i = 0; i < use->plot_count; i++) {
		const struct plotted_field *plot = &use->plots[i];
		double value = number_in_field(export->event, plot->value);
		AUTO_FREE char *name =
			plot->key ? xasprintf("%s (%s %s)", plot->title, plot->key->name,
					      text_of_value(export->event, plot->key).text)
				  : NULL;
		if (isfinite(value))
			export->viewer->counter(export->viewer, &(struct viewer_counter){
									thread, name ?: plot->title,
									export->now_ns, value });
	}
}

static void take_event(struct viewer_export *export)
{
	const struct ctf_event_class *class = export->event->class;
	const struct class_use *use = export->classes.items[class->index];
	export->now_ns = MAX(export->event->time_ns, export->start_ns);
	model_take(export->model, export->event);
	const struct thread *thread = model_thread(export->model);
	if ((use->sched_role && scheduling_take(export, use)) || !export_is_in_range(export) ||
	    !report_scope_has_thread(export->scope, thread))
		return;
	const struct viewer_thread *shown =
		use->has_no_thread ? no_thread(export) : shown_thread(export, thread);
	put_counters(export, use, shown);
	bool is_plotted =
		use->is_counter &&
		isfinite(number_in_field(export->event, ctf_payload_field(class, "counter")));
	if (!is_plotted && !model_pairs(export->model, class))
		put_instant(export, shown);
}

void viewer_export_run(struct viewer_export *export, struct ctf_reader *reader,
		       const struct sink *sink)
{
	ctf_reader_start_time(reader, &export->start_ns);
	export->now_ns = export->start_ns;
	export->viewer->start(export->viewer, export->start_ns);
	export->is_started = true;
	if (export->was_damaged_at_opening)
		viewer_export_notice(export, &(struct ctf_notice){ .kind = CTF_DAMAGE });
	while (!sink->os_errno && (export->event = ctf_reader_next(reader)))
		take_event(export);
	export->event = NULL;
	scheduling_finish(export);
	model_finish(export->model);
	if (export->viewer->finish)
		export->viewer->finish(export->viewer);
}
