/* ClickHouse's answers: any bytes, cut anywhere, must give the same rows. */
#include "analysis/fleet/tab_separated.h"

#include "analysis/fleet/server_error.h"

#include <assert.h>

static bool read_in_two(const char *data, size_t size, size_t cut, struct text *printed)
{
	AUTO_SINK struct sink sink = sink_into(printed);
	struct result_printer printer = result_printer_make(&sink, size % 3);
	struct tab_separated reader = { .receiver = &printer.receiver };
	if (tab_separated_feed(&reader, data, cut))
		tab_separated_feed(&reader, data + cut, size - cut);
	bool is_whole = tab_separated_finish(&reader);
	text_fini(&reader.rest);
	sink_flush(&sink);
	return is_whole;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	if (!size)
		return 0;
	AUTO_TEXT struct text at_once = { 0 }, in_two = { 0 }, text = { 0 }, message = { 0 };
	text_append(&text, data, size);
	const char *report = server_error_find(text.bytes, &(int){ 0 });
	if (report)
		server_error_explain(&message, report);
	assert(read_in_two(data, size, size, &at_once) ==
	       read_in_two(data, size, (uint8_t)data[0] % size, &in_two));
	assert(strcmp(at_once.bytes, in_two.bytes) == 0);
	return 0;
}
