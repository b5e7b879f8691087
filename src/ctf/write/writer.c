#include "ctf/write/writer.h"

#include "base/arena.h"
#include "base/lock.h"
#include "base/os/files.h"
#include "base/os/sudo.h"
#include "base/vector.h"

#include <errno.h>
#include <fcntl.h>

/* By event id, the TSDL that declares it, less its ids. */
typedef VECTOR(const char *) declaration_vector;

struct trace_writer {
	struct arena *arena;
	char *path;
	struct sudo_user user; /* whom the files are for */
	int folder;
	uint8_t uuid[16];
	_Atomic bool spares_cache, refuses_direct;

	pthread_mutex_t lock; /* guards the rest; recursive */
	struct text metadata;
	uint64_t metadata_size; /* how much of it is in the file */
	VECTOR(declaration_vector) channels;
	bool has_failed;
	struct error *error;
};

struct trace_writer *trace_writer_new(const struct schema_trace *trace)
{
	struct trace_writer *writer = NEW(struct trace_writer);
	writer->arena = arena_new();
	writer->folder = -1;
	writer->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	schema_print_trace(&writer->metadata, trace);
	return writer;
}

void trace_writer_free(struct trace_writer *writer)
{
	auto_close(&writer->folder);
	error_free(writer->error);
	text_fini(&writer->metadata);
	vector_foreach(channel, &writer->channels)
		vector_fini(channel);
	vector_fini(&writer->channels);
	arena_free(writer->arena);
	free(writer->path);
	free(writer);
}

struct error *trace_writer_move(struct trace_writer *writer, const char *path, bool is_new_trace)
{
	auto_close(&writer->folder);
	writer->folder = -1;
	writer->metadata_size = 0;
	writer->has_failed = false;
	if (!path)
		return NULL;

	if (is_new_trace) {
		arc4random_buf(writer->uuid, sizeof(writer->uuid));
		writer->uuid[6] = (writer->uuid[6] & 0x0f) | 0x40;
		writer->uuid[8] = (writer->uuid[8] & 0x3f) | 0x80;
		schema_set_uuid(&writer->metadata, writer->uuid);
	}
	free(writer->path);
	writer->path = xstrdup(path);
	writer->folder = private_open(AT_FDCWD, path, O_PATH | O_DIRECTORY);
	writer->user = sudo_user();
	if (writer->folder < 0 ||
	    (private_mkdir(writer->folder, "index", 0) < 0 && errno != EEXIST))
		return error_os(errno, "creating %s/index", path);
	return NULL;
}

void trace_writer_spare_cache(struct trace_writer *writer)
{
	writer->spares_cache = true;
}

bool trace_writer_spares_cache(const struct trace_writer *writer)
{
	return writer->spares_cache;
}

bool trace_writer_may_be_direct(const struct trace_writer *writer)
{
	return writer->spares_cache && !writer->refuses_direct;
}

const uint8_t *trace_writer_uuid(const struct trace_writer *writer)
{
	return writer->uuid;
}

uint32_t trace_writer_add_channel(struct trace_writer *writer, const struct schema_field *contexts,
				  size_t context_count)
{
	HOLD(&writer->lock);
	uint32_t id = writer->channels.count;
	vector_push(&writer->channels, (declaration_vector){ 0 });
	schema_print_channel(&writer->metadata, id, contexts, context_count);
	return id;
}

static uint32_t declare(struct trace_writer *writer, uint32_t channel_id, const char *declaration)
{
	HOLD(&writer->lock);
	declaration_vector *channel = &writer->channels.items[channel_id];
	uint32_t id = channel->count;
	vector_push(channel, declaration);
	schema_print_event(&writer->metadata, channel_id, id, declaration);
	return id;
}

uint32_t trace_writer_add_event(struct trace_writer *writer, uint32_t channel_id,
				const struct schema_event *event)
{
	AUTO_TEXT struct text declaration = { 0 };
	schema_print_declaration(&declaration, event);
	return declare(writer, channel_id, arena_strdup(writer->arena, declaration.bytes));
}

uint32_t trace_writer_duplicate_event(struct trace_writer *writer, uint32_t channel_id,
				      uint32_t event_id)
{
	return declare(writer, channel_id, writer->channels.items[channel_id].items[event_id]);
}

static bool fail(struct trace_writer *writer, int os_errno, const char *name)
{
	HOLD(&writer->lock);
	if (writer->has_failed)
		return false;
	// Packets are of no use without their metadata.
	if (strcmp(name, "metadata") == 0)
		__atomic_store_n(&writer->has_failed, true, __ATOMIC_RELAXED);
	if (writer->error)
		return false;
	if (os_errno == ENOENT)
		writer->error = error_new(ERROR_FAILED, "%s/%s was removed while recording",
					  writer->path, name);
	else
		writer->error = error_os(os_errno, "writing %s/%s", writer->path, name);
	return false;
}

/* Any thread may come here, whichever user it last worked for. */
int trace_writer_open(const struct trace_writer *writer, const char *name, int flags)
{
	WORK_FOR(writer->user);
	return private_open(writer->folder, name, O_WRONLY | flags);
}

void trace_writer_truncate(struct trace_writer *writer, const char *name, uint64_t size)
{
	// The failure that brought us here is the one to report.
	AUTO_CLOSE int fd = trace_writer_open(writer, name, 0);
	if (fd >= 0 && ftruncate(fd, size) == 0 && size == 0)
		unlinkat(writer->folder, name, 0);
}

/* Returns an errno, or 0. */
static int write_at(int fd, const struct iovec *parts, int count, uint64_t *offset, bool is_direct)
{
	if (is_direct && fcntl(fd, F_SETFL, O_DIRECT) < 0)
		return errno;
	for (size_t done = 0; count;) {
		// After a short write, the rest of that part goes alone.
		struct iovec rest = { (char *)parts->iov_base + done, parts->iov_len - done };
		ssize_t written = TEMP_FAILURE_RETRY(
			pwritev(fd, done ? &rest : parts, done ? 1 : count, (off_t)*offset));
		if (written < 0)
			return errno;
		*offset += written;
		for (done += written; count && done >= parts->iov_len; count--)
			done -= parts++->iov_len;
	}
	return 0;
}

bool trace_writer_append(struct trace_writer *writer, const char *name, uint64_t *size,
			 const struct iovec *parts, int count, bool is_direct)
{
	if (writer->folder < 0 || __atomic_load_n(&writer->has_failed, __ATOMIC_RELAXED))
		return false;
	int fd = trace_writer_open(writer, name, *size ? 0 : O_CREAT | O_EXCL);
	if (fd < 0)
		return fail(writer, errno, name);

	uint64_t end = *size;
	int os_errno = write_at(fd, parts, count, &end, is_direct);
	if (is_direct && os_errno == EINVAL) {
		writer->refuses_direct = true;
		fcntl(fd, F_SETFL, 0);
		end = *size;
		os_errno = write_at(fd, parts, count, &end, false);
	}
	// Network file systems report a full disk here.
	if (close(fd) < 0 && errno != EINTR && !os_errno)
		os_errno = errno;
	if (os_errno) {
		trace_writer_truncate(writer, name, *size);
		return fail(writer, os_errno, name);
	}
	*size = end;
	return true;
}

void trace_writer_flush(struct trace_writer *writer)
{
	HOLD(&writer->lock);
	uint64_t *size = &writer->metadata_size;
	if (writer->metadata.length > *size)
		trace_writer_append(writer, "metadata", size,
				    &(struct iovec){ writer->metadata.bytes + *size,
						     writer->metadata.length - *size },
				    1, false);
	else if (writer->folder >= 0 && faccessat(writer->folder, "metadata", F_OK, 0) < 0)
		fail(writer, errno, "metadata");
}

bool trace_writer_has_error(struct trace_writer *writer)
{
	HOLD(&writer->lock);
	return writer->error;
}

struct error *trace_writer_take_error(struct trace_writer *writer)
{
	HOLD(&writer->lock);
	if (writer->error)
		__atomic_store_n(&writer->has_failed, true, __ATOMIC_RELAXED);
	return TAKE(writer->error);
}
