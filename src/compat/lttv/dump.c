#include "compat/lttv/dump.h"

#include "base/os/paths.h"
#include "ctf/metadata/handle.h"
#include "print/fields_text.h"
#include "print/time_text.h"
#include "trace/pack_file.h"

/* What is the same for every event of a class. */
struct line_format {
	const char *facility, *event_name, *trace_path;
	const struct ctf_field *cpu, *function, *call_site, *softirq;
	VECTOR(const struct ctf_field *) fields;
};

struct lttv {
	struct sink *sink;
	struct model *model;
	struct lttv_options options;
	struct arena *arena;
	string_vector roots;		      /* the folders given, made absolute */
	VECTOR(struct line_format *) formats; /* by class index; NULL until needed */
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
		const char *folder;
		error_free(trace_folder(paths[i], &folder)); // which the reader has opened already
		AUTO_FREE char *root = realpath(folder, NULL);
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
	vector_foreach(format, &lttv->formats)
		if (*format)
			vector_fini(&(*format)->fields);
	vector_fini(&lttv->formats);
	vector_fini(&lttv->roots);
	arena_free(lttv->arena);
	free(lttv);
}

/* To LTTV, the kernel's events and the programs' were one trace. */
static const char *root_of(const struct lttv *lttv, const char *path)
{
	vector_foreach(root, &lttv->roots)
		if (starts_with(path, *root) && path[strlen(*root)] == '/')
			return *root;
	return path;
}

static COLD const struct line_format *add_format(struct lttv *lttv,
						 const struct ctf_event_class *class)
{
	struct line_format *format = *vector_slot(&lttv->formats, class->index) =
		ARENA_NEW(lttv->arena, struct line_format);

	const char *name = ctf_event_class_name(class), *colon = strchr(name, ':');
	bool is_kernel =
		strcmp(ctf_env_text(class->trace->metadata, "domain") ?: "", "kernel") == 0;
	format->facility = is_kernel ? "kernel"
			   : colon   ? arena_strndup(lttv->arena, name, colon - name)
				     : "user";
	format->event_name = colon && !is_kernel ? colon + 1 : name;
	AUTO_FREE char *root = with_path_aliases(xstrdup(root_of(lttv, class->trace->path)));
	format->trace_path = arena_strdup(lttv->arena, root);
	format->cpu = ctf_context_field(class, "cpu_id");
	format->function = function_field_of(class);
	format->call_site = format->function ? ctf_payload_field(class, "call_site") : NULL;
	format->softirq = strstr(name, "softirq_") ? ctf_payload_field(class, "vec") : NULL;

	const struct ctf_field *payload = class->scopes[CTF_PAYLOAD];
	for (uint32_t i = 0; payload && i < payload->member_count; i++)
		if (is_plain_field(&payload->members[i]))
			vector_push(&format->fields, &payload->members[i]);
	return format;
}

/* A line shows the thread that is on the CPU, so its status is never one of waiting. */
static const char *status_of(const struct thread *thread)
{
	return thread->is_exiting ? "EXIT" : "RUN";
}

static struct lttv_columns columns_of(const struct lttv *lttv, const struct line_format *format,
				      const struct ctf_event *event)
{
	const struct thread *thread = model_thread(lttv->model);
	const struct process *process = thread->process;
	return (struct lttv_columns){
		.event = event,
		.facility = format->facility,
		.event_name = format->event_name,
		.cpu = format->cpu && format->cpu->kind == CTF_INTEGER
			       ? ctf_event_value(event, format->cpu)->i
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

/* After a number, the name of the soft interrupt or the function that it stands for. */
static void put_meaning(struct lttv *lttv, const struct line_format *format,
			const struct ctf_field *field, const struct ctf_value *value)
{
	struct sink *sink = lttv->sink;
	if (field->kind != CTF_INTEGER || field->label_count)
		return;
	if (field == format->softirq && softirq_name(value->i))
		sink_printf(sink, " [%s]", softirq_name(value->i));
	if (field != format->function && field != format->call_site)
		return;

	struct symbol symbol = model_resolve(lttv->model, model_thread(lttv->model)->process,
					     value->u, field == format->call_site)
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

static void put_fields(struct lttv *lttv, const struct line_format *format,
		       const struct ctf_event *event)
{
	struct sink *sink = lttv->sink;
	vector_foreach(field, &format->fields) {
		sink_put(sink, field == format->fields.items ? " { " : ", ");
		if (format->fields.count > 1) {
			put_plain_string(sink, (*field)->name);
			sink_put(sink, " = ");
		}
		put_plain_value(sink, *field, event->values);
		put_meaning(lttv, format, *field, ctf_event_value(event, *field));
	}
	sink_put(sink, format->fields.count ? " }\n" : "\n");
}

bool lttv_print(struct lttv *lttv, const struct ctf_event *event)
{
	uint32_t index = event->class->index;
	const struct line_format *format =
		index < lttv->formats.count ? lttv->formats.items[index] : NULL;
	format = format ?: add_format(lttv, event->class);
	const struct lttv_columns columns = columns_of(lttv, format, event);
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
	put_plain_string(sink, format->trace_path);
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
	put_fields(lttv, format, event);
	return true;
}
