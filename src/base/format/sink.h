/*
 * A sink is buffered output to a descriptor or to a text, with no check for each byte. After
 * sink_room(), SINK_ROOM bytes may be written through a plain pointer, and sink_commit() says how
 * far that went. A failed write is remembered, and reported once by sink_finish().
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <string.h>

enum {
	SINK_ROOM = 8192
};

struct sink {
	char *at;	  /* where the next byte goes */
	char *high_water; /* up to here, SINK_ROOM more bytes fit */
	char *bytes;
	int fd;
	struct text *text;		  /* in place of `fd` */
	void (*flush)(struct sink *sink); /* in place of either */
	int os_errno; /* of the first write that failed; later output is dropped */
};

#define AUTO_SINK __attribute__((cleanup(sink_fini)))

/** Does not take over `fd`. */
struct sink sink_over(int fd);

/** Each flush appends to the text. */
struct sink sink_into(struct text *text);

/** Does not flush. */
void sink_fini(struct sink *sink);

void sink_flush(struct sink *sink);

/** Flush, and fail if any write did. A reader that went away is no failure. */
struct error *sink_finish(struct sink *sink, const char *name);

/** Commit up to `at` and get full room again: sink_commit(), then sink_room(). */
static ALWAYS_INLINE char *sink_renew(struct sink *sink, char *at)
{
	if (likely(at <= sink->high_water))
		return at;
	sink->at = at;
	sink_flush(sink);
	return sink->at;
}

static inline char *sink_room(struct sink *sink)
{
	return sink_renew(sink, sink->at);
}

static inline void sink_commit(struct sink *sink, char *at)
{
	sink->at = at;
}

void sink_write(struct sink *sink, const void *bytes, size_t size);

/** As sink_write(), but many bytes go straight out, with no copy in the buffer. */
void sink_write_through(struct sink *sink, const void *bytes, size_t size);

void sink_printf(struct sink *sink, const char *format, ...) PRINTF_LIKE(2, 3);

/** With control bytes as \xNN, so that a terminal shows them and does not obey them. */
void sink_put_visible(struct sink *sink, const char *text);

static ALWAYS_INLINE void sink_put(struct sink *sink, const char *text)
{
	size_t size = strlen(text);
	if (size <= SINK_ROOM)
		sink_commit(sink, mempcpy(sink_room(sink), text, size));
	else
		sink_write(sink, text, size);
}

/**
 * A sink in memory for one short-lived string at a time, which allocates nothing once it is warm. A
 * zeroed one is ready, and must not move after its first use.
 */
struct scratch {
	struct sink sink;
	struct text overflow; /* what the sink has flushed */
};

#define AUTO_SCRATCH __attribute__((cleanup(scratch_fini)))

void scratch_fini(struct scratch *scratch);

/** Forget the last string, and return the sink to which to write the next. */
struct sink *scratch_begin(struct scratch *scratch);

/** That string, with a NUL after it. It lasts until the next is begun, and is not to be freed. */
struct text scratch_text(struct scratch *scratch);
