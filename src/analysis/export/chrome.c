/*
 * The export to Chrome's Trace Event JSON, with an event a line. The format's times are
 * microseconds in a double, so to keep the nanoseconds they count from the start of the trace.
 */
#include "analysis/export/viewer.h"
#include "base/format/number.h"
#include "base/id_map.h"
#include "print/json.h"

#include <inttypes.h>

struct chrome {
	struct viewer viewer;
	struct json_writer json;
	int64_t start_ns;
	uint64_t async_count;
	struct id_map named_cpus;
};

static void put_microseconds(struct json_writer *json, const char *key, int64_t begin_ns,
			     int64_t end_ns)
{
	uint64_t ns = elapsed_ns(begin_ns, end_ns);
	char *out = put_unsigned(json_value_room(json, key), ns / NS_PER_US);
	*out = '.';
	sink_commit(json->sink, put_3_digits(out + 1, ns % NS_PER_US));
}

/* The event's object is left open, for the caller to add to. */
static void begin_event(struct chrome *chrome, const char *phase, const char *name, int32_t pid,
			int32_t tid, int64_t time_ns)
{
	struct json_writer *json = &chrome->json;
	json_new_line(json);
	json_begin_object(json, NULL);
	json_put_string(json, "ph", phase);
	json_put_string(json, "name", name);
	json_put_int(json, "pid", pid);
	json_put_int(json, "tid", tid);
	put_microseconds(json, "ts", chrome->start_ns, time_ns);
}

static void begin_item(struct chrome *chrome, const char *phase, const struct viewer_item *item,
		       int64_t time_ns)
{
	begin_event(chrome, phase, item->name, item->thread->pid, item->thread->tid, time_ns);
	json_put_string(&chrome->json, "cat", item->category);
}

static void end_arguments_and_event(struct json_writer *json)
{
	json_end_object(json);
	json_end_object(json);
}

static void end_item(struct json_writer *json, const struct viewer_item *item)
{
	json_begin_object(json, "args");
	for (size_t i = 0; i < item->argument_count; i++) {
		const struct viewer_argument *argument = &item->arguments[i];
		json_put_field(json, argument->name, argument->field, argument->values);
	}
	if (item->file)
		json_put_string(json, FILE_ARGUMENT, item->file);
	if (item->outcome)
		json_put_string(json, OUTCOME_ARGUMENT, item->outcome);
	end_arguments_and_event(json);
}

static void put_name(struct chrome *chrome, const char *what, int32_t pid, int32_t tid,
		     const char *name)
{
	if (!*name)
		return;
	begin_event(chrome, "M", what, pid, tid, chrome->start_ns);
	json_begin_object(&chrome->json, "args");
	json_put_string(&chrome->json, "name", name);
	end_arguments_and_event(&chrome->json);
}

static void start(struct viewer *viewer, int64_t start_ns)
{
	struct chrome *chrome = (struct chrome *)viewer;
	chrome->start_ns = start_ns;
	json_begin_object(&chrome->json, NULL);
	json_begin_array(&chrome->json, "traceEvents");
}

static void put_thread(struct viewer *viewer, const struct viewer_thread *thread, const char *name,
		       const char *process_name, bool is_last)
{
	struct chrome *chrome = (struct chrome *)viewer;
	if (!is_last)
		return;
	put_name(chrome, "process_name", thread->pid, thread->tid, process_name);
	put_name(chrome, "thread_name", thread->pid, thread->tid, name);
}

static void put_slice(struct viewer *viewer, const struct viewer_item *slice)
{
	struct chrome *chrome = (struct chrome *)viewer;
	struct json_writer *json = &chrome->json;
	if (slice->pairing != PAIRED_BY_KEY && slice->pairing != PAIRED_IN_RECORD) {
		begin_item(chrome, "X", slice, slice->begin_ns);
		put_microseconds(json, "dur", slice->begin_ns, slice->end_ns);
		end_item(json, slice);
		return;
	}
	// Spans that overlap without nesting are pairs of asynchronous events, joined by an id.
	char id[24];
	*put_address(id, ++chrome->async_count) = '\0';
	begin_item(chrome, "b", slice, slice->begin_ns);
	json_put_string(json, "id", id);
	end_item(json, slice);
	begin_item(chrome, "e", slice, slice->end_ns);
	json_put_string(json, "id", id);
	json_end_object(json);
}

static void put_instant(struct viewer *viewer, const struct viewer_item *instant)
{
	struct chrome *chrome = (struct chrome *)viewer;
	begin_item(chrome, "i", instant, instant->begin_ns);
	json_put_string(&chrome->json, "s", "t"); // its scope is the thread
	end_item(&chrome->json, instant);
}

static void put_counter(struct viewer *viewer, const struct viewer_counter *counter)
{
	struct chrome *chrome = (struct chrome *)viewer;
	begin_event(chrome, "C", counter->name, counter->thread->pid, counter->thread->tid,
		    counter->time_ns);
	json_begin_object(&chrome->json, "args");
	json_put_double(&chrome->json, "value", counter->value);
	end_arguments_and_event(&chrome->json);
}

/* The format has no scheduling, so the CPUs are the threads of a process of their own. */
static void put_switch(struct viewer *viewer, const struct viewer_switch *change)
{
	struct chrome *chrome = (struct chrome *)viewer;
	if (!change->prev.tid)
		return;
	int32_t cpu_tid = CPUS_ID - 1 - (int32_t)change->cpu;
	if (!id_map_get(&chrome->named_cpus, change->cpu)) {
		AUTO_FREE char *name = xasprintf("CPU %u", change->cpu);
		put_name(chrome, "process_name", CPUS_ID, cpu_tid, "CPUs");
		put_name(chrome, "thread_name", CPUS_ID, cpu_tid, name);
		id_map_put(&chrome->named_cpus, change->cpu, chrome);
	}
	struct json_writer *json = &chrome->json;
	begin_event(chrome, "X", change->prev.name, CPUS_ID, cpu_tid, change->prev_since_ns);
	json_put_string(json, "cat", "sched");
	put_microseconds(json, "dur", change->prev_since_ns, change->time_ns);
	json_begin_object(json, "args");
	json_put_int(json, "tid", change->prev.tid);
	json_put_int(json, "end_state", change->prev_state);
	end_arguments_and_event(json);
}

static void finish(struct viewer *viewer)
{
	struct chrome *chrome = (struct chrome *)viewer;
	struct json_writer *json = &chrome->json;
	sink_put(json->sink, "\n");
	json_end_array(json);
	json_put_string(json, "displayTimeUnit", "ns");
	json_begin_object(json, "otherData");
	json_put_stringf(json, "start_ns", "%" PRId64, chrome->start_ns);
	json_end_object(json);
	json_end_object(json);
	json_end_document(json);
}

static void free_chrome(struct viewer *viewer)
{
	id_map_fini(&((struct chrome *)viewer)->named_cpus);
	free(viewer);
}

struct viewer *chrome_new(struct sink *sink)
{
	struct chrome *chrome = NEW(struct chrome);
	chrome->json.sink = sink;
	chrome->viewer = (struct viewer){ .start = start,
					  .thread = put_thread,
					  .slice = put_slice,
					  .instant = put_instant,
					  .counter = put_counter,
					  .context_switch = put_switch,
					  .finish = finish,
					  .free = free_chrome };
	return &chrome->viewer;
}
