#include "base/text.h"

#include "base/alloc.h"
#include "base/vector.h"

#include <string.h>
#include <unistd.h>

void text_fini(struct text *text)
{
	free(text->bytes);
	*text = (struct text){ 0 };
}

void text_append(struct text *text, const void *bytes, size_t length)
{
	if (text->length + length >= text->capacity)
		text->bytes =
			vector_grow(text->bytes, 1, &text->capacity, text->length + length + 1);
	if (length)
		memcpy(text->bytes + text->length, bytes, length);
	text->length += length;
	text->bytes[text->length] = '\0';
}

void text_printf(struct text *text, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *string = xvasprintf(format, arguments);
	va_end(arguments);
	text_append(text, string, strlen(string));
}

bool text_append_file(struct text *text, int fd)
{
	char block[8192];
	ssize_t size;
	while ((size = read(fd, block, sizeof(block))) > 0)
		text_append(text, block, size);
	return size == 0;
}
