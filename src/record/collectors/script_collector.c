#include "record/collectors/script_collector.h"

#include "record/collectors/script_events.h"
#include "record/dlang/run/script_run.h"
#include "record/kernel/machine.h"

#include <inttypes.h>
#include <string.h>

struct script_collection {
	struct collector_host *host;
	struct process_maps *maps;
	struct script_events *events;
	struct script *script;
	struct script_run *run; /* while it runs */
	uint64_t fault_count, dropped_value_count;
	bool has_dropped_records;
};

/* A `pid` of 0 means no process. With `awaits_exec`, probes may match code that is loaded later. */
static struct error *compile(const struct dtracelet *instrument, pid_t pid, bool awaits_exec,
			     uint64_t buffer_size, struct script **out)
{
	AUTO_FREE char *pid_text = xasprintf("%d", pid);
	// This is a pragma and not an option, so that the script's own pragma overrides it.
	AUTO_FREE char *preamble = xasprintf("#pragma D option bufsize=%" PRIu64 "\n",
					     MIN(buffer_size, BUFSIZE_LIMIT));
	const char *arguments[] = { instrument->id, pid_text };
	const char *zdefs = "zdefs";
	struct script_source sources[] = {
		{ .name = "", .text = preamble },
		{ .name = instrument->path,
		  .text = instrument->script,
		  .lines_before = instrument->script_line - 1 },
	};
	return script_compile(
		&(struct script_request){
			.sources = sources,
			.source_count = ARRAY_SIZE(sources),
			.arguments = { .items = arguments, .count = ARRAY_SIZE(arguments) },
			.options = { .items = &zdefs, .count = awaits_exec },
			.target = pid },
		out);
}

struct error *script_collector_check(const struct dtracelet *instrument)
{
	AUTO(script_free) struct script *script = NULL;
	TRY(compile(instrument, getpid(), true, BUFSIZE_LIMIT, &script));
	for (size_t i = 0; i < instrument->packet_count && !script_takes_stacks(script); i++) {
		const struct dtracelet_packet *packet = &instrument->packets[i];
		for (size_t j = 0; j < packet->field_count; j++)
			if (packet->fields[j].type == FIELD_STACK && !packet->stack_index)
				return error_new(ERROR_CORRUPT,
						 "%s: %s has a stack, but the script takes none: "
						 "call ustack() where it prints that record",
						 instrument->path, packet->name);
	}
	return NULL;
}

static struct error *check_privilege(void)
{
	return may_trace_kernel() ? NULL : privilege_error();
}

static void on_firing(void *context, const struct firing *firing)
{
	const struct script_collection *self = context;
	script_events_add(self->events, firing);
}

static void on_fault(void *context, const char *message)
{
	struct script_collection *self = context;
	if (!self->fault_count++)
		self->host->warn(self->host, "%s: %s", self->host->instrument->id, message);
}

static void on_miss(void *context, pid_t pid, const char *program, const char *message)
{
	const struct script_collection *self = context;
	self->host->miss(self->host, pid, program, "%s", message);
}

static void on_drops(void *context, uint32_t cpu, enum drop_kind kind, uint64_t count)
{
	struct script_collection *self = context;
	self->has_dropped_records |= kind == DROP_RECORD;
	if (kind == DROP_RECORD)
		self->host->lose(self->host, cpu, count);
	else
		self->dropped_value_count += count;
}

static struct error *open_collection(struct collector_host *host, void **state)
{
	struct script_collection *self = *state = NEW(struct script_collection);
	self->host = host;
	self->maps = process_maps_new();
	self->events = script_events_new(host, self->maps);
	return NULL;
}

static struct error *start(void *state, pid_t pid)
{
	struct script_collection *self = state;
	bool is_command = pid && !self->host->pid;
	auto_script_free(&self->script);
	TRY(compile(self->host->instrument, pid, is_command, self->host->kernel_buffer_size,
		    &self->script));
	if (script_takes_stacks(self->script))
		process_maps_follow(self->maps, pid);
	struct run_settings settings = { .tree = pid,
					 .awaits_exec = is_command,
					 .context = self,
					 .on_firing = on_firing,
					 .on_fault = on_fault,
					 .on_miss = on_miss,
					 .on_drops = on_drops };
	return script_run_start(self->script, &settings, &self->run);
}

static void warn_of_problems(struct script_collection *self)
{
	struct collector_host *host = self->host;
	const char *id = host->instrument->id;
	AUTO_VECTOR string_vector unmatched = { 0 };
	script_list_unmatched(self->script, &unmatched);
	if (unmatched.count)
		host->warn(host, "%s: %s matched no probe%s", id, unmatched.items[0],
			   unmatched.count > 1 ? ", and nor did others" : "");
	if (self->fault_count > 1)
		host->warn(host, "%s: %" PRIu64 " firings met an error, and recorded nothing", id,
			   self->fault_count);
	if (self->dropped_value_count)
		host->warn(host,
			   "%s: %" PRIu64
			   " values found no room, so records may be wrong or missing; "
			   "raise the script's dynvarsize or aggsize",
			   id, self->dropped_value_count);
}

static void stop(void *state)
{
	struct script_collection *self = state;
	if (!self->run)
		return;
	script_run_stop(self->run);
	script_run_report(self->run);
	script_events_finish(self->events);
	// After a drop, a thread that seems to be asleep may have woken.
	if (strcmp(self->host->instrument->id, "off-cpu") == 0 && !self->has_dropped_records &&
	    !self->dropped_value_count)
		script_events_end_sleeps(self->events);
	warn_of_problems(self);
	script_run_close(TAKE(self->run));
}

static void poll_script(void *state)
{
	struct script_collection *self = state;
	if (!self->run)
		return;
	process_maps_poll(self->maps);
	script_run_poll(self->run);
	if (script_run_has_exited(self->run, &(int){ 0 }))
		stop(self);
}

static void close_collection(void *state)
{
	AUTO_FREE struct script_collection *self = state;
	auto_script_run_close(&self->run);
	auto_script_free(&self->script);
	script_events_free(self->events);
	process_maps_free(self->maps);
}

const struct collector script_collector = {
	.name = "script",
	.check = check_privilege,
	.collection = &(const struct collection_operations){ .open = open_collection,
							     .start = start,
							     .poll = poll_script,
							     .stop = stop,
							     .close = close_collection },
};
