#include "base/format/utf8.h"

#include <stdbool.h>

size_t utf8_length(const uint8_t *text, size_t left)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	if (text[0] < 0x80)
		return 1;
	size_t length = __builtin_clz(~((uint32_t)text[0] << 24));
	if (length < 2 || length > 4 || length > left)
		return 0;
	uint32_t code = text[0] & 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if (text[i] >> 6 != 2)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code >= smallest[length] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? length
											  : 0;
}

size_t printable_length(const uint8_t *text, size_t left)
{
	size_t length = utf8_length(text, left);
	bool is_control = text[0] < ' ' || text[0] == 0x7f ||
			  (length == 2 && text[0] == 0xc2 && text[1] < 0xa0);
	return is_control ? 0 : length;
}

size_t ascii_prefix_length(const char *text, size_t length)
{
	size_t count = 0;
	for (uint64_t word; count + sizeof(word) <= length; count += sizeof(word)) {
		memcpy(&word, text + count, sizeof(word));
		if (word & 0x8080808080808080)
			break;
	}
	while (count < length && (uint8_t)text[count] < 0x80)
		count++;
	return count;
}

size_t utf8_prefix_length(const char *text, size_t length)
{
	size_t count = ascii_prefix_length(text, length);
	for (size_t step; count < length; count += step)
		if (!(step = utf8_length((const uint8_t *)text + count, length - count)))
			break;
	return count;
}

void utf8_append_mended(struct text *out, const char *text, size_t length)
{
	static const char replacement[] = "\xef\xbf\xbd";
	for (size_t valid; (valid = utf8_prefix_length(text, length)) < length;) {
		text_append(out, text, valid);
		text_append(out, replacement, strlen(replacement));
		text += valid + 1;
		length -= valid + 1;
	}
	text_append(out, text, length);
}
