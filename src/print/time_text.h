/*
 * Times as babeltrace2 writes them. Working out the date and time of day is slow, so that is done
 * once for each second, and the events within it only add their nanoseconds.
 */
#pragma once

#include "base/format/number.h"

struct time_style {
	bool cycles;  /* the clock's raw value */
	bool seconds; /* from the clock's origin, not the time of day */
	bool date;
	bool utc;
};

/** Only `style` is for the caller to set. The rest caches the text of the latest second. */
struct time_writer {
	struct time_style style;
	uint64_t second_ns, second_span_ns; /* the span is 0 until there is such a text */
	char second_text[32];
	size_t second_length;
	bool has_shown_negative;
};

char *put_time_in_new_second(char *out, struct time_writer *writer, int64_t time_ns);

/** Writes under 64 bytes. */
static ALWAYS_INLINE char *put_time(char *out, struct time_writer *writer, int64_t time_ns,
				    uint64_t cycles)
{
	uint64_t within_ns = (uint64_t)time_ns - writer->second_ns;
	if (unlikely(within_ns >= writer->second_span_ns))
		return writer->style.cycles ? put_padded(out, cycles, 20)
					    : put_time_in_new_second(out, writer, time_ns);
	memcpy(out, writer->second_text, sizeof(writer->second_text));
	return put_9_digits(out + writer->second_length, within_ns);
}

/** "12.000000345" */
static ALWAYS_INLINE char *put_seconds(char *out, uint64_t ns)
{
	if (likely(ns < NS_PER_SEC))
		return put_9_digits(mempcpy(out, "0.", 2), ns);
	out = put_unsigned(out, ns / NS_PER_SEC);
	*out = '.';
	return put_9_digits(out + 1, ns % NS_PER_SEC);
}
