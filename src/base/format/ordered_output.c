#include "base/format/ordered_output.h"

#include "base/lock.h"

#include <errno.h>
#include <stdint.h>

/* With a second buffer, a thread that finishes before its turn need not stand idle. */
#define BUFFERS_PER_WRITER 2

#define MAX_DEFERRED_CALLS 1024

struct deferred_call {
	size_t offset; /* in the part's bytes */
	void (*call)(void *argument);
	void *argument;
};

enum part_state {
	PART_FREE,
	PART_OPEN,
	PART_ENDED,
};

struct part {
	enum part_state state;
	uint64_t number;
	char *bytes;
	size_t length;
	VECTOR(struct deferred_call) calls;
};

struct part_writer {
	struct sink sink; /* first, so that flush_early() can find the writer */
	struct ordered_output *output;
	struct part *part;    /* the open one, or the next */
	size_t flushed_bytes; /* of the open one */
	struct part parts[BUFFERS_PER_WRITER];
};

struct ordered_output {
	size_t buffer_bytes;

	/* These belong to the part whose turn it is. */
	struct sink *out;
	bool has_had_last_part;

	/* Guards the members below, and each part's state and number. */
	pthread_mutex_t lock;
	pthread_cond_t turn_passed;
	VECTOR(struct part_writer *) writers;
	uint64_t begun, turn;
	bool is_closed;
};

struct ordered_output *ordered_output_new(struct sink *out, size_t buffer_bytes)
{
	struct ordered_output *output = NEW(struct ordered_output);
	output->out = out;
	output->buffer_bytes = buffer_bytes;
	pthread_mutex_init(&output->lock, NULL);
	pthread_cond_init(&output->turn_passed, NULL);
	return output;
}

void ordered_output_free(struct ordered_output *output)
{
	vector_foreach(writer, &output->writers) {
		for (size_t i = 0; i < BUFFERS_PER_WRITER; i++) {
			free((*writer)->parts[i].bytes);
			vector_fini(&(*writer)->parts[i].calls);
		}
	}
	vector_free_items(&output->writers);
	pthread_cond_destroy(&output->turn_passed);
	pthread_mutex_destroy(&output->lock);
	free(output);
}

static bool drops_all(const struct ordered_output *output)
{
	return output->has_had_last_part || (output->out && output->out->os_errno);
}

static void write_bytes(struct ordered_output *output, const struct part *part, size_t from,
			size_t to)
{
	if (from < to && !drops_all(output))
		sink_write_through(output->out, part->bytes + from, to - from);
}

/* Only in the part's turn. It is left empty. */
static void write_out(struct ordered_output *output, struct part *part)
{
	size_t done = 0;
	vector_foreach(deferred, &part->calls) {
		write_bytes(output, part, done, deferred->offset);
		done = deferred->offset;
		if (!drops_all(output))
			deferred->call(deferred->argument);
		free(deferred->argument);
	}
	write_bytes(output, part, done, part->length);
	part->length = part->calls.count = 0;
}

static void wait_for_turn(struct part_writer *writer)
{
	struct ordered_output *output = writer->output;
	HOLD(&output->lock);
	while (output->turn != writer->part->number)
		pthread_cond_wait(&output->turn_passed, &output->lock);
}

static void flush_early(struct sink *sink)
{
	struct part_writer *writer = (struct part_writer *)sink;
	wait_for_turn(writer);
	writer->part->length = sink->at - sink->bytes;
	writer->flushed_bytes += writer->part->length;
	write_out(writer->output, writer->part);
	sink->at = sink->bytes;
	sink->os_errno = drops_all(writer->output) ? ECANCELED : 0;
}

bool part_make_last(struct part_writer *writer)
{
	flush_early(&writer->sink);
	writer->output->has_had_last_part = true;
	return !writer->sink.os_errno;
}

struct part_writer *part_writer_new(struct ordered_output *output)
{
	struct part_writer *writer = NEW(struct part_writer);
	writer->sink = (struct sink){ .fd = -1, .flush = flush_early };
	writer->output = output;
	HOLD(&output->lock);
	vector_push(&output->writers, writer);
	return writer;
}

struct sink *part_writer_sink(struct part_writer *writer)
{
	return &writer->sink;
}

bool part_writer_wait_for_room(struct part_writer *writer)
{
	struct ordered_output *output = writer->output;
	HOLD(&output->lock);
	for (; !output->is_closed; pthread_cond_wait(&output->turn_passed, &output->lock)) {
		// The first buffer is preferred, since it is the more likely to be in the cache.
		for (size_t i = 0; i < BUFFERS_PER_WRITER; i++) {
			writer->part = &writer->parts[i];
			if (writer->part->state == PART_FREE)
				return true;
		}
	}
	return false;
}

void part_begin(struct part_writer *writer)
{
	struct ordered_output *output = writer->output;
	struct part *part = writer->part;
	part->bytes = part->bytes ?: xmalloc(output->buffer_bytes + SINK_ROOM);
	writer->flushed_bytes = 0;
	writer->sink.at = writer->sink.bytes = part->bytes;
	writer->sink.high_water = part->bytes + output->buffer_bytes;

	HOLD(&output->lock);
	part->state = PART_OPEN;
	part->number = output->begun++;
}

size_t part_size(const struct part_writer *writer)
{
	return writer->flushed_bytes + (writer->sink.at - writer->sink.bytes);
}

static struct part *find_due_part(const struct ordered_output *output)
{
	vector_foreach(writer, &output->writers)
		for (size_t i = 0; i < BUFFERS_PER_WRITER; i++)
			if ((*writer)->parts[i].state == PART_ENDED &&
			    (*writer)->parts[i].number == output->turn)
				return &(*writer)->parts[i];
	return NULL;
}

void part_end(struct part_writer *writer)
{
	struct ordered_output *output = writer->output;
	struct part *part = writer->part;
	part->length = writer->sink.at - writer->sink.bytes;

	HOLD(&output->lock);
	part->state = PART_ENDED;
	if (part->number != output->turn)
		return;
	// Whoever passes the turn on to a part that has ended writes that one too.
	for (; part; part = find_due_part(output)) {
		pthread_mutex_unlock(&output->lock);
		write_out(output, part);
		pthread_mutex_lock(&output->lock);
		part->state = PART_FREE;
		output->is_closed = drops_all(output);
		output->turn++;
		pthread_cond_broadcast(&output->turn_passed);
	}
}

void part_defer(struct part_writer *writer, void (*call)(void *argument), void *argument)
{
	struct sink *sink = &writer->sink;
	vector_push(&writer->part->calls,
		    (struct deferred_call){ sink->at - sink->bytes, call, argument });
	if (writer->part->calls.count >= MAX_DEFERRED_CALLS)
		flush_early(sink);
}
