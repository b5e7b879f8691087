/* What a program may write in a sample buffer: one note of each kind, all with the input for a
 * body. */
#include "inprocess/ring/slots/sample_buffer.h"

#include "record/collectors/sampling/sample_reader.h"

#include <string.h>

static void emit(struct collector_host *host, uint32_t class_index,
		 const struct collected_origin *origin, const struct collected_value *values)
{
	(void)class_index, (void)origin;
	if (!stack_store_frames(host->stacks, values[0].number, &(const struct frame *){ NULL }, 1))
		abort();
}

static struct sample_reader *reader;

static void close_reader(void)
{
	sample_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct collector_host host = { .emit = emit };
	static struct sample_buffer *buffer;
	if (!buffer) {
		if (sample_reader_open(&host, SAMPLES_OF_TIMER, 1, &reader))
			abort();
		atexit(close_reader);
		buffer = sample_buffer_join(TIMER_SAMPLES_VARIABLE);
	}
	AUTO(stack_store_free) struct stack_store *store = host.stacks = stack_store_new(NULL);
	for (enum note_kind kind = NOTE_OBJECTS; kind <= NOTE_JAVA_FRAMES; kind++) {
		struct sample_note *note = sample_buffer_take(buffer, kind);
		note->size = size;
		memcpy(note->body, data, MIN(size, buffer->body_limit));
		sample_buffer_commit(buffer, note);
		sample_reader_poll(reader);
	}
	return 0;
}
