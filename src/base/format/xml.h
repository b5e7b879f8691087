/*
 * Reading and writing XML. A parsed document is a tree that remembers which elements have been
 * read, so that the caller can refuse the rest, and nothing is ignored in silence.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"

#include <stdbool.h>

#define XML_SIZE_LIMIT (8U << 20)

struct xml_element {
	const char *name; /* `@name` for an attribute, `?target` for a processing instruction */
	const char *text; /* without the white space around it */
	unsigned long line, text_line;
	bool is_read;
	struct xml_element *parent, *first_child, *next;
};

/** Errors are ERROR_CORRUPT, and begin with the line. */
struct error *xml_parse(struct arena *arena, const char *bytes, size_t size,
			struct xml_element **root);

/** The first child with this name in any letter case, now marked as read. `parent` may be NULL. */
struct xml_element *xml_child(struct xml_element *parent, const char *name);

/** The same, among the later siblings. */
struct xml_element *xml_next(struct xml_element *element);

/** Of a child; NULL if there is none. */
const char *xml_text(struct xml_element *parent, const char *name);

#define xml_foreach(child, parent, name) \
	for (struct xml_element *child = xml_child(parent, name); child; child = xml_next(child))

/** Fail at the first element or attribute below this one that nobody has asked for. */
struct error *xml_refuse_unread(const struct xml_element *parent);

/* Writes an indented document into `text`. A zeroed one is empty. */
struct xml_writer {
	struct text text;
	const char *open[16];
	int depth;
};

void xml_open(struct xml_writer *writer, const char *name);
void xml_close(struct xml_writer *writer, int count);

/** An element with text in it. Does nothing if `text` is NULL. */
void xml_put(struct xml_writer *writer, const char *name, const char *text);
void xml_put_line(struct xml_writer *writer, const char *markup);
