#include "print/time_text.h"

#include <time.h>

char *put_time_in_new_second(char *out, struct time_writer *writer, int64_t time_ns)
{
	uint64_t magnitude_ns = time_ns < 0 ? -(uint64_t)time_ns : (uint64_t)time_ns;
	time_t seconds = (time_t)(magnitude_ns / NS_PER_SEC);
	struct tm calendar;
	char *end;
	// babeltrace2 gives only the first negative time its sign, and later ones as times of day.
	if (writer->style.seconds || (time_ns < 0 && !writer->has_shown_negative) ||
	    !(writer->style.utc ? gmtime_r : localtime_r)(&seconds, &calendar)) {
		writer->has_shown_negative |= time_ns < 0;
		*out = '-';
		end = put_seconds(out + (time_ns < 0), magnitude_ns);
	} else {
		end = out + strftime(out, 32,
				     writer->style.date ? "%Y-%m-%d %H:%M:%S." : "%H:%M:%S.",
				     &calendar);
		end = put_9_digits(end, magnitude_ns % NS_PER_SEC);
	}

	if (time_ns >= 0) {
		writer->second_ns = seconds * NS_PER_SEC;
		writer->second_span_ns = NS_PER_SEC;
		writer->second_length = end - 9 - out;
		memcpy(writer->second_text, out, writer->second_length);
	}
	return end;
}
