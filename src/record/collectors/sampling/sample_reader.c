#include "record/collectors/sampling/sample_reader.h"

#include "base/cursor.h"
#include "base/os/clock.h"
#include "record/collectors/misses/miss_finder.h"
#include "record/collectors/sampling/timer_spaces.h"
#include "record/collectors/shared_file.h"

#include <unistd.h>

/* How much is kept free for helpers, which cannot make room in a signal handler. */
#define FREE_BYTES (4 << 20)
#define FREE_SLOTS_PER_CPU 8
#define SMALLEST_BODY_LIMIT (16 << 10)

struct sample_reader {
	struct collector_host *host;
	struct shared_file file;
	struct sample_buffer *buffer;
	struct miss_finder *finder;
	struct timer_spaces *spaces;
	uint32_t body_limit;
	int free_slot_goal;
	uint64_t counted_lost;
	struct sample_note note; /* a copy that no program can change */
};

static void add_slots(struct sample_reader *reader)
{
	int count = slots_in_state(reader->buffer->states, SAMPLE_SLOT_COUNT, SLOT_FREE);
	while (count < reader->free_slot_goal &&
	       sample_buffer_add_slot(reader->buffer, reader->body_limit, SAMPLE_SLOT_COUNT))
		count++;
}

struct error *sample_reader_open(struct collector_host *host, enum sample_helper helper,
				 uint64_t period_ns, struct sample_reader **out)
{
	bool is_timer = helper == SAMPLES_OF_TIMER;
	AUTO(sample_reader_close) struct sample_reader *reader = NEW(struct sample_reader);
	reader->host = host;
	host->allows_slow_polls = true;
	reader->spaces = timer_spaces_new();
	TRY(miss_finder_open(host,
			     (struct miss_finder_settings){ is_timer ? "timer" : "java",
							    .is_for_java = !is_timer,
							    .is_timer = is_timer },
			     &reader->finder));
	size_t copy_size =
		MAX(sizeof(struct registers) + host->sampling.stack_size, SMALLEST_BODY_LIMIT);
	reader->body_limit = is_timer ? MIN(copy_size, NOTE_BODY_LIMIT) : NOTE_BODY_LIMIT;
	TRY(shared_file_create(is_timer ? TIMER_SAMPLES_VARIABLE : JAVA_SAMPLES_VARIABLE,
			       sample_buffer_size(reader->body_limit, SAMPLE_SLOT_COUNT),
			       sizeof(struct sample_buffer), &reader->file));
	int for_cpus = FREE_SLOTS_PER_CPU * (int)sysconf(_SC_NPROCESSORS_ONLN);
	reader->free_slot_goal =
		is_timer ? MAX((int)(FREE_BYTES / reader->body_limit), for_cpus) : 0;
	reader->buffer = reader->file.bytes;
	reader->buffer->period_ns = period_ns;
	reader->buffer->stack_size = host->sampling.stack_size;
	reader->buffer->body_limit = reader->body_limit;
	add_slots(reader);
	*out = TAKE(reader);
	return NULL;
}

void sample_reader_close(struct sample_reader *reader)
{
	timer_spaces_free(reader->spaces);
	auto_miss_finder_close(&reader->finder);
	shared_file_close(&reader->file);
	free(reader);
}

void sample_reader_start(struct sample_reader *reader, pid_t command)
{
	miss_finder_start(reader->finder, command);
}

static uint64_t add_copy(const struct sample_reader *reader, const struct sample_note *note)
{
	struct cursor body = cursor_over(note->body, note->size);
	struct registers registers = cursor_read(&body, struct registers);
	return stack_store_add_copy(
		reader->host->stacks, timer_spaces_find(reader->spaces, note, registers.ip),
		note->time_ns,
		&(struct stack_copy){ &registers, body.at, cursor_remaining(&body) });
}

static uint64_t add_java_frames(const struct sample_reader *reader, const struct sample_note *note)
{
	AUTO_VECTOR VECTOR(struct frame) frames = { 0 };
	for (struct cursor body = cursor_over(note->body, note->size); cursor_remaining(&body);) {
		struct frame frame = { .line = cursor_read(&body, uint32_t), .binary = "" };
		frame.function = cursor_string(&body);
		frame.file = cursor_string(&body);
		if (body.overrun || !*frame.function)
			break;
		vector_push(&frames, frame);
	}
	return stack_store_add_frames(reader->host->stacks, frames.items, frames.count,
				      note->is_cut);
}

static void take_note(struct sample_reader *reader, struct sample_note *note)
{
	if (note->kind == NOTE_OBJECTS)
		return timer_spaces_add_objects(reader->spaces, note);
	struct collected_origin origin = { note->time_ns, note->cpu,	       note->pid,
					   note->tid,	  note->pid_namespace, "" };
	memcpy(origin.name, note->name, sizeof(origin.name) - 1);
	uint64_t stack = note->kind == NOTE_STACK_COPY ? add_copy(reader, note)
						       : add_java_frames(reader, note);
	miss_finder_add_sample(reader->finder, &origin, note->period_ns);
	reader->host->emit(
		reader->host, 0, &origin,
		(struct collected_value[]){ { .number = stack }, { .number = note->period_ns } });
}

struct arrival {
	uint64_t time_ns;
	uint32_t kind;
	int slot;
};

/* On a coarse clock, a sample has the same time as the objects that it needs. */
static int compare_arrivals(const void *left, const void *right)
{
	const struct arrival *first = left, *second = right;
	return DESCENDING(second->time_ns, first->time_ns) ?: DESCENDING(second->kind, first->kind);
}

void sample_reader_poll(struct sample_reader *reader)
{
	// A note dated after this may have been seen without that of the objects before it.
	uint64_t now_ns = monotonic_ns();
	struct sample_buffer *buffer = reader->buffer;
	AUTO_VECTOR VECTOR(struct arrival) arrivals = { 0 };
	for (int slot = 0; slot < SAMPLE_SLOT_COUNT; slot++) {
		if (!slot_is_ready(&buffer->states[slot]))
			continue;
		const struct sample_note *shared =
			sample_buffer_note(buffer, reader->body_limit, slot);
		struct arrival arrival = { shared->time_ns, shared->kind, slot };
		if (arrival.time_ns <= now_ns)
			vector_push(&arrivals, arrival);
	}
	add_slots(reader);
	vector_sort(&arrivals, compare_arrivals);
	vector_foreach(arrival, &arrivals) {
		const struct sample_note *shared =
			sample_buffer_note(buffer, reader->body_limit, arrival->slot);
		struct sample_note *note = memcpy(&reader->note, shared, NOTE_HEADER_SIZE);
		note->time_ns = arrival->time_ns;
		note->size = MIN(note->size, reader->body_limit);
		memcpy(note->body, shared->body, note->size);
		slot_leave(&buffer->states[arrival->slot], SLOT_FREE);
		take_note(reader, note);
	}

	uint64_t lost = __atomic_load_n(&buffer->lost, __ATOMIC_RELAXED);
	if (lost > reader->counted_lost)
		reader->host->lose(reader->host, 0, lost - reader->counted_lost);
	reader->counted_lost = MAX(lost, reader->counted_lost);
	timer_spaces_sweep(reader->spaces, now_ns);
	miss_finder_poll(reader->finder);
}

bool sample_reader_stop(struct sample_reader *reader)
{
	miss_finder_stop(reader->finder);
	__atomic_store_n(&reader->buffer->is_closed, true, __ATOMIC_RELAXED);
	return __atomic_load_n(&reader->buffer->program_count, __ATOMIC_RELAXED);
}
