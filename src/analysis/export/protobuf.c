#include "analysis/export/protobuf.h"

#include "base/format/utf8.h"
#include "base/format/varint.h"

#include <endian.h>
#include <string.h>

enum wire_type {
	WIRE_VARINT,
	WIRE_64_BITS,
	WIRE_COUNTED,
};

static size_t write_varint(char *out, uint64_t number)
{
	return (char *)put_varint(out, number) - out;
}

/* Also makes room for a number to follow. */
static void put_tag(struct text *out, unsigned field, enum wire_type type)
{
	out->length += write_varint(text_room(out, 2 * MAX_VARINT_BYTES), field << 3 | type);
}

void proto_put_number(struct text *out, unsigned field, uint64_t number)
{
	put_tag(out, field, WIRE_VARINT);
	out->length += write_varint(out->bytes + out->length, number);
}

void proto_put_double(struct text *out, unsigned field, double number)
{
	uint64_t bits;
	memcpy(&bits, &number, sizeof(bits));
	put_tag(out, field, WIRE_64_BITS);
	text_append(out, &(uint64_t){ htole64(bits) }, sizeof(bits));
}

void proto_put_text(struct text *out, unsigned field, const char *text, size_t length)
{
	size_t opened = proto_open(out, field);
	utf8_append_mended(out, text, length);
	proto_close(out, opened);
}

void proto_put_string(struct text *out, unsigned field, const char *string)
{
	proto_put_text(out, field, string, strlen(string));
}

/* One byte is kept for the size, which is enough for most. */
size_t proto_open(struct text *out, unsigned field)
{
	put_tag(out, field, WIRE_COUNTED);
	return ++out->length;
}

void proto_close(struct text *out, size_t opened)
{
	char prefix[MAX_VARINT_BYTES];
	size_t size = out->length - opened, more = write_varint(prefix, size) - 1;
	out->bytes[opened - 1] = prefix[0];
	if (!more)
		return;
	text_room(out, more);
	memmove(out->bytes + opened + more, out->bytes + opened, size);
	memcpy(out->bytes + opened, prefix + 1, more);
	out->length += more;
}
