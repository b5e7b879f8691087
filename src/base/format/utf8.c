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
