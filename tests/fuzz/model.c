/*
 * Any sequence of losses and of the events that the model knows, through every report. Ids are
 * small, so that they collide and are reused all the time. Each call must be counted exactly once.
 */
#include "analysis/reports/span_report.h"
#include "base/cursor.h"
#include "compat/lttv/dump.h"
#include "print/reports/events/annotator.h"

#include <assert.h>

static const char *const kernel_events[][2] = {
	{ "sched_switch", "n prev_tid, next_tid, prev_state;" },
	{ "sched_waking", "n tid; string comm;" },
	{ "sched_wakeup", "n tid;" },
	{ "sched_process_fork", "n parent_tid, parent_pid, child_tid, child_pid, vtids[2];" },
	{ "sched_process_exec", "n tid, old_tid; string filename;" },
	{ "sched_process_exit", "n tid;" },
	{ "sched_process_free", "n tid;" },
	{ "irq_handler_entry", "n irq; string name;" },
	{ "irq_handler_exit", "" },
	{ "irq_softirq_entry", "n vec;" },
	{ "lttng_statedump_process_state", "n tid, pid, ppid, file_table_address, status;" },
	{ "lttng_statedump_process_pid_ns", "n tid, vtid, vpid, ns_level, ns_inum;" },
	{ "lttng_statedump_file_descriptor", "n file_table_address, fd; string filename;" },
	{ "syscall_entry_clone", "n flags;" },
	{ "syscall_exit_clone", "n ret;" },
	{ "syscall_entry_execve", "string filename;" },
	{ "syscall_exit_execve", "n ret;" },
	{ "syscall_entry_exit_group", "" },
	{ "syscall_entry_openat", "n dfd; string filename;" },
	{ "syscall_entry_dup", "n fildes;" },
	{ "syscall_entry_close", "n fd;" },
	{ "syscall_entry_poll", "struct { string a; n b[2]; } fds[2];" },
	{ "syscall_exit_unknown", "n ret;" },
	{ "software_page_fault", "" },
	{ NULL, NULL },
};

static const char *const user_events[][2] = {
	{ "a_begin", "string text;" },
	{ "a_end", "" },
	{ "b_begin", "n span_id;" },
	{ "b_end", "n span_id;" },
	{ "lttng_ust_cyg_profile:func_entry", "n addr;" },
	{ "lttng_ust_cyg_profile:func_exit", "n addr;" },
	{ "lttng_ust_lib:load", "n baddr, memsz; string path;" },
	{ "lttng_ust_lib:build_id", "n baddr, build_id[2];" },
	{ "user_generic:thread_brand", "string name;" },
	{ "lttng_ust_libc:realloc", "n in_ptr, size, ptr, stack;" },
	{ "heap:mremap", "n in_ptr, in_size, size, ptr, stack;" },
	{ "heap:mmap", "n size, ptr;" },
	{ "heap:start", "string path;" },
	{ "heap:end", "" },
	{ "locks:block", "n lock, kind, name_id, holder, stack;" },
	{ "locks:wait", "n lock, duration_ns, stack;" },
	{ "locks:hold", "n lock, duration_ns, stack;" },
	{ "locks:name", "n name_id; string name;" },
	{ "locks:end", "" },
	{ "microstates:sample", "n since_ns, period_ns; r user, sleep;" },
	{ NULL, NULL },
};

static const char *const contexts[] = { "", "n vtid, vpid;", "n tid, pid;",
					"n tid, pid, vtid, vpid, pid_ns;" };

static struct ctf_trace traces[2];
static struct ctf_stream streams[2];
static VECTOR(struct ctf_event_class *) classes;

static void declare(size_t index, const char *domain, const char *const events[][2])
{
	AUTO_TEXT struct text text = { 0 };
	text_printf(&text,
		    "typealias integer { size = 64; signed = 1; } := n; trace { byte_order = le; };"
		    "typealias floating_point { exp_dig = 11; mant_dig = 53; } := r;"
		    "env { domain = \"%s\"; }; stream { event.header := struct { n id; }; };",
		    domain);
	for (size_t i = 0; events[i / ARRAY_SIZE(contexts)][0]; i++)
		text_printf(&text,
			    "event { id = %zu; name = \"%s\"; context := struct { n cpu_id; %s };"
			    "fields := struct { %s }; };",
			    i, events[i / ARRAY_SIZE(contexts)][0],
			    contexts[i % ARRAY_SIZE(contexts)],
			    events[i / ARRAY_SIZE(contexts)][1]);
	struct ctf_metadata *metadata = ctf_metadata_new();
	if (ctf_metadata_parse(metadata, text.bytes, text.length))
		abort();
	traces[index] = (struct ctf_trace){ .path = domain, .name = domain, .metadata = metadata };
	streams[index] = (struct ctf_stream){ .trace = &traces[index],
					      .class = metadata->stream_classes.items[0] };
	vector_foreach(class, &streams[index].class->events) {
		(*class)->index = classes.count;
		(*class)->trace = &traces[index];
		vector_push(&classes, *class);
	}
}

static void fill(struct arena *arena, struct cursor *input, const struct ctf_field *field,
		 struct ctf_value *values)
{
	static const int64_t numbers[] = { 0, 1, 2, 3, 4, 5, 64, -1 };
	static const char text[64] = "/\x1b/"; // with the margin that the reader promises
	struct ctf_value *value = &values[field->slot];
	if (field->kind == CTF_STRUCT) {
		for (uint32_t i = 0; i < field->member_count; i++)
			fill(arena, input, &field->members[i], values);
	} else if (field->kind == CTF_ARRAY) {
		struct ctf_value *elements =
			ARENA_ARRAY(arena, struct ctf_value, field->length * field->element_slots);
		*value = (struct ctf_value){ .elements = elements, .length = field->length };
		for (uint64_t i = 0; i < field->length; i++)
			fill(arena, input, field->members, elements + i * field->element_slots);
	} else if (field->kind == CTF_TEXT) {
		*value = (struct ctf_value){ .text = text,
					     .length = cursor_read(input, uint8_t) % 4 };
	} else {
		value->i = numbers[cursor_read(input, uint8_t) % ARRAY_SIZE(numbers)];
	}
}

/* Returns the number of calls made. */
static uint64_t play(struct cursor input, struct model *model, struct sink *sink)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO(annotator_free)
	struct annotator *annotator =
		annotator_new(model, &(struct annotator_options){ true, true });
	AUTO(lttv_free)
	struct lttv *lttv = lttv_begin(sink, model, &(struct lttv_options){ 0 }, NULL, 0);
	bool *is_met = ARENA_ARRAY(arena, bool, classes.count);
	uint64_t calls = 0;
	for (int64_t time_ns = 0; cursor_remaining(&input) && !input.overrun; time_ns++) {
		size_t choice = cursor_read(&input, uint8_t) % (classes.count + 4);
		if (choice >= classes.count) {
			model_notice(model, &(struct ctf_notice){ .stream = &streams[choice & 1],
								  .has_times = choice & 2,
								  .end_ns = time_ns + 2 });
			continue;
		}
		const struct ctf_event_class *class = classes.items[choice];
		if (!is_met[choice])
			model_meet_class(model, class);
		is_met[choice] = true;
		struct ctf_value *values =
			ARENA_ARRAY(arena, struct ctf_value, class->slot_count + 1);
		fill(arena, &input, class->scopes[CTF_SPECIFIC_CONTEXT], values);
		fill(arena, &input, class->scopes[CTF_PAYLOAD], values);
		const struct ctf_event event = { class, &streams[class->trace - traces], time_ns, 0,
						 values };
		calls += strstr(class->name, "syscall_entry") != NULL;
		annotator_take(annotator, &event);
		lttv_print(lttv, &event);
		annotator_extend_text(annotator, sink);
	}
	model_finish(model);
	return calls;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	static const struct report_scope all = { .begin_ns = INT64_MIN, .end_ns = INT64_MAX };
	if (!classes.count) {
		declare(0, "kernel", kernel_events);
		declare(1, "ust", user_events);
	}
	AUTO(model_free)
	struct model *model = model_new(&(struct model_options){ 0 });
	const struct report_options options = { .scope = &all, .wants_growth = size % 2 };
	AUTO_VECTOR VECTOR(struct report) reports = { 0 };
	foreach_report_kind(kind)
	{
		vector_push(&reports, report_start(*kind, &options));
		model_observe(model, &reports.items[reports.count - 1].observer);
	}

	AUTO_SINK struct sink sink = sink_over(-1);
	uint64_t calls = play(cursor_over(size ? data : "", size), model, &sink);
	vector_foreach(report, &reports) {
		const struct report_kind *kind = report->kind;
		struct error *err = kind->finish(report->sums);
		assert(!err);
		if (!kind->is_empty || !kind->is_empty(report->sums))
			kind->print(&sink, report->sums);
		json_put_cells(&(struct json_writer){ .sink = &sink }, "report", kind->fill,
			       report->sums, "columns");
		if (kind == &syscalls_kind)
			vector_foreach(row, &((struct span_report *)report->sums)->rows)
				calls -= (*row)->count;
		report_fini(report);
	}
	assert(calls == 0);
	return 0;
}
