#include "base/text.h"

#include "base/alloc.h"
#include "base/format/units.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void text_fini(struct text *text)
{
	free(text->bytes);
	*text = (struct text){ 0 };
}

void text_append(struct text *text, const void *bytes, size_t length)
{
	char *end = text_room(text, length);
	if (length)
		memcpy(end, bytes, length);
	text->length += length;
	text->bytes[text->length] = '\0';
}

void text_printf(struct text *text, const char *format, ...)
{
	AUTO_FREE char *string = FORMAT_VARARGS(format);
	text_append(text, string, strlen(string));
}

void text_drop(struct text *text, size_t count)
{
	text->length -= count;
	if (count)
		memmove(text->bytes, text->bytes + count, text->length + 1);
}

bool text_append_file(struct text *text, int fd)
{
	char block[8192];
	ssize_t size;
	while ((size = read(fd, block, sizeof(block))) > 0)
		text_append(text, block, size);
	return size == 0;
}

struct error *text_read_file(struct text *text, const char *path, size_t limit)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_os(errno, "opening %s", path);
	if (!S_ISREG(status.st_mode) || (size_t)status.st_size > limit)
		return error_new(ERROR_CORRUPT, "%s is not a regular file of up to %s", path,
				 format_size(limit).text);
	return text_append_file(text, fd) ? NULL : error_os(errno, "reading %s", path);
}

bool skip_prefix(const char **text, const char *prefix)
{
	bool is_there = starts_with(*text, prefix);
	*text += is_there ? strlen(prefix) : 0;
	return is_there;
}

bool is_one_of(const char *word, const char *words)
{
	size_t length = strlen(word);
	for (const char *at = words; length && (at = strstr(at, word)); at++)
		if ((at == words || at[-1] == ' ') && strcspn(at, " ") == length)
			return true;
	return false;
}

const char *cut_last_part(char *text, char separator)
{
	char *cut = strrchr(text, separator);
	if (!cut)
		return NULL;
	*cut = '\0';
	return cut + 1;
}

size_t byte_order_mark_size(const char *text)
{
	static const char mark[] = "\xef\xbb\xbf";
	return starts_with(text, mark) ? strlen(mark) : 0;
}

char *trim(char *text, const char *unwanted)
{
	text += strspn(text, unwanted);
	for (char *end = strchr(text, '\0'); end > text && strchr(unwanted, end[-1]);)
		*--end = '\0';
	return text;
}

int compare_strings(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

bool strings_contain(const string_vector *strings, const char *text)
{
	vector_foreach(string, strings)
		if (strcmp(*string, text) == 0)
			return true;
	return false;
}

void strings_add_once(string_vector *strings, const char *text)
{
	if (!strings_contain(strings, text))
		vector_push(strings, text);
}

bool name_is_called(const char *full, const char *typed)
{
	const char *colon = strchr(full, ':');
	return strcmp(full, typed) == 0 || (colon && strcmp(colon + 1, typed) == 0);
}
