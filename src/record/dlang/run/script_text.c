#include "record/dlang/run/script_text.h"

#include "base/id_map.h"
#include "base/os/clock.h"
#include "record/dlang/program.h"
#include "record/stacks/process_maps.h"
#include "record/stacks/stacks.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define FLOW_STEP 2

struct script_text {
	const struct script_options *options;
	FILE *out;
	struct text line;
	bool has_heading, holds_output;
	/* Under bufpolicy=ring: the output so far, and where each firing's begins in it. */
	struct text held;
	VECTOR(size_t) held_starts;
	struct id_map depths; /* of calls, by thread, for flowindent */
	/* NULL unless the script needs them. */
	struct process_maps *maps;
	struct stack_store *stacks;
};

struct script_text *script_text_new(const struct script *script, pid_t tree, FILE *out)
{
	struct script_text *printer = NEW(struct script_text);
	*printer = (struct script_text){ .options = &script->options,
					 .out = out,
					 .holds_output = script->options.keeps_latest };
	if (script_takes_stacks(script)) {
		printer->maps = process_maps_new();
		printer->stacks = stack_store_new(NULL);
		process_maps_follow(printer->maps, tree);
		// While it is sure to be there.
		if (script->target)
			process_maps_space(printer->maps, script->target, monotonic_ns());
	}
	return printer;
}

void script_text_free(struct script_text *printer)
{
	if (printer->maps) {
		process_maps_free(printer->maps);
		stack_store_free(printer->stacks);
	}
	id_map_fini(&printer->depths);
	text_fini(&printer->line);
	text_fini(&printer->held);
	vector_fini(&printer->held_starts);
	free(printer);
}

void script_text_poll(struct script_text *printer, struct script_run *run)
{
	if (!printer->maps)
		return;
	process_maps_poll(printer->maps);
	if (stack_store_is_full(printer->stacks))
		script_run_forget_stacks(run);
	stack_store_write(printer->stacks, WRITE_NO_STACKS);
}

static void append_frame(struct text *out, const struct frame *frame, enum symbol_style style)
{
	const char *module = basename(frame->binary);
	size_t length = strlen(module);
	if (!length) {
		text_printf(out, "%s", frame->function);
		return;
	}
	// Without a symbol, a function is named by its address in the module.
	bool is_unnamed =
		strncmp(frame->function, module, length) == 0 && frame->function[length] == '+';
	format_symbol(out, module, frame->function + (is_unnamed ? length + 1 : 0),
		      frame->is_inlined ? 0 : frame->function_offset, style);
}

static uint64_t identify_stack(void *context, const struct firing *firing,
			       const struct stack_copy *copy)
{
	struct script_text *printer = context;
	struct address_space *space =
		process_maps_space(printer->maps, firing->pid, firing->time_ns);
	return stack_store_add_copy(printer->stacks, space, firing->time_ns, copy);
}

static void name_stack(void *context, uint64_t id, size_t depth, struct text *out)
{
	struct script_text *printer = context;
	const struct frame *frames[STACK_CALL_LIMIT];
	size_t count =
		stack_store_frames(printer->stacks, id, frames, MIN(depth, ARRAY_SIZE(frames)));
	for (size_t i = 0; i < count; i++) {
		append_frame(out, frames[i], SYMBOL_EXACT);
		text_append(out, "\n", 1);
	}
}

static void name_address(void *context, pid_t pid, uint64_t time_ns, uint64_t address,
			 enum symbol_style style, struct text *out)
{
	struct script_text *printer = context;
	struct address_space *space = process_maps_space(printer->maps, pid, time_ns);
	const struct frame *frame = stack_store_frame_at(printer->stacks, space, time_ns, address);
	if (*frame->binary)
		append_frame(out, frame, style);
}

static void append_number(struct text *line, const struct value *value, int width)
{
	if (width)
		text_append(line, " ", 1);
	text_printf(line, value->is_signed ? "%*" PRId64 : "%*" PRIu64, width, value->number);
}

static void append_traced(struct text *line, const struct value *value, bool is_quiet)
{
	static const int widths[] = { [1] = 3, [2] = 5, [4] = 8, [8] = 16 };
	if (value->kind == VALUE_STACK)
		format_lines(line, value);
	else if (value->kind == VALUE_SYMBOL)
		text_printf(line, "  %-50s", value->text);
	else if (value->kind == VALUE_STRING)
		text_printf(line, is_quiet ? "%s" : "  %-33s", value->text);
	else
		append_number(line, value, is_quiet ? 0 : widths[value->size]);
}

static void append_row(struct text *line, const struct output *row)
{
	for (const struct value *value = row->values; value < row->values + row->value_count;
	     value++) {
		if (value->kind == VALUE_INTEGER) {
			append_number(line, value, value->size == sizeof(uint64_t) ? 16 : 8);
		} else if (value->kind == VALUE_STRING || value->kind == VALUE_SYMBOL) {
			text_printf(line, "  %-50s", value->text);
		} else {
			format_lines(line, value);
		}
	}
	text_append(line, "\n", 1);
}

static void append_flow(struct script_text *printer, const struct firing *firing)
{
	const struct probe_names *names = &firing->probe->names;
	bool is_entry = strcmp(names->name, "entry") == 0,
	     is_return = strcmp(names->name, "return") == 0;
	bool is_call = strcmp(names->provider, "syscall") == 0;
	uintptr_t depth = (uintptr_t)id_map_get(&printer->depths, firing->tid);
	depth -= is_return && depth;
	id_map_put(&printer->depths, firing->tid, (void *)(depth + is_entry));
	const char *arrow = is_entry	? (is_call ? "=>" : "->")
			    : is_return ? (is_call ? "<=" : "<-")
					: " |";
	bool is_plain = is_entry || is_return;
	AUTO_FREE char *flow =
		xasprintf("%*s %s %s%s%s", (int)depth * FLOW_STEP, "", arrow, names->function,
			  is_plain ? "" : ":", is_plain ? "" : names->name);
	text_printf(&printer->line, "%3u %-41s ", firing->cpu, flow);
}

static void append_probe(struct script_text *printer, const struct firing *firing)
{
	struct text *line = &printer->line;
	bool has_flow = printer->options->flowindent;
	if (!printer->has_heading && has_flow)
		text_printf(line, "%3s %-41s\n", "CPU", "FUNCTION");
	else if (!printer->has_heading)
		text_printf(line, "%3s %6s %32s\n", "CPU", "ID", "FUNCTION:NAME");
	printer->has_heading = true;
	if (has_flow) {
		append_flow(printer, firing);
		return;
	}
	char name[sizeof(struct probe_names)];
	snprintf(name, sizeof(name), "%s:%s", firing->probe->names.function,
		 firing->probe->names.name);
	text_printf(line, "%3u %6u %32s ", firing->cpu, firing->probe->id, name);
}

/* Keep the latest firings that fit bufsize, and at least the last. */
static void trim_held(struct script_text *printer)
{
	size_t *starts = printer->held_starts.items, first = 0;
	while (first + 1 < printer->held_starts.count &&
	       printer->held.length - starts[first] > printer->options->bufsize)
		first++;
	size_t cut = starts[first];
	printer->held.length -= cut;
	memmove(printer->held.bytes, printer->held.bytes + cut, printer->held.length);
	printer->held_starts.count -= first;
	for (size_t i = 0; i < printer->held_starts.count; i++)
		starts[i] = starts[first + i] - cut;
}

static void write_line(struct script_text *printer)
{
	struct text *line = &printer->line;
	if (line->length && printer->holds_output) {
		vector_push(&printer->held_starts, printer->held.length);
		text_append(&printer->held, line->bytes, line->length);
		if (printer->held.length > 2 * printer->options->bufsize)
			trim_held(printer);
	} else if (line->length) {
		fwrite(line->bytes, 1, line->length, printer->out);
	}
	line->length = 0;
}

/* The firing with no probe comes last, with the aggregations. */
static void begin_report(struct script_text *printer)
{
	if (printer->held.length) {
		trim_held(printer);
		fwrite(printer->held.bytes, 1, printer->held.length, printer->out);
	}
	printer->holds_output = false;
	fputc('\n', printer->out);
}

static void on_fault(void *context, const char *message)
{
	fflush(((struct script_text *)context)->out);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
}

static void run_command(struct script_text *printer, const struct output *output)
{
	AUTO_TEXT struct text command = { 0 };
	format_render(&command, output->format, output->values);
	write_line(printer);
	fflush(printer->out);
	if (system(command.bytes ?: "") < 0)
		on_fault(printer, "system() could not start a shell");
}

static void on_firing(void *context, const struct firing *firing)
{
	struct script_text *printer = context;
	struct text *line = &printer->line;
	bool shows_probe = firing->probe && !printer->options->quiet;
	if (!firing->probe)
		begin_report(printer);
	if (shows_probe)
		append_probe(printer, firing);
	for (size_t i = 0; i < firing->output_count; i++) {
		const struct output *output = &firing->outputs[i];
		if (output->kind == OUTPUT_PRINTF)
			format_render(line, output->format, output->values);
		else if (output->kind == OUTPUT_SYSTEM)
			run_command(printer, output);
		else if (output->kind == OUTPUT_TRACE)
			append_traced(line, output->values, printer->options->quiet);
		else
			append_row(line, output);
	}
	if (shows_probe)
		text_append(line, "\n", 1);
	write_line(printer);
}

static void on_drops(void *context, uint32_t cpu, enum drop_kind kind, uint64_t count)
{
	static const char *const kinds[] = { "", "aggregation ", "dynamic variable " };
	AUTO_FREE char *message = xasprintf("%" PRIu64 " %sdrop%s on CPU %u", count, kinds[kind],
					    count == 1 ? "" : "s", cpu);
	on_fault(context, message);
}

void script_text_connect(struct script_text *printer, struct run_settings *settings)
{
	settings->context = printer;
	settings->on_firing = on_firing;
	settings->on_fault = on_fault;
	settings->on_drops = on_drops;
	settings->identify_stack = identify_stack;
	settings->name_stack = name_stack;
	settings->name_address = name_address;
}

void script_list_probes(const struct script *script, FILE *out)
{
	fprintf(out, "%5s %10s %17s %33s %s\n", "ID", "PROVIDER", "MODULE", "FUNCTION", "NAME");
	vector_foreach(probe, &script->probes) {
		const struct probe_names *names = &(*probe)->entry.names;
		fprintf(out, "%5u %10s %17s %33s %s\n", (*probe)->entry.id, names->provider,
			names->module, names->function, names->name);
	}
}
