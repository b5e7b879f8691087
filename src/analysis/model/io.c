/* Makes reads, writes and syncs from system calls and from the read-write instrument's events. */
#include "analysis/model/state.h"

#include <limits.h>

const char *const io_operation_names[IO_OPERATION_COUNT] = { "read", "write", "sync" };

struct io_call {
	const char *name;
	enum io_operation operation;
	bool counts_messages;
	/* The descriptors of a copy, which is a read and a write. */
	const char *from_field, *to_field;
};

static const struct io_call io_calls[] = {
	{ .name = "read", IO_READ },
	{ .name = "readv", IO_READ },
	{ .name = "pread64", IO_READ },
	{ .name = "preadv", IO_READ },
	{ .name = "preadv2", IO_READ },
	{ .name = "recvfrom", IO_READ },
	{ .name = "recvmsg", IO_READ },
	{ .name = "recvmmsg", IO_READ, .counts_messages = true },
	{ .name = "write", IO_WRITE },
	{ .name = "writev", IO_WRITE },
	{ .name = "pwrite64", IO_WRITE },
	{ .name = "pwritev", IO_WRITE },
	{ .name = "pwritev2", IO_WRITE },
	{ .name = "sendto", IO_WRITE },
	{ .name = "sendmsg", IO_WRITE },
	{ .name = "sendmmsg", IO_WRITE, .counts_messages = true },
	{ "sendfile64", IO_WRITE, .from_field = "in_fd", .to_field = "out_fd" },
	{ "splice", IO_WRITE, .from_field = "fd_in", .to_field = "fd_out" },
	{ "copy_file_range", IO_WRITE, .from_field = "fd_in", .to_field = "fd_out" },
	{ .name = "fsync", IO_SYNC },
	{ .name = "fdatasync", IO_SYNC },
	{ .name = "syncfs", IO_SYNC },
	{ .name = "sync_file_range", IO_SYNC },
	{ .name = "sync", IO_SYNC },
	{ .name = "msync", IO_SYNC },
};

const struct io_call *io_call_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(io_calls); i++)
		if (strcmp(io_calls[i].name, name) == 0)
			return &io_calls[i];
	return NULL;
}

static const char *file_in_field(const struct span *call, const char *name)
{
	const struct ctf_field *field = ctf_payload_field(call->begin->class, name);
	return field && field->kind == CTF_INTEGER
		       ? process_file_name(call->thread->process,
					   call->begin->values[field->slot].i)
		       : NULL;
}

void io_take_call(struct model *model, const struct io_call *kind, const struct span *call)
{
	struct io io = { .thread = call->thread,
			 .operation = kind->operation,
			 .file = call->file,
			 .bytes = kind->counts_messages ? 0 : MAX(call->result, 0),
			 .lacks_bytes = kind->counts_messages && call->result > 0,
			 .begin_ns = call->begin_ns,
			 .end_ns = call->end_ns,
			 .has_failed = call_failed(call) };
	if (kind->from_field) {
		struct io read = io;
		read.operation = IO_READ;
		read.file = file_in_field(call, kind->from_field);
		read.end_ns = read.begin_ns;
		if (!io.has_failed)
			EMIT(model, IO, &read);
		io.file = file_in_field(call, kind->to_field);
	}
	EMIT(model, IO, &io);
}

void on_io(struct model *model)
{
	uint64_t operation = number_of(model, FIELD_OPERATION, -1);
	if (operation >= IO_OPERATION_COUNT)
		return;
	struct ctf_value name = text_of(model, FIELD_FILENAME);
	char file[PATH_MAX];
	*(char *)mempcpy(file, name.text, MIN(name.length, sizeof(file) - 1)) = '\0';
	const struct io io = {
		.thread = model->thread,
		.operation = operation,
		.file = *file ? file : NULL,
		.bytes = number_of(model, FIELD_SIZE, 0),
		.begin_ns = model_time_before(model, number_of(model, FIELD_DURATION, 0)),
		.end_ns = model->now_ns,
		.stack = model_stack(model, number_of(model, FIELD_STACK_ID, 0)),
		.has_failed = number_of(model, FIELD_RESULT, 0),
		.is_from_instrument = true,
	};
	EMIT(model, IO, &io);
}
