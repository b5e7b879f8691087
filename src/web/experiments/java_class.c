/*
 * Finds a Java program's main method. It reads only as much of the class file format (chapter 4 of
 * the JVM specification) and of a manifest as that takes.
 */
#include "web/experiments/jar.h"

#include "base/cursor.h"
#include "base/text.h"

#include <string.h>

#define CLASS_MAGIC 0xcafebabe
#define PUBLIC_STATIC 0x0009

enum {
	CONSTANT_TEXT = 1,
	CONSTANT_LONG = 5,
	CONSTANT_DOUBLE = 6,
};

/* The bytes that follow each tag of the constant pool; 0 for a text, and for no tag. */
static const uint8_t constant_sizes[] = { 0, 0, 0, 4, 4, 8, 8, 2, 2, 4, 4,
					  4, 4, 0, 0, 3, 2, 4, 4, 2, 2 };

/* Where the pool has the name and the type of main; 0 if it does not. */
struct main_constants {
	uint32_t name, type;
};

/* Big-endian; 0 past the end. */
static uint32_t take_number(struct cursor *cursor, size_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size);
	uint32_t number = 0;
	for (size_t i = 0; bytes && i < size; i++)
		number = number << 8 | bytes[i];
	return number;
}

static bool is_text(const char *bytes, size_t size, const char *text)
{
	return bytes && size == strlen(text) && memcmp(bytes, text, size) == 0;
}

static bool read_constants(struct cursor *cursor, struct main_constants *found)
{
	for (uint32_t index = 1, count = take_number(cursor, 2); index < count; index++) {
		uint32_t tag = take_number(cursor, 1);
		if (tag == CONSTANT_TEXT) {
			size_t size = take_number(cursor, 2);
			const char *bytes = cursor_take(cursor, size);
			found->name = is_text(bytes, size, "main") ? index : found->name;
			found->type = is_text(bytes, size, "([Ljava/lang/String;)V") ? index
										     : found->type;
		} else if (tag < ARRAY_SIZE(constant_sizes) && constant_sizes[tag]) {
			cursor_take(cursor, constant_sizes[tag]);
			index += tag == CONSTANT_LONG || tag == CONSTANT_DOUBLE;
		} else {
			return false;
		}
	}
	return found->name && found->type;
}

/* Fields and methods are laid out alike. Steps over them all, unless one is main. */
static bool members_have_main(struct cursor *cursor, const struct main_constants *wanted)
{
	for (uint32_t left = take_number(cursor, 2); left; left--) {
		uint32_t flags = take_number(cursor, 2), name = take_number(cursor, 2);
		if (take_number(cursor, 2) == wanted->type && name == wanted->name &&
		    (flags & PUBLIC_STATIC) == PUBLIC_STATIC)
			return true;
		for (uint32_t attributes = take_number(cursor, 2); attributes; attributes--)
			if (!take_number(cursor, 2) || !cursor_take(cursor, take_number(cursor, 4)))
				return false;
	}
	return false;
}

bool java_class_has_main(const void *bytes, size_t size)
{
	struct cursor cursor = cursor_over(bytes, size);
	struct main_constants constants = { 0 };
	if (take_number(&cursor, 4) != CLASS_MAGIC || !cursor_take(&cursor, 4) || // its version
	    !read_constants(&cursor, &constants))
		return false;
	cursor_take(&cursor, 6);				   // flags, name and superclass
	cursor_take(&cursor, 2 * (size_t)take_number(&cursor, 2)); // interfaces
	return !members_have_main(&cursor, &constants) && members_have_main(&cursor, &constants);
}

/* A line that begins with a space continues the one before it. */
const char *java_manifest_main_class(struct arena *arena, const char *manifest)
{
	static const char key[] = "Main-Class:";
	AUTO_TEXT struct text value = { 0 };
	AUTO_FREE char *copy = xstrdup(manifest);
	for (char *rest = copy, *line; (line = strsep(&rest, "\r\n"));) {
		if (!value.bytes && strncasecmp(line, key, strlen(key)) == 0)
			text_printf(&value, "%s", line + strlen(key));
		else if (value.bytes && *line == ' ')
			text_printf(&value, "%s", line + 1);
		else if (value.bytes && *line)
			break;
	}
	const char *name = value.bytes ? value.bytes + strspn(value.bytes, " \t") : "";
	return *name ? arena_strndup(arena, name, strcspn(name, " \t")) : NULL;
}
