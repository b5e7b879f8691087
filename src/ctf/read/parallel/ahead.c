#include "ctf/read/parallel/ahead.h"

#include "base/lock.h"
#include "base/os/cpus.h"
#include "base/os/signals.h"
#include "ctf/read/parallel/stream_copy.h"

/* On a smaller trace, the thread costs more than it saves. */
#define MIN_TRACE_BYTES (24 << 20)

#define BATCH_BYTES (128 << 10)

/* Enough that either thread can lose its CPU for a while, and wakes the other seldom. */
#define BATCH_COUNT 16

/* A batch is passed on after so many ticks or asides, even if it has few events. */
#define MAX_TICKS 16
#define MAX_ASIDES 256

/* In a batch, followed by the bytes of its body. */
struct event_record {
	const struct ctf_event_class *class;
	int64_t time_ns;
	uint64_t cycles, event_bit;
	uint32_t stream_index, header_bits, body_bits, size;
};

enum aside_kind {
	ASIDE_PACKET,
	ASIDE_NOTICE,
	ASIDE_CLASS,
};

/* Something other than an event, which comes before the one at `offset`. */
struct aside {
	enum aside_kind kind;
	size_t offset;
	union {
		struct {
			uint32_t stream_index;
			struct ctf_window head;
		} packet;
		struct ctf_notice notice; /* which owns its message */
		const struct ctf_event_class *class;
	};
};

struct batch {
	struct text records;
	VECTOR(struct aside) asides;
	unsigned ticks;
	double progress; /* at its last tick */
	bool is_last;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each thread has its own cache lines
struct ahead {
	struct ctf_reader *reader;
	struct ctf_reader_options callbacks; /* the reader's own */
	pthread_t thread;

	/* The caller's. Its copies of the streams hold the values. */
	const char *at, *until; /* the records before the next aside */
	struct stream **copies, *copy;
	struct batch *read;
	size_t next_aside;
	double progress;
	bool is_muted;
	struct catalog catalog;

	/* The thread's. */
	_Alignas(128) struct batch filling;

	/* Guards the members below. The batches from `taken` up to `given` are the caller's. */
	_Alignas(128) pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t given, taken;
	bool is_stopping, has_answer;
	enum ctf_want answer;
	struct batch batches[BATCH_COUNT];
};

/* In this process. Reading ahead is more work in all, so it pays only with two CPUs for each. */
static _Atomic unsigned wishing_readers;

static void batch_clear(struct batch *batch, size_t usual_bytes)
{
	vector_foreach(aside, &batch->asides) {
		if (aside->kind == ASIDE_PACKET)
			ctf_window_fini(&aside->packet.head);
		else if (aside->kind == ASIDE_NOTICE)
			free((char *)aside->notice.message);
	}
	// One huge event must not leave its batch holding that much memory.
	if (batch->records.capacity > 4 * usual_bytes)
		text_fini(&batch->records);
	batch->records.length = batch->asides.count = batch->ticks = 0;
}

/* The reading thread. */

static void pass_batch_on(struct ahead *ahead)
{
	struct catalog *catalog = &ahead->reader->catalog;
	memset(text_room(&ahead->filling.records, CTF_PADDING_BYTES), 0, CTF_PADDING_BYTES);
	pthread_mutex_lock(&ahead->lock);
	if (ahead->given - ahead->taken == BATCH_COUNT)
		while (ahead->given - ahead->taken > BATCH_COUNT / 2)
			pthread_cond_wait(&ahead->changed, &ahead->lock);
	struct batch *place = &ahead->batches[ahead->given++ % BATCH_COUNT], used = *place;
	*place = ahead->filling;
	// The merge gives nothing that is past the horizon, and so ends soon.
	if (ahead->is_stopping)
		catalog->horizon_ns = INT64_MIN;
	pthread_mutex_unlock(&ahead->lock);
	pthread_cond_broadcast(&ahead->changed);
	ahead->filling = used;
	batch_clear(&ahead->filling, ahead->reader->batch_bytes);
}

static void add_aside(struct ahead *ahead, struct aside aside)
{
	aside.offset = ahead->filling.records.length;
	vector_push(&ahead->filling.asides, aside);
	if (ahead->filling.asides.count == MAX_ASIDES)
		pass_batch_on(ahead);
}

static void add_notice(void *context, const struct ctf_notice *notice)
{
	struct aside aside = { .kind = ASIDE_NOTICE, .notice = *notice };
	aside.notice.message = notice->message ? xstrdup(notice->message) : NULL;
	add_aside(context, aside);
}

static void add_tick(void *context)
{
	struct ahead *ahead = context;
	ahead->filling.progress = merge_progress(ahead->reader);
	if (++ahead->filling.ticks == MAX_TICKS)
		pass_batch_on(ahead);
}

/* The caller has no events left when it answers, so the class can then be planned in peace. */
static enum ctf_want ask_about_class(void *context, const struct ctf_event_class *class)
{
	struct ahead *ahead = context;
	add_aside(ahead, (struct aside){ .kind = ASIDE_CLASS, .class = class });
	if (ahead->filling.asides.count)
		pass_batch_on(ahead);
	HOLD(&ahead->lock);
	while (!ahead->has_answer)
		pthread_cond_wait(&ahead->changed, &ahead->lock);
	ahead->has_answer = false;
	return ahead->answer;
}

static COLD void add_packet(struct ahead *ahead, struct stream *stream)
{
	const struct ctf_window *head = &stream->packets.head;
	struct aside aside = { .kind = ASIDE_PACKET,
			       .packet = { stream->public.index,
					   { .source = head->source, .offset = head->offset } } };
	ctf_window_extend(&aside.packet.head, head, UINT64_MAX);
	add_aside(ahead, aside);
	stream->is_packet_passed_on = true;
}

static void add_event(struct ahead *ahead, struct stream *stream)
{
	if (unlikely(!stream->is_packet_passed_on))
		add_packet(ahead, stream);
	const struct ctf_decoder *decoder = &stream->decoder;
	size_t body_bytes = (decoder->at + 7) / 8 - stream->body_bit / 8;
	size_t size = ALIGN_UP(sizeof(struct event_record) + body_bytes, 8);
	struct text *records = &ahead->filling.records;
	struct event_record *record = (void *)text_room(records, size + CTF_PADDING_BYTES);
	// The caller's core last had these bytes.
	__builtin_prefetch((char *)record + 1024, 1);
	__builtin_prefetch((char *)record + 1088, 1);
	*record = (struct event_record){ .class = stream->event.class,
					 .time_ns = stream->event.time_ns,
					 .cycles = stream->event.cycles,
					 .event_bit = stream->event_bit,
					 .stream_index = stream->public.index,
					 .header_bits = stream->body_bit - stream->event_bit,
					 .body_bits = decoder->at - stream->body_bit,
					 .size = size };
	// Most bodies fit the padding, and a copy of a constant size is far quicker.
	if (likely(body_bytes <= CTF_PADDING_BYTES))
		memcpy(record + 1, ctf_byte_at(decoder, stream->body_bit), CTF_PADDING_BYTES);
	else
		memcpy(record + 1, ctf_byte_at(decoder, stream->body_bit), body_bytes);
	records->length += size;
}

static void *read_ahead(void *argument)
{
	struct ahead *ahead = argument;
	struct ctf_reader *reader = ahead->reader;
	while (merge_next_undecoded(reader)) {
		add_event(ahead, reader->taken);
		if (ahead->filling.records.length >= reader->batch_bytes)
			pass_batch_on(ahead);
	}
	ahead->filling.is_last = true;
	pass_batch_on(ahead);
	return NULL;
}

/* The caller's thread. */

static void take_batch(struct ahead *ahead)
{
	pthread_mutex_lock(&ahead->lock);
	ahead->taken += ahead->read != NULL;
	if (ahead->given - ahead->taken == BATCH_COUNT / 2)
		pthread_cond_broadcast(&ahead->changed);
	while (ahead->given == ahead->taken)
		pthread_cond_wait(&ahead->changed, &ahead->lock);
	struct batch *batch = ahead->read = &ahead->batches[ahead->taken % BATCH_COUNT];
	pthread_mutex_unlock(&ahead->lock);

	ahead->at = batch->records.bytes;
	ahead->next_aside = 0;
	if (!batch->ticks)
		return;
	ahead->progress = batch->progress;
	if (ahead->callbacks.tick && !ahead->is_muted)
		ahead->callbacks.tick(ahead->callbacks.context);
}

static void answer_about_class(struct ahead *ahead, const struct ctf_event_class *class)
{
	const struct ctf_reader_options *callbacks = &ahead->callbacks;
	enum ctf_want want = callbacks->meet_class
				     ? callbacks->meet_class(callbacks->context, class)
				     : CTF_WANT_FIELDS;
	for (size_t i = 0; i < ahead->reader->catalog.streams.count; i++) {
		struct stream *copy = ahead->copies[i];
		vector_reserve(&copy->packets.values, class->slot_count);
		copy->event.values = copy->decoder.values = copy->packets.values.items;
	}
	HOLD(&ahead->lock);
	ahead->answer = want;
	ahead->has_answer = true;
	pthread_cond_broadcast(&ahead->changed);
}

static void take_aside(struct ahead *ahead, const struct aside *aside)
{
	const struct ctf_reader_options *callbacks = &ahead->callbacks;
	if (aside->kind == ASIDE_CLASS) {
		answer_about_class(ahead, aside->class);
	} else if (aside->kind == ASIDE_PACKET) {
		struct stream *copy = ahead->copies[aside->packet.stream_index];
		copy->packet.offset = aside->packet.head.offset;
		stream_copy_packet_values(copy, &aside->packet.head);
	} else if (callbacks->notify && (aside->notice.message || !ahead->is_muted)) {
		callbacks->notify(callbacks->context, &aside->notice);
	}
}

/* Go on to the next run of events. False at the end. */
static bool reach_events(struct ahead *ahead)
{
	for (;; take_batch(ahead)) {
		const struct batch *batch = ahead->read;
		if (!batch)
			continue;
		for (; ahead->next_aside < batch->asides.count; ahead->next_aside++) {
			const struct aside *aside = &batch->asides.items[ahead->next_aside];
			ahead->until = batch->records.bytes + aside->offset;
			if (ahead->at < ahead->until)
				return true;
			take_aside(ahead, aside);
		}
		ahead->until = batch->records.bytes + batch->records.length;
		if (ahead->at < ahead->until || batch->is_last)
			return ahead->at < ahead->until;
	}
}

static void batch_fini(struct batch *batch)
{
	batch_clear(batch, 0);
	vector_fini(&batch->asides);
}

/* Once there is no thread, give the reader back. */
static void ahead_free(struct ahead *ahead)
{
	struct ctf_reader *reader = ahead->reader;
	reader->ahead = NULL;
	reader->catalog.options = ahead->callbacks;
	reader->catalog.horizon_ns = INT64_MAX;
	for (size_t i = 0; i < reader->catalog.streams.count; i++)
		stream_free(ahead->copies[i]);
	free(ahead->copies);
	catalog_fini(&ahead->catalog);
	for (size_t i = 0; i < BATCH_COUNT; i++)
		batch_fini(&ahead->batches[i]);
	batch_fini(&ahead->filling);
	free(ahead);
}

static NOINLINE const struct ctf_event *next_after_asides(struct ahead *ahead)
{
	if (reach_events(ahead))
		return ahead_next(ahead);
	pthread_join(ahead->thread, NULL);
	ahead_free(ahead);
	return NULL;
}

/* The thread found the body sound, so only memory can be lacking. */
static COLD const struct ctf_event *next_after_failure(struct ahead *ahead)
{
	const struct ctf_stream *stream = ahead->copy->event.stream;
	catalog_tell(&ahead->catalog, CTF_DAMAGE, stream,
		     "%s: an event is skipped, for lack of memory", stream->path);
	return ahead_next(ahead);
}

const struct ctf_event *ahead_next(struct ahead *ahead)
{
	if (unlikely(ahead->at == ahead->until))
		return next_after_asides(ahead);
	const struct event_record *record = (const void *)ahead->at;
	ahead->at += record->size;
	// The bytes are in another core's cache.
	__builtin_prefetch(ahead->at + 1024);
	__builtin_prefetch(ahead->at + 1088);

	const struct ctf_event_class *class = record->class;
	struct stream *copy = ahead->copy = ahead->copies[record->stream_index];
	copy->event.class = class;
	copy->event.time_ns = record->time_ns;
	copy->event.cycles = record->cycles;
	copy->event_bit = record->event_bit;
	struct ctf_decoder *decoder = &copy->decoder;
	decoder->at = record->event_bit + record->header_bits;
	decoder->limit = decoder->end = decoder->at + record->body_bits;
	decoder->packet = (uintptr_t)(record + 1) - decoder->at / 8;
	bool is_decoded = likely(class->has_packed_plan && decoder->at % 8 == 0)
				  ? ctf_decode_packed(decoder, class->plan, true)
				  : ctf_decode(decoder, class->plan) == CTF_DECODED;
	return likely(is_decoded) ? &copy->event : next_after_failure(ahead);
}

const struct stream *ahead_stream(const struct ahead *ahead)
{
	return ahead->copy;
}

double ahead_progress(const struct ahead *ahead)
{
	return ahead->progress;
}

void ahead_stop(struct ahead *ahead)
{
	pthread_mutex_lock(&ahead->lock);
	ahead->is_stopping = true;
	pthread_mutex_unlock(&ahead->lock);
	ahead->is_muted = true;
	do
		ahead->at = ahead->until;
	while (reach_events(ahead));
	pthread_join(ahead->thread, NULL);
	ahead_free(ahead);
}

void ahead_close(struct ctf_reader *reader)
{
	if (reader->ahead) {
		reader->ahead->callbacks = (struct ctf_reader_options){ 0 };
		ahead_stop(reader->ahead);
	}
	wishing_readers -= reader->batch_bytes == BATCH_BYTES;
}

void ctf_reader_read_ahead(struct ctf_reader *reader, size_t batch_bytes)
{
	if (reader->batch_bytes || (!batch_bytes && ctf_reader_bytes(reader) < MIN_TRACE_BYTES))
		return;
	reader->batch_bytes = batch_bytes ?: BATCH_BYTES;
	reader->waits_to_read_ahead = true;
	wishing_readers += reader->batch_bytes == BATCH_BYTES;
}

static bool can_read_ahead(const struct ctf_reader *reader)
{
	// The values of an event's header are not passed on.
	vector_foreach(stream, &reader->catalog.streams) {
		const struct ctf_field *header = (*stream)->public.class->scopes[CTF_EVENT_HEADER];
		if (header && header->is_key)
			return false;
	}
	return reader->is_finished &&
	       (reader->batch_bytes != BATCH_BYTES || 2 * wishing_readers <= usable_cpu_count());
}

void ahead_start(struct ctf_reader *reader)
{
	struct catalog *catalog = &reader->catalog;
	reader->waits_to_read_ahead = false;
	if (!can_read_ahead(reader))
		return;
	struct ahead *ahead = reader->ahead =
		xmalloc_aligned(_Alignof(struct ahead), sizeof(*ahead));
	*ahead = (struct ahead){ .reader = reader,
				 .callbacks = catalog->options,
				 .copies = xcalloc(catalog->streams.count, sizeof(struct stream *)),
				 .progress = merge_progress(reader),
				 .catalog = { .options = catalog->options, .arena = arena_new() },
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER };
	for (size_t i = 0; i < catalog->streams.count; i++) {
		struct stream *stream = catalog->streams.items[i];
		stream->is_packet_passed_on = false;
		ahead->copies[i] = stream_copy_new(&ahead->catalog, stream);
		stream_make_room_for_values(ahead->copies[i]);
	}
	catalog->options.notify = add_notice;
	catalog->options.meet_class = ask_about_class;
	catalog->options.tick = add_tick;
	catalog->options.context = ahead;
	if (thread_start_without_signals(&ahead->thread, read_ahead, ahead) != 0)
		ahead_free(ahead);
}
