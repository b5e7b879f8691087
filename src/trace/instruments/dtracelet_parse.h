/* What the parts of the dtracelet parser share. */
#pragma once

#include "base/format/xml.h"
#include "trace/instruments/dtracelet.h"

/** "line N: <element> " and then the message. */
NEVER_NULL struct error *element_error(const struct xml_element *element, const char *format, ...)
	PRINTF_LIKE(2, 3);

/** The text of a child or `@attribute`; NULL if it is absent or empty. */
const char *optional_text(struct xml_element *element, const char *name);
struct error *required_attribute(struct xml_element *element, const char *name, const char **out);

/** The position of an attribute's value in a list that ends with NULL. Absent, *index is kept. */
struct error *attribute_choice(struct xml_element *element, const char *name,
			       const char *const *choices, int *index);

/** Fails if there are more than `limit`. */
struct error *count_children(struct xml_element *parent, const char *name, size_t limit,
			     size_t *count);

/** Call it once the packets are parsed, since views name their fields. */
struct error *parse_views(struct arena *arena, struct xml_element *root,
			  struct dtracelet *instrument);
