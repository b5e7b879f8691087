#include "print/fields_text.h"

#include "base/format/number.h"
#include "base/format/utf8.h"
#include "print/json.h"

void put_plain_text(struct sink *sink, const char *text, size_t length)
{
	const uint8_t *at = (const uint8_t *)text;
	char *out = sink_room(sink);
	for (size_t done = 0, count; done < length; done += count ?: 1) {
		out = sink_renew(sink, out);
		count = at[done] >= ' ' && at[done] < 0x7f
				? 1
				: printable_length(at + done, length - done);
		if (likely(count == 1))
			*out++ = text[done];
		else if (count)
			out = mempcpy(out, text + done, count);
		else
			out = put_hex_byte(stpcpy(out, "\\x"), at[done]);
	}
	sink_commit(sink, out);
}

void put_plain_string(struct sink *sink, const char *string)
{
	put_plain_text(sink, string, strlen(string));
}

char *put_wide(char *out, const struct ctf_field *field, const struct ctf_value *value,
	       unsigned base)
{
	uint8_t bytes[CTF_MAX_INTEGER_BITS / 8];
	size_t length = value->length;
	bool is_negative = base == 10 && field->is_signed && value->bytes[length - 1] & 0x80;
	for (unsigned i = 0, carry = is_negative; i < length; i++, carry >>= 8) {
		carry += is_negative ? (uint8_t)~value->bytes[i] : value->bytes[i];
		bytes[i] = carry;
	}

	char digits[CTF_MAX_INTEGER_BITS], *end = digits + sizeof(digits), *first = end;
	while (length) {
		unsigned rest = 0;
		for (size_t i = length; i-- > 0; rest %= base) {
			rest = rest << 8 | bytes[i];
			bytes[i] = rest / base;
		}
		*--first = "0123456789ABCDEF"[rest];
		while (length && !bytes[length - 1])
			length--;
	}
	*out = '-';
	return mempcpy(out + is_negative, first, end - first);
}

static void put_integer(struct sink *sink, const struct ctf_field *field, uint64_t number)
{
	uint64_t bits = field->length && field->length < 64 ? number & ((1ULL << field->length) - 1)
							    : number;
	char *out = sink_room(sink);
	if (field->base == 16)
		out = put_address(out, bits);
	else if (field->base == 8 && bits)
		out = put_power_of_two(stpcpy(out, "0"), bits, 3, 0);
	else
		out = field->is_signed ? put_signed(out, (int64_t)number)
				       : put_unsigned(out, number);
	sink_commit(sink, out);

	unsigned count = 0;
	for (uint32_t i = 0; i < field->label_count; i++) {
		if (ctf_label_applies(field, &field->labels[i], number)) {
			sink_put(sink, count++ ? "|" : " [");
			put_plain_string(sink, field->labels[i].name);
		}
	}
	if (count)
		sink_put(sink, "]");
}

void put_plain_value(struct sink *sink, const struct ctf_field *field,
		     const struct ctf_value *values)
{
	const struct ctf_value *value = &values[field->slot];
	switch (field->kind) {
	case CTF_INTEGER:
	case CTF_BITS:
		put_integer(sink, field, value->u);
		break;
	case CTF_FLOAT:
		sink_commit(sink, put_general(sink_room(sink), value->f));
		break;
	case CTF_TEXT:
		sink_put(sink, "\"");
		put_plain_text(sink, value->text, value->length);
		sink_put(sink, "\"");
		break;
	case CTF_STRUCT:
		sink_put(sink, "{ ");
		put_plain_members(sink, field, values);
		sink_put(sink, " }");
		break;
	case CTF_ARRAY:
		sink_put(sink, "{");
		for (uint64_t i = 0; i < value->length; i++) {
			sink_put(sink, i ? ", " : " ");
			put_plain_value(sink, field->members, ctf_element(field, value, i));
		}
		sink_put(sink, " }");
		break;
	case CTF_VARIANT:
	case CTF_OPTIONAL:
		if (ctf_chosen(field, value))
			put_plain_value(sink, ctf_chosen(field, value), values);
		else
			sink_put(sink, "none");
		break;
	default: // LTTV had no such types
		json_put_field(&(struct json_writer){ .sink = sink }, NULL, field, values);
	}
}

bool is_plain_field(const struct ctf_field *field)
{
	return !(field->is_key && field->name[0] == '_') && ctf_field_is_shown(field);
}

void put_plain_members(struct sink *sink, const struct ctf_field *parent,
		       const struct ctf_value *values)
{
	for (uint32_t i = 0, count = 0; parent && i < parent->member_count; i++) {
		const struct ctf_field *member = &parent->members[i];
		if (!is_plain_field(member))
			continue;
		sink_put(sink, count++ ? ", " : "");
		put_plain_string(sink, member->name);
		sink_put(sink, " = ");
		put_plain_value(sink, member, values);
	}
}
