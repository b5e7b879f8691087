/* Any text gives a coverage that every view can ask about, and that reads back the same. */
#include "base/text.h"
#include "trace/gaps.h"

#include <assert.h>
#include <string.h>

static void write_all(const struct coverage *coverage, struct text *text)
{
	text_printf(text, "\n");
	vector_foreach(period, &coverage->periods) {
		AUTO_FREE char *line = coverage_period_line(period);
		text_printf(text, "%s", line);
		assert(!coverage_period_drops_any(period, period));
	}
	vector_foreach(miss, &coverage->misses) {
		AUTO_FREE char *line = coverage_miss_line(miss);
		text_printf(text, "%s", line);
	}
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	AUTO(trace_coverage_free) struct trace_coverage *all = NEW(struct trace_coverage);
	all->arena = arena_new();
	struct recording_coverage first = { .path = "first", .is_stated = true }, again = first;
	error_free(coverage_parse(&first.coverage, all->arena, size ? data : "", size));
	AUTO_TEXT struct text written = { 0 }, rewritten = { 0 };
	write_all(&first.coverage, &written);
	AUTO(error_free)
	struct error *err =
		coverage_parse(&again.coverage, all->arena, written.bytes, written.length);
	write_all(&again.coverage, &rewritten);
	assert(!err && strcmp(written.bytes, rewritten.bytes) == 0);

	vector_push(&all->recordings, first);
	vector_push(&all->recordings, again);
	for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
		AUTO_VECTOR string_vector gaps = { 0 };
		unsigned kinds = coverage_find_gaps(all, WHOLE_TRACE_QUESTION(topic), ~0U, &gaps);
		assert(!kinds == !gaps.count);
		vector_foreach(gap, &gaps)
			assert(!strpbrk(*gap, "\n\033"));
	}
	return 0;
}
