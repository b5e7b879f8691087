/* Trace Event JSON. Its times are microseconds in a double, so they count from the trace's start.
 */
#include "analysis/export/viewer.h"
#include "base/format/number.h"
#include "base/id_map.h"
#include "print/json.h"

#include <inttypes.h>

struct chrome {
	struct viewer viewer;
	struct sink *sink;
	int64_t start_ns;
	bool has_events;
	uint64_t async_count;
	struct id_map named_cpus;
};

static void put_string(struct chrome *chrome, const char *before, const char *string)
{
	sink_put(chrome->sink, before);
	json_put_string(&(struct json_writer){ .sink = chrome->sink }, string);
}

static void put_number(struct chrome *chrome, const char *before, int64_t number)
{
	sink_commit(chrome->sink, put_signed(stpcpy(sink_room(chrome->sink), before), number));
}

static void put_microseconds(struct chrome *chrome, const char *before, int64_t begin_ns,
			     int64_t end_ns)
{
	uint64_t ns = elapsed_ns(begin_ns, end_ns);
	char *out = put_unsigned(stpcpy(sink_room(chrome->sink), before), ns / NS_PER_US);
	*out = '.';
	sink_commit(chrome->sink, put_padded(out + 1, ns % NS_PER_US, 3));
}

/* The object is left open. */
static void open_event(struct chrome *chrome, const char *phase, const char *name, int32_t pid,
		       int32_t tid, int64_t time_ns)
{
	put_string(chrome, chrome->has_events ? ",\n{\"ph\":" : "\n{\"ph\":", phase);
	put_string(chrome, ",\"name\":", name);
	put_number(chrome, ",\"pid\":", pid);
	put_number(chrome, ",\"tid\":", tid);
	put_microseconds(chrome, ",\"ts\":", chrome->start_ns, time_ns);
	chrome->has_events = true;
}

static void open_item(struct chrome *chrome, const char *phase, const struct viewer_item *item,
		      int64_t time_ns)
{
	open_event(chrome, phase, item->name, item->thread->pid, item->thread->tid, time_ns);
	put_string(chrome, ",\"cat\":", item->category);
}

static void put_note(struct chrome *chrome, const char **separator, const char *key,
		     const char *text)
{
	if (!text)
		return;
	put_string(chrome, *separator, key);
	put_string(chrome, ":", text);
	*separator = ",";
}

static void close_with_arguments(struct chrome *chrome, const struct viewer_item *item)
{
	const char *separator = "";
	sink_put(chrome->sink, ",\"args\":{");
	for (size_t i = 0; i < item->argument_count; i++, separator = ",") {
		const struct viewer_argument *argument = &item->arguments[i];
		put_string(chrome, separator, argument->name);
		sink_put(chrome->sink, ":");
		json_put_value(&(struct json_writer){ .sink = chrome->sink }, argument->field,
			       argument->values);
	}
	put_note(chrome, &separator, FILE_ARGUMENT, item->file);
	put_note(chrome, &separator, OUTCOME_ARGUMENT, item->outcome);
	sink_put(chrome->sink, "}}");
}

static void put_name(struct chrome *chrome, const char *what, int32_t pid, int32_t tid,
		     const char *name)
{
	if (!*name)
		return;
	open_event(chrome, "M", what, pid, tid, chrome->start_ns);
	put_string(chrome, ",\"args\":{\"name\":", name);
	sink_put(chrome->sink, "}}");
}

static void start(struct viewer *viewer, int64_t start_ns)
{
	struct chrome *chrome = (struct chrome *)viewer;
	chrome->start_ns = start_ns;
	sink_put(chrome->sink, "{\"traceEvents\":[");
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
	if (slice->pairing != PAIRED_BY_KEY) {
		open_item(chrome, "X", slice, slice->begin_ns);
		put_microseconds(chrome, ",\"dur\":", slice->begin_ns, slice->end_ns);
		close_with_arguments(chrome, slice);
		return;
	}
	open_item(chrome, "b", slice, slice->begin_ns);
	sink_printf(chrome->sink, ",\"id\":\"0x%" PRIx64 "\"", ++chrome->async_count);
	close_with_arguments(chrome, slice);
	open_item(chrome, "e", slice, slice->end_ns);
	sink_printf(chrome->sink, ",\"id\":\"0x%" PRIx64 "\"}", chrome->async_count);
}

static void put_instant(struct viewer *viewer, const struct viewer_item *instant)
{
	struct chrome *chrome = (struct chrome *)viewer;
	open_item(chrome, "i", instant, instant->begin_ns);
	sink_put(chrome->sink, ",\"s\":\"t\"");
	close_with_arguments(chrome, instant);
}

static void put_counter(struct viewer *viewer, const struct viewer_counter *counter)
{
	struct chrome *chrome = (struct chrome *)viewer;
	open_event(chrome, "C", counter->name, counter->thread->pid, counter->thread->tid,
		   counter->time_ns);
	char *out = stpcpy(sink_room(chrome->sink), ",\"args\":{\"value\":");
	sink_commit(chrome->sink, stpcpy(put_exact(out, counter->value), "}}"));
}

/* The format has no scheduling, so the CPUs are the threads of a process of their own. */
static void put_switch(struct viewer *viewer, const struct viewer_switch *change)
{
	struct chrome *chrome = (struct chrome *)viewer;
	if (!change->prev.tid)
		return;
	int32_t lane = CPUS_ID - 1 - (int32_t)change->cpu;
	if (!id_map_get(&chrome->named_cpus, change->cpu)) {
		AUTO_FREE char *name = xasprintf("CPU %u", change->cpu);
		put_name(chrome, "process_name", CPUS_ID, lane, "CPUs");
		put_name(chrome, "thread_name", CPUS_ID, lane, name);
		id_map_put(&chrome->named_cpus, change->cpu, chrome);
	}
	open_event(chrome, "X", change->prev.name, CPUS_ID, lane, change->prev_since_ns);
	put_microseconds(chrome, ",\"cat\":\"sched\",\"dur\":", change->prev_since_ns,
			 change->time_ns);
	put_number(chrome, ",\"args\":{\"tid\":", change->prev.tid);
	put_number(chrome, ",\"end_state\":", change->prev_state);
	sink_put(chrome->sink, "}}");
}

static void finish(struct viewer *viewer)
{
	struct chrome *chrome = (struct chrome *)viewer;
	sink_printf(chrome->sink,
		    "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"start_ns\":\"%" PRId64
		    "\"}}\n",
		    chrome->start_ns);
}

static void free_chrome(struct viewer *viewer)
{
	id_map_fini(&((struct chrome *)viewer)->named_cpus);
	free(viewer);
}

struct viewer *chrome_new(struct sink *sink)
{
	struct chrome *chrome = NEW(struct chrome);
	chrome->sink = sink;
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
