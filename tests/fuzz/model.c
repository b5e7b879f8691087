/*
 * Any sequence of the events that the model knows, through every report. Ids are two bits wide, so
 * that they collide and are reused all the time. Each call's entry must be accounted for once.
 */
#include "trace_harness.h"

#include "output/annotator.h"
#include "output/lttv.h"
#include "output/report_json.h"
#include "output/report_text.h"

#include <assert.h>

static const char *const events[][2] = {
	{ "sched_switch", "id prev_tid, next_tid; u8 prev_state;" },
	{ "sched_waking", "id tid; name comm;" },
	{ "sched_wakeup", "id tid;" },
	{ "sched_process_fork", "id parent_tid, parent_pid, child_tid, child_pid, vtids[2];" },
	{ "sched_process_exec", "id tid, old_tid; string filename;" },
	{ "sched_process_exit", "id tid;" },
	{ "sched_process_free", "id tid;" },
	{ "irq_handler_entry", "id irq; name name;" },
	{ "irq_handler_exit", "" },
	{ "irq_softirq_entry", "u8 vec;" },
	{ "lttng_statedump_process_state", "id tid, pid, ppid, file_table_address; u8 status;" },
	{ "lttng_statedump_process_pid_ns", "id tid, vtid, vpid, ns_level, ns_inum;" },
	{ "lttng_statedump_file_descriptor", "id file_table_address, fd; name filename;" },
	{ "syscall_entry_clone", "u8 flags;" },
	{ "syscall_exit_clone", "id ret;" },
	{ "syscall_entry_fork", "" },
	{ "syscall_exit_fork", "id ret;" },
	{ "syscall_entry_execve", "name filename;" },
	{ "syscall_exit_execve", "id ret;" },
	{ "syscall_entry_exit_group", "" },
	{ "syscall_entry_openat", "id dfd; name filename;" },
	{ "syscall_entry_dup", "id fildes;" },
	{ "syscall_entry_close", "id fd;" },
	{ "syscall_entry_poll", "id n; struct { name a; id b[n]; } fds[n];" },
	{ "syscall_exit_unknown", "id ret;" },
	{ "a_begin", "name text;" },
	{ "a_end", "" },
	{ "b_begin", "id span_id;" },
	{ "b_end", "id span_id;" },
	{ "lttng_ust_cyg_profile:func_entry", "id addr;" },
	{ "lttng_ust_cyg_profile:func_exit", "id addr;" },
	{ "lttng_ust_lib:load", "id baddr, memsz; name path;" },
};

static const char *const contexts[] = { "", "id vtid, vpid;", "id tid, pid;",
					"id tid, pid, vtid, vpid, pid_ns;" };

/* The packet context has room for a loss, and an event's header picks its contexts too. */
static void write_metadata(void)
{
	AUTO_TEXT struct text text = { 0 };
	text_printf(&text,
		    "typealias integer { size = 8; } := u8; typealias integer { size = 2; } := id;"
		    "typedef integer { size = 8; encoding = UTF8; } name[2];"
		    "trace { byte_order = le; }; env { domain = \"kernel\"; };"
		    "stream { packet.context := struct { u8 events_discarded; id cpu_id; };"
		    "  event.header := struct { integer { size = 7; align = 8; } id;"
		    "    integer { size = 3; } timestamp; }; };");
	for (size_t i = 0; i < ARRAY_SIZE(events) * ARRAY_SIZE(contexts); i++)
		text_printf(&text,
			    "event { id = %zu; name = \"%s\"; context := struct { id cpu_id; %s };"
			    "  fields := struct { %s }; };",
			    i, events[i / 4][0], contexts[i % 4], events[i / 4][1]);
	write_file("metadata", (struct bytes){ text.bytes, text.length });
}

static enum ctf_want meet_class(void *model, const struct ctf_event_class *class)
{
	return model_meet_class(model, class);
}

static void notify(void *model, const struct ctf_notice *notice)
{
	model_notice(model, notice);
}

static uint64_t print_events(struct sink *sink, struct model *model, struct annotator *annotator,
			     struct ctf_reader *reader)
{
	uint64_t entries = 0;
	AUTO(lttv_free)
	struct lttv *lttv = lttv_begin(sink, model, &(struct lttv_options){ 0 }, NULL, 0);
	for (const struct ctf_event *event; (event = ctf_reader_next(reader));) {
		entries += strstr(event->class->name, "syscall_entry") != NULL;
		annotator_take(annotator, event);
		lttv_print(lttv, event);
		annotator_extend_text(annotator, sink);
	}
	model_finish(model);
	return entries;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	static const struct report_scope all = { .begin_ns = INT64_MIN, .end_ns = INT64_MAX };
	if (trace_fd < 0)
		write_metadata();
	write_file("stream", (struct bytes){ data, size });

	struct model *model = model_new(&(struct model_options){ .places_every_event = true });
	struct span_report reports[] = { { .scope = &all, .is_of_calls = true },
					 { .scope = &all } };
	struct sched_report sched = { .scope = &all };
	span_report_observe(&reports[0], model);
	span_report_observe(&reports[1], model);
	sched_report_observe(&sched, model);
	AUTO(annotator_free)
	struct annotator *annotator =
		annotator_new(model, &(struct annotator_options){ true, true });
	AUTO(ctf_reader_close) struct ctf_reader *reader = NULL;
	if (ctf_reader_open(&(struct ctf_reader_options){ .paths = (const char *[]){ trace_folder },
							  .path_count = 1,
							  .meet_class = meet_class,
							  .notify = notify,
							  .context = model },
			    &reader))
		abort();

	AUTO_SINK struct sink sink = sink_over(-1);
	uint64_t entries = print_events(&sink, model, annotator, reader);
	for (size_t i = 0; i < ARRAY_SIZE(reports); i++) {
		span_report_finish(&reports[i]);
		span_report_print(&sink, &reports[i]);
		span_report_print_json(&sink, &reports[i]);
		vector_foreach(row, &reports[i].rows)
			entries -= reports[i].is_of_calls ? (*row)->count : 0;
		span_report_fini(&reports[i]);
	}
	assert(entries == 0);
	sched_report_finish(&sched);
	sched_report_print(&sink, &sched);
	sched_report_print_json(&sink, &sched);
	sched_report_fini(&sched);
	model_free(model);
	return 0;
}
