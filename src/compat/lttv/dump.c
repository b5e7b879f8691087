#include "compat/lttv/dump.h"

#include "ctf/metadata/handle.h"
#include "print/fields_text.h"
#include "print/time_text.h"

/* What is the same for every event of a class. */
struct line_plan {
	const char *facility, *event_name, *trace_path;
	const struct ctf_field *cpu, *function, *call_site, *softirq;
	VECTOR(const struct ctf_field *) fields;
};

struct lttv {
	struct sink *sink;
	struct model *model;
	struct lttv_options options;
	struct arena *arena;
	string_vector roots;		  /* the folders given, made absolute */
	VECTOR(struct line_plan *) plans; /* by class index; NULL until needed */
};

static const char *const mode_names[] = {
	[MODE_UNKNOWN] = "MODE_UNKNOWN",
	[MODE_USER] = "USER_MODE",
	[MODE_SYSCALL] = "SYSCALL",
	[MODE_TRAP] = "TRAP",
	[MODE_IRQ] = "IRQ",
	[MODE_SOFTIRQ] = "SOFTIRQ",
};

struct lttv *lttv_begin(struct sink *sink, struct model *model, const struct lttv_options *options,
			const char *const *paths, size_t path_count)
{
	struct lttv *lttv = NEW(struct lttv);
	*lttv = (struct lttv){
		.sink = sink, .model = model, .options = *options, .arena = arena_new()
	};
	for (size_t i = 0; i < path_count; i++) {
		AUTO_FREE char *root = realpath(paths[i], NULL);
		vector_push(&lttv->roots, arena_strdup(lttv->arena, root ?: paths[i]));
	}
	sink_printf(sink, "Trace set contains %zu traces\n\n", path_count);
	return lttv;
}

void lttv_end(struct lttv *lttv)
{
	sink_put(lttv->sink, "End trace set\n\n");
}

void lttv_free(struct lttv *lttv)
{
	vector_foreach(plan, &lttv->plans)
		if (*plan)
			vector_fini(&(*plan)->fields);
	vector_fini(&lttv->plans);
	vector_fini(&lttv->roots);
	arena_free(lttv->arena);
	free(lttv);
}

/* To LTTV, the kernel's events and the programs' were one trace. */
static const char *root_of(const struct lttv *lttv, const char *path)
{
	vector_foreach(root, &lttv->roots)
		if (strncmp(path, *root, strlen(*root)) == 0 && path[strlen(*root)] == '/')
			return *root;
	return path;
}

static COLD const struct line_plan *add_plan(struct lttv *lttv, const struct ctf_event_class *class)
{
	while (lttv->plans.count <= class->index)
		vector_push(&lttv->plans, NULL);
	struct line_plan *plan = lttv->plans.items[class->index] =
		ARENA_NEW(lttv->arena, struct line_plan);

	const char *name = ctf_event_class_name(class), *colon = strchr(name, ':');
	bool is_kernel =
		strcmp(ctf_env_text(class->trace->metadata, "domain") ?: "", "kernel") == 0;
	plan->facility = is_kernel ? "kernel"
			 : colon   ? arena_strndup(lttv->arena, name, colon - name)
				   : "user";
	plan->event_name = colon && !is_kernel ? colon + 1 : name;
	plan->trace_path = root_of(lttv, class->trace->path);
	plan->cpu = ctf_context_field(class, "cpu_id");
	plan->function = function_field_of(class);
	plan->call_site = plan->function ? ctf_payload_field(class, "call_site") : NULL;
	plan->softirq = strstr(name, "softirq_") ? ctf_payload_field(class, "vec") : NULL;

	const struct ctf_field *payload = class->scopes[CTF_PAYLOAD];
	for (uint32_t i = 0; payload && i < payload->member_count; i++)
		if (is_plain_field(&payload->members[i]))
			vector_push(&plan->fields, &payload->members[i]);
	return plan;
}

/* A line is of the thread on the CPU, so it is never one that waits. */
static const char *status_of(const struct thread *thread)
{
	return thread->is_exiting ? "EXIT" : "RUN";
}

static struct lttv_columns columns_of(const struct lttv *lttv, const struct line_plan *plan,
				      const struct ctf_event *event)
{
	const struct thread *thread = model_thread(lttv->model);
	const struct process *process = thread->process;
	return (struct lttv_columns){
		.event = event,
		.facility = plan->facility,
		.event_name = plan->event_name,
		.cpu = plan->cpu && plan->cpu->kind == CTF_INTEGER
			       ? ctf_event_value(event, plan->cpu)->i
			       : 0,
		.pid = MAX(task_id_shown(thread->id), 0),
		.tgid = MAX(task_id_shown(process->id), 0),
		.ppid = MAX(task_id_shown(process->parent), 0),
		.name = process->executable
				?: *thread->name ? thread->name
						 : "UNNAMED",
		.brand = thread->brand ?: "UNBRANDED",
		.mode = mode_names[model_mode(lttv->model)],
		.status = status_of(thread),
	};
}

static void put_meaning(struct lttv *lttv, const struct line_plan *plan,
			const struct ctf_field *field, const struct ctf_value *value)
{
	struct sink *sink = lttv->sink;
	if (field->kind != CTF_INTEGER || field->label_count)
		return;
	if (field == plan->softirq && softirq_name(value->i))
		sink_printf(sink, " [%s]", softirq_name(value->i));
	if (field != plan->function && field != plan->call_site)
		return;

	struct symbol symbol = model_resolve(lttv->model, model_thread(lttv->model)->process,
					     value->u, field == plan->call_site)
				       .symbol;
	if (!symbol.function)
		return;
	sink_put(sink, " [");
	put_plain_string(sink, symbol.function);
	if (symbol.file) {
		sink_put(sink, " at ");
		put_plain_string(sink, basename(symbol.file));
		sink_commit(sink, put_signed(stpcpy(sink_room(sink), ":"), symbol.line));
	}
	sink_put(sink, "]");
}

static void put_fields(struct lttv *lttv, const struct line_plan *plan,
		       const struct ctf_event *event)
{
	struct sink *sink = lttv->sink;
	vector_foreach(field, &plan->fields) {
		sink_put(sink, field == plan->fields.items ? " { " : ", ");
		if (plan->fields.count > 1) {
			put_plain_string(sink, (*field)->name);
			sink_put(sink, " = ");
		}
		put_plain_value(sink, *field, event->values);
		put_meaning(lttv, plan, *field, ctf_event_value(event, *field));
	}
	sink_put(sink, plan->fields.count ? " }\n" : "\n");
}

bool lttv_print(struct lttv *lttv, const struct ctf_event *event)
{
	uint32_t index = event->class->index;
	const struct line_plan *plan = index < lttv->plans.count ? lttv->plans.items[index] : NULL;
	plan = plan ?: add_plan(lttv, event->class);
	const struct lttv_columns columns = columns_of(lttv, plan, event);
	if (lttv->options.filter && !lttv_filter_matches(lttv->options.filter, &columns))
		return false;

	struct sink *sink = lttv->sink;
	put_plain_string(sink, columns.facility);
	sink_put(sink, ".");
	put_plain_string(sink, columns.event_name);
	bool is_negative = event->time_ns < 0;
	char *out = stpcpy(sink_room(sink), is_negative ? ": -" : ": ");
	out = put_seconds(out, is_negative ? -(uint64_t)event->time_ns : (uint64_t)event->time_ns);
	sink_commit(sink, stpcpy(out, " ("));
	put_plain_string(sink, plan->trace_path);
	out = put_signed(stpcpy(sink_room(sink), "/cpu_"), columns.cpu);
	out = put_signed(stpcpy(out, "), "), columns.pid);
	sink_commit(sink, stpcpy(put_signed(stpcpy(out, ", "), columns.tgid), ", "));
	put_plain_string(sink, columns.name);
	sink_put(sink, ", ");
	put_plain_string(sink, columns.brand);
	out = put_signed(stpcpy(sink_room(sink), ", "), columns.ppid);
	out = put_address(stpcpy(out, ", "), thread_function(model_thread(lttv->model)));
	out = stpcpy(stpcpy(out, ", "), columns.mode);
	if (lttv->options.shows_status)
		out = stpcpy(stpcpy(out, " "), columns.status);
	sink_commit(sink, out);
	put_fields(lttv, plan, event);
	return true;
}
