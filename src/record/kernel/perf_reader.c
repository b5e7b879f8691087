#include "record/kernel/perf_reader.h"

#include "base/os/files.h"
#include "base/vector.h"
#include "record/kernel/machine.h"
#include "record/kernel/proc.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

#define SMALLEST_BUFFER (32U << 10)
#define ALL_BUFFERS_LIMIT (128U << 20)
#define ATTACH_TRIES 5

struct event {
	int fd;
	uint32_t cpu;
};

struct buffer {
	struct perf_event_mmap_page *page;
	struct event owner;
	uint64_t head, tail;
	uint64_t next_ns; /* of the record at the tail, if that is short of the head */
};

struct perf_reader {
	VECTOR(struct event) events;
	VECTOR(struct buffer) buffers;
	size_t buffer_size;
	const char *shortage;
	uint64_t reported_lost;
	uint64_t unwrapped[(UINT16_MAX + 1) / sizeof(uint64_t)]; /* a record that wraps */
};

/* The kernel puts this after a sample's header, and at the end of any other record. */
struct sample_id {
	int32_t pid, tid;
	uint64_t time_ns;
};

static void close_events(struct perf_reader *reader)
{
	vector_foreach(event, &reader->events)
		close(event->fd);
	reader->events.count = reader->buffers.count = 0;
}

static void unmap_buffers(struct perf_reader *reader)
{
	vector_foreach(buffer, &reader->buffers)
		if (buffer->page)
			munmap(TAKE(buffer->page), getpagesize() + reader->buffer_size);
}

void perf_reader_close(struct perf_reader *reader)
{
	unmap_buffers(reader);
	close_events(reader);
	vector_fini(&reader->events);
	vector_fini(&reader->buffers);
	free(reader);
}

static int open_event(struct perf_event_attr *attributes, pid_t thread, uint32_t cpu)
{
	int fd = perf_event_open_for(attributes, thread, cpu);
	if (fd < 0 && errno == EINVAL && attributes->read_format) {
		attributes->read_format = 0; // before Linux 6.0
		fd = perf_event_open_for(attributes, thread, cpu);
	}
	return fd;
}

/* The first event on each CPU will own the buffer that the others write to. */
static struct error *open_events(struct perf_reader *reader, struct perf_event_attr *attributes,
				 const pid_vector *threads)
{
	uint32_t cpu_count = sysconf(_SC_NPROCESSORS_CONF);
	for (uint32_t cpu = 0; cpu < cpu_count; cpu++) {
		// The kernel would take a thread's event for a CPU that is only possible.
		if (!cpu_is_online(cpu))
			continue;
		size_t first = reader->events.count;
		vector_foreach(thread, threads) {
			struct event event = { open_event(attributes, *thread, cpu), cpu };
			// A thread may have ended, and a CPU gone off.
			if (event.fd < 0 && errno != ESRCH && errno != ENODEV)
				return error_os(errno, "opening a perf event");
			if (event.fd >= 0)
				vector_push(&reader->events, event);
		}
		if (reader->events.count > first)
			vector_push(&reader->buffers,
				    (struct buffer){ .owner = reader->events.items[first] });
	}
	return reader->events.count ? NULL : error_os(ESRCH, "opening a perf event");
}

static bool has_new_threads(pid_t pid, const pid_vector *known)
{
	AUTO_VECTOR pid_vector threads = { 0 };
	proc_list_tree(pid, &threads);
	vector_foreach(thread, &threads) {
		bool is_known = false;
		vector_foreach(old, known)
			is_known |= *old == *thread;
		if (!is_known)
			return true;
	}
	return false;
}

/* Nothing tells whether a thread that began meanwhile has inherited the event, so start again. */
static struct error *attach(struct perf_reader *reader, struct perf_event_attr *attributes,
			    pid_t pid)
{
	for (int tries = 1;; tries++) {
		AUTO_VECTOR pid_vector threads = { 0 };
		if (pid)
			proc_list_tree(pid, &threads);
		else
			vector_push(&threads, -1);
		TRY(open_events(reader, attributes, &threads));
		if (!pid || tries == ATTACH_TRIES || !has_new_threads(pid, &threads))
			return NULL;
		close_events(reader);
	}
}

static bool map_buffers(struct perf_reader *reader)
{
	vector_foreach(buffer, &reader->buffers) {
		void *page = mmap(NULL, getpagesize() + reader->buffer_size, PROT_READ | PROT_WRITE,
				  MAP_SHARED, buffer->owner.fd, 0);
		if (page == MAP_FAILED)
			return false;
		buffer->page = page;
	}
	return true;
}

static struct error *connect_events(struct perf_reader *reader, bool enables)
{
	const struct buffer *buffer = reader->buffers.items;
	vector_foreach(event, &reader->events) {
		buffer += buffer->owner.cpu != event->cpu;
		if ((event->fd != buffer->owner.fd &&
		     ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->owner.fd) < 0) ||
		    (enables && ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0) < 0))
			return error_os(errno, "starting a perf event");
	}
	return NULL;
}

struct error *perf_reader_open(const struct perf_event_attr *attributes, pid_t pid,
			       size_t buffer_size, struct perf_reader **out)
{
	struct perf_event_attr full = *attributes;
	full.sample_type |= PERF_READER_SAMPLE_TYPE;
	full.read_format = PERF_FORMAT_LOST;
	full.sample_id_all = full.use_clockid = full.disabled = true;
	full.clockid = CLOCK_MONOTONIC;
	full.inherit = pid != 0;

	AUTO(perf_reader_close) struct perf_reader *reader = NEW(struct perf_reader);
	if (pid != getpid())		  // or a command that starts later would inherit the limit
		raise_descriptor_limit(); // one for each thread on each CPU
	TRY(attach(reader, &full, pid));
	reader->buffer_size = buffer_size;
	while (reader->buffer_size * reader->buffers.count > ALL_BUFFERS_LIMIT) {
		reader->buffer_size /= 2;
		reader->shortage = "they are limited to 128 MiB for all CPUs together";
	}
	while (!map_buffers(reader)) {
		int os_errno = errno;
		reader->shortage = os_errno == EPERM
					   ? "little memory may be locked (ulimit -l)"
					   : "memory or address space (ulimit -v) is short";
		unmap_buffers(reader);
		reader->buffer_size /= 2;
		if (reader->buffer_size < SMALLEST_BUFFER)
			return error_os(os_errno, "mapping perf's buffers, since %s",
					reader->shortage);
	}
	TRY(connect_events(reader, !full.enable_on_exec));
	*out = TAKE(reader);
	return NULL;
}

size_t perf_reader_buffer_size(const struct perf_reader *reader)
{
	return reader->buffer_size;
}

const char *perf_reader_shortage(const struct perf_reader *reader)
{
	return reader->shortage;
}

bool perf_reader_lacks_cpus(const struct perf_reader *reader)
{
	const struct buffer *buffer = reader->buffers.items, *end = buffer + reader->buffers.count;
	uint32_t cpu_count = sysconf(_SC_NPROCESSORS_CONF);
	for (uint32_t cpu = 0; cpu < cpu_count; cpu++) {
		if (buffer < end && buffer->owner.cpu == cpu)
			buffer++;
		else if (cpu_is_online(cpu))
			return true;
	}
	return false;
}

/* Records are made of whole words, so no word wraps. */
static const void *word_at(const struct perf_reader *reader, const struct buffer *buffer,
			   uint64_t position)
{
	return (const char *)buffer->page + buffer->page->data_offset +
	       (position & (reader->buffer_size - 1));
}

static uint64_t sample_id_position(const struct buffer *buffer,
				   const struct perf_event_header *header)
{
	return buffer->tail + (header->type == PERF_RECORD_SAMPLE
				       ? sizeof(*header)
				       : header->size - sizeof(struct sample_id));
}

static bool peek(const struct perf_reader *reader, struct buffer *buffer)
{
	// Pairs with the kernel's check for room: all before the tail has been read.
	if (buffer->page->data_tail != buffer->tail)
		__atomic_store_n(&buffer->page->data_tail, buffer->tail, __ATOMIC_RELEASE);
	// Pairs with the kernel's barrier before it moves the head.
	if (buffer->tail == buffer->head)
		buffer->head = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
	if (buffer->tail == buffer->head)
		return false;
	uint64_t sample_id = sample_id_position(buffer, word_at(reader, buffer, buffer->tail));
	buffer->next_ns = *(const uint64_t *)word_at(
		reader, buffer, sample_id + offsetof(struct sample_id, time_ns));
	return true;
}

static const char *take_record(struct perf_reader *reader, struct buffer *buffer, size_t size)
{
	const char *bytes = word_at(reader, buffer, buffer->tail);
	size_t before_end = reader->buffer_size - (buffer->tail & (reader->buffer_size - 1));
	buffer->tail += size;
	if (size <= before_end)
		return bytes;
	memcpy(mempcpy(reader->unwrapped, bytes, before_end), word_at(reader, buffer, 0),
	       size - before_end);
	return (const char *)reader->unwrapped;
}

bool perf_reader_next(struct perf_reader *reader, uint64_t until_ns, struct perf_record *record)
{
	struct buffer *first = NULL;
	vector_foreach(buffer, &reader->buffers)
		if (peek(reader, buffer) && buffer->next_ns <= (first ? first->next_ns : until_ns))
			first = buffer;
	if (!first)
		return false;

	const struct perf_event_header *header = word_at(reader, first, first->tail);
	const struct sample_id *ids = word_at(reader, first, sample_id_position(first, header));
	const char *body = take_record(reader, first, header->size) + sizeof(*header);
	*record = (struct perf_record){
		.type = header->type,
		.misc = header->misc,
		.cpu = first->owner.cpu,
		.pid = ids->pid,
		.tid = ids->tid,
		.time_ns = first->next_ns,
		.body = cursor_over(body + (header->type == PERF_RECORD_SAMPLE ? sizeof(*ids) : 0),
				    header->size - sizeof(*header) - sizeof(*ids)),
	};
	if (record->type == PERF_RECORD_LOST) {
		cursor_read(&record->body, uint64_t); // the event's id
		reader->reported_lost += *(const uint64_t *)record->body.at;
	}
	return true;
}

void perf_reader_stop(struct perf_reader *reader)
{
	vector_foreach(event, &reader->events)
		ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
}

struct perf_totals perf_reader_totals(const struct perf_reader *reader)
{
	struct perf_totals sum = { 0 };
	vector_foreach(event, &reader->events) {
		struct perf_totals each = { 0 }; // as the kernel lays them out
		if (read(event->fd, &each, sizeof(each)) > 0) {
			sum.count += each.count;
			sum.unreported_lost += each.unreported_lost;
		}
	}
	sum.unreported_lost -= MIN(sum.unreported_lost, reader->reported_lost);
	return sum;
}
