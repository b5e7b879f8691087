/* Any line is a record or is refused; and any string comes back from a line as it went in. */
#include "compat/dlight/script_line.h"

#include <assert.h>
#include <string.h>

static const struct dtracelet_field fields[] = {
	{ .name = "text", .type = FIELD_STRING },  { .name = "stack", .type = FIELD_STACK },
	{ .name = "narrow", .type = FIELD_INT32 }, { .name = "wide", .type = FIELD_UINT64 },
	{ .name = "real", .type = FIELD_DOUBLE },
};
static const struct dtracelet_packet packet = {
	.kind = 1, .name = "row", .fields = fields, .field_count = ARRAY_SIZE(fields)
};
static const struct dtracelet instrument = { .packets = &packet, .packet_count = 1 };

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	AUTO_TEXT struct text input = { 0 };
	AUTO_TEXT struct text escaped = { 0 };
	text_append(&input, data, size);
	struct script_line line = { 0 };
	AUTO(error_free) struct error *refusal = script_line_parse(&instrument, input.bytes, &line);
	assert(!refusal || refusal->kind == ERROR_CORRUPT);

	script_line_escape(&escaped, input.bytes);
	assert(!strchr(escaped.bytes, '\n'));
	AUTO_FREE char *printed = xasprintf("1 \"%s\" -1 7 0.5", escaped.bytes);
	assert(!script_line_parse(&instrument, printed, &line));
	assert(strcmp(line.values[0].text, input.bytes) == 0 && line.values[3].number == 7);
	text_fini(&line.strings);
	return 0;
}
