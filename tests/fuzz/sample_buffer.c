/* What a program may write in a tray: one note of each kind, all with the input for a body. */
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

static struct tray_reader *reader;

static void close_reader(void)
{
	tray_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct collector_host host = { .emit = emit };
	static struct tray *tray;
	if (!tray) {
		if (tray_reader_open(&host, TRAY_OF_TIMER, 1, &reader))
			abort();
		atexit(close_reader);
		tray = tray_join(TIMER_TRAY_VARIABLE);
	}
	AUTO(stack_store_free) struct stack_store *store = host.stacks = stack_store_new(NULL);
	for (enum note_kind kind = NOTE_OBJECTS; kind <= NOTE_JAVA_FRAMES; kind++) {
		struct note *note = tray_take(tray, kind);
		note->size = size;
		memcpy(note->body, data, MIN(size, tray->body_limit));
		tray_leave(tray, note);
		tray_reader_poll(reader);
	}
	return 0;
}
