#include "analysis/pack/state_trace.h"

#include "base/id_map.h"
#include "base/os/files.h"
#include "ctf/write/cutter.h"
#include "ctf/write/stream_writer.h"

#include <endian.h>
#include <fcntl.h>

enum dump_event {
	DUMP_THREAD,
	DUMP_NAMESPACE,
	DUMP_FILE,
	DUMP_CALL_FILE,
	DUMP_IMAGE,
	DUMP_BUILD_ID,
	DUMP_SYMBOL,
	DUMP_EVENT_COUNT,
};

/* At one time, the streams of channels are read in this order. */
enum channel {
	OF_HOST,
	OF_PROCESS,
	CHANNEL_COUNT,
};

// clang-format off
#define NUMBER(label) { .name = label, .size = 8, .is_signed = true }
#define ADDRESS(label) { .name = label, .size = 8, .base = 16 }
#define STRING(label) { .name = label, .shape = SCHEMA_STRING }
#define BUILD_ID { .name = "_build_id_length", .size = 8 }, \
	{ .name = "build_id", .shape = SCHEMA_SEQUENCE, .size = 1, .base = 16 }

static const struct schema_field process_contexts[] = {
	NUMBER("vpid"), NUMBER("vtid"), NUMBER("pid_ns"), STRING("procname"),
};

static const struct {
	const char *name;
	enum channel channel;
	struct schema_field fields[11];
} events[DUMP_EVENT_COUNT] = {
	[DUMP_THREAD] = { "lttng_statedump_process_state", OF_HOST, {
		NUMBER("tid"), NUMBER("pid"), NUMBER("ppid"), STRING("name"), NUMBER("status"),
		ADDRESS("file_table_address") } },
	[DUMP_NAMESPACE] = { "lttng_statedump_process_pid_ns", OF_HOST, {
		NUMBER("tid"), NUMBER("vtid"), NUMBER("vpid"), NUMBER("vppid"), NUMBER("ns_level"),
		NUMBER("ns_inum") } },
	[DUMP_FILE] = { "lttng_statedump_file_descriptor", OF_HOST, {
		ADDRESS("file_table_address"), NUMBER("fd"), ADDRESS("flags"), STRING("filename") } },
	[DUMP_CALL_FILE] = { CALL_FILE_EVENT, OF_HOST, { NUMBER("tid"), STRING("filename") } },
	[DUMP_IMAGE] = { "lttng_ust_statedump:bin_info", OF_PROCESS, {
		ADDRESS("baddr"), NUMBER("memsz"), STRING("path"), NUMBER("has_build_id") } },
	[DUMP_BUILD_ID] = { "lttng_ust_statedump:build_id", OF_PROCESS, {
		ADDRESS("baddr"), BUILD_ID } },
	[DUMP_SYMBOL] = { SYMBOL_EVENT, OF_HOST, {
		STRING("path"), NUMBER("has_build_id"), BUILD_ID, ADDRESS("offset"),
		NUMBER("is_return_address"), STRING("name"), ADDRESS("function_offset"),
		STRING("source"), NUMBER("line") } },
};
// clang-format on

struct state_trace {
	char *folder;
	uint64_t time_ns; /* from the clock's zero */
	struct trace_writer *writer;
	struct stream_writer *streams[CHANNEL_COUNT]; /* NULL until the first event */
	/*
	 * Each event has a second class, for when one of its strings is empty. Otherwise
	 * babeltrace2 2.0 would print what that field held in an earlier event.
	 */
	uint32_t ids[DUMP_EVENT_COUNT][2];
	struct error *error;

	struct text body;
	bool has_empty_string;
	struct id_map file_tables, imaged_processes;
	struct map symbols;
};

struct state_trace *state_trace_new(const char *folder, const struct ctf_stream *stream,
				    int64_t time_ns)
{
	const struct ctf_clock *clock = stream->class->clock;
	const char *host = ctf_env_text(stream->trace->metadata, "hostname");
	// In the kernel's domain, an event with no ids is put down to no thread of the program.
	const struct schema_setting settings[] = { { .key = "domain", .text = "kernel" },
						   { .key = "tracer_name", .text = "tracelight" },
						   { .key = "hostname", .text = host } };
	struct state_trace *state = NEW(struct state_trace);
	state->folder = xstrdup(folder);
	state->time_ns = ctf_cycles_to_ns(clock->frequency, ctf_clock_cycles_at(clock, time_ns));
	state->writer = trace_writer_new(
		&(struct schema_trace){ .clock_uuid = clock->uid,
					.clock_offset_ns = clock->offset_ns,
					.environment = settings,
					.environment_count = ARRAY_SIZE(settings) - !host });
	return state;
}

void state_trace_free(struct state_trace *state)
{
	for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++)
		stream_writer_free(state->streams[channel]);
	trace_writer_free(state->writer);
	error_free(state->error);
	text_fini(&state->body);
	id_map_fini(&state->file_tables);
	id_map_fini(&state->imaged_processes);
	map_fini(&state->symbols);
	free(state->folder);
	free(state);
}

static void begin(struct state_trace *state)
{
	state->error = make_folders(state->folder, 0)
			       ?: trace_writer_move(state->writer, state->folder, true);
	for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++) {
		trace_writer_add_channel(state->writer, process_contexts,
					 channel == OF_PROCESS ? ARRAY_SIZE(process_contexts) : 0);
		state->streams[channel] = stream_writer_new(
			state->writer, channel, (struct stream_files){ .channel_name = "state" },
			channel);
	}
	for (enum dump_event event = 0; event < DUMP_EVENT_COUNT; event++) {
		struct schema_event schema = { .name = events[event].name,
					       .fields = events[event].fields };
		while (schema.fields[schema.field_count].name)
			schema.field_count++;
		for (int has_empty = 0; has_empty < 2; has_empty++)
			state->ids[event][has_empty] = trace_writer_add_event(
				state->writer, events[event].channel, &schema);
	}
}

static void put_number(struct state_trace *state, uint64_t number)
{
	text_append(&state->body, &(uint64_t){ htole64(number) }, sizeof(number));
}

/* In a dump, 0 stands for an id that is not known. */
static void put_id(struct state_trace *state, int32_t id)
{
	put_number(state, MAX(id, 0));
}

static void put_string(struct state_trace *state, const char *string)
{
	state->has_empty_string |= !*string;
	text_append(&state->body, string, strlen(string) + 1);
}

static void put_build_id(struct state_trace *state, const struct binary_identity *identity)
{
	put_number(state, identity->build_id_size);
	text_append(&state->body, identity->build_id, identity->build_id_size);
}

static void emit(struct state_trace *state, enum dump_event event)
{
	if (!state->streams[0])
		begin(state);
	struct stream_writer *stream = state->streams[events[event].channel];
	uint8_t *at = stream_writer_begin_event(stream, state->ids[event][state->has_empty_string],
						state->time_ns, state->body.length);
	packet_end_event(&stream->cursor, mempcpy(at, state->body.bytes, state->body.length),
			 state->time_ns);
	state->body.length = 0;
	state->has_empty_string = false;
}

static bool is_first_time(struct id_map *seen, const struct process *process)
{
	bool is_first = !id_map_get(seen, (uintptr_t)process);
	id_map_put(seen, (uintptr_t)process, seen);
	return is_first;
}

static void add_files(struct state_trace *state, const struct process *process, uint64_t table)
{
	for (int64_t fd = 0; fd < process_fd_limit(process); fd++) {
		const char *name = process_file_name(process, fd);
		if (!name)
			continue;
		put_number(state, table);
		put_number(state, fd);
		put_number(state, process_fd_closes_on_exec(process, fd) ? O_CLOEXEC : 0);
		put_string(state, name);
		emit(state, DUMP_FILE);
	}
}

static void add_kernel_view(struct state_trace *state, const struct thread *thread)
{
	const struct process *process = thread->process;
	uint64_t table = process->id.kernel > 0 ? process->id.kernel : thread->id.kernel;
	put_id(state, thread->id.kernel);
	put_id(state, process->id.kernel);
	put_id(state, process->parent.kernel);
	put_string(state, thread->name);
	put_number(state, thread->state == STATE_BLOCKED ? DUMPED_ASLEEP : 0);
	put_number(state, table);
	emit(state, DUMP_THREAD);
	if (thread->id.own != NO_ID) {
		put_id(state, thread->id.kernel);
		put_id(state, thread->id.own);
		put_id(state, process->id.own);
		put_id(state, process->parent.own);
		put_number(state, MAX(thread->ns_level, thread->id.own != thread->id.kernel));
		put_number(state, thread->pid_ns);
		emit(state, DUMP_NAMESPACE);
	}
	if (is_first_time(&state->file_tables, process))
		add_files(state, process, table);
	if (thread_call_file(thread)) {
		put_id(state, thread->id.kernel);
		put_string(state, thread_call_file(thread));
		emit(state, DUMP_CALL_FILE);
	}
}

static void begin_image(struct state_trace *state, const struct thread *thread,
			const struct image *image)
{
	put_id(state, thread->process->id.own);
	put_id(state, thread->id.own);
	put_number(state, thread->pid_ns);
	put_string(state, thread->name);
	put_number(state, image->start);
}

static void add_images(struct state_trace *state, const struct thread *thread)
{
	vector_foreach(image, &thread->process->images) {
		const struct binary_identity *identity = image_identity(image);
		begin_image(state, thread, image);
		put_number(state, image->size);
		put_string(state, identity->path);
		put_number(state, identity->has_build_id);
		emit(state, DUMP_IMAGE);
		if (!identity->build_id_size)
			continue;
		begin_image(state, thread, image);
		put_build_id(state, identity);
		emit(state, DUMP_BUILD_ID);
	}
}

void state_trace_add_thread(struct state_trace *state, const struct thread *thread)
{
	if (thread->id.kernel > 0)
		add_kernel_view(state, thread);
	if (thread->id.own > 0 && is_first_time(&state->imaged_processes, thread->process))
		add_images(state, thread);
}

void state_trace_add_symbol(struct state_trace *state, const struct code_place *place,
			    bool is_return_address)
{
	const uint64_t key[] = { (uintptr_t)place->identity, place->binary_offset,
				 is_return_address };
	if (!map_add(&state->symbols, key, sizeof(key)))
		return;
	put_string(state, place->identity->path);
	put_number(state, place->identity->has_build_id);
	put_build_id(state, place->identity);
	put_number(state, place->binary_offset);
	put_number(state, is_return_address);
	put_string(state, place->symbol.function);
	put_number(state, place->symbol.offset);
	put_string(state, place->symbol.file ?: "");
	put_number(state, place->symbol.line);
	emit(state, DUMP_SYMBOL);
}

struct error *state_trace_finish(struct state_trace *state)
{
	for (enum channel channel = 0; state->streams[0] && channel < CHANNEL_COUNT; channel++)
		stream_writer_flush(state->streams[channel]);
	return error_first(TAKE(state->error), trace_writer_take_error(state->writer));
}
