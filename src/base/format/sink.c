#include "base/format/sink.h"

#include <errno.h>
#include <poll.h>

/* With SINK_ROOM, the buffer fills a default pipe in one write, and stays in the CPU's cache. */
#define HIGH_WATER_BYTES (64 * 1024 - SINK_ROOM)

struct sink sink_over(int fd)
{
	char *bytes = xmalloc(HIGH_WATER_BYTES + SINK_ROOM);
	return (struct sink){
		.at = bytes, .high_water = bytes + HIGH_WATER_BYTES, .bytes = bytes, .fd = fd
	};
}

struct sink sink_into(struct text *text)
{
	struct sink sink = sink_over(-1);
	sink.text = text;
	return sink;
}

void sink_fini(struct sink *sink)
{
	free(sink->bytes);
}

static void send_on(struct sink *sink, const char *at, const char *end)
{
	if (sink->text)
		return text_append(sink->text, at, end - at);
	while (at < end && !sink->os_errno) {
		ssize_t count = write(sink->fd, at, end - at);
		if (count >= 0)
			at += count;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = sink->fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			sink->os_errno = errno;
	}
}

void sink_flush(struct sink *sink)
{
	if (sink->flush)
		return sink->flush(sink);
	send_on(sink, sink->bytes, sink->at);
	sink->at = sink->bytes;
}

struct error *sink_finish(struct sink *sink, const char *name)
{
	sink_flush(sink);
	return sink->os_errno && sink->os_errno != EPIPE
		       ? error_os(sink->os_errno, "writing %s", name)
		       : NULL;
}

void sink_write(struct sink *sink, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size; done += SINK_ROOM)
		sink_commit(sink, mempcpy(sink_room(sink), (const char *)bytes + done,
					  MIN(size - done, SINK_ROOM)));
}

void sink_write_through(struct sink *sink, const void *bytes, size_t size)
{
	if (size <= SINK_ROOM || sink->flush)
		return sink_write(sink, bytes, size);
	sink_flush(sink);
	send_on(sink, bytes, (const char *)bytes + size);
}

void sink_printf(struct sink *sink, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_VARARGS(format);
	sink_put(sink, text);
}

void sink_put_visible(struct sink *sink, const char *text)
{
	for (; *text; text++) {
		if ((unsigned char)*text < ' ' || *text == 0x7f)
			sink_printf(sink, "\\x%02x", *text);
		else
			sink_write(sink, text, 1);
	}
}

void scratch_fini(struct scratch *scratch)
{
	text_fini(&scratch->overflow);
	sink_fini(&scratch->sink);
}

struct sink *scratch_begin(struct scratch *scratch)
{
	if (unlikely(!scratch->sink.bytes))
		scratch->sink = sink_into(&scratch->overflow);
	scratch->overflow.length = 0;
	sink_commit(&scratch->sink, scratch->sink.bytes);
	return &scratch->sink;
}

struct text scratch_text(struct scratch *scratch)
{
	struct sink *sink = &scratch->sink;
	*sink_room(sink) = '\0';
	if (likely(!scratch->overflow.length))
		return (struct text){ .bytes = sink->bytes, .length = sink->at - sink->bytes };
	sink_flush(sink);
	return scratch->overflow;
}
