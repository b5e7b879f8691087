#include "base/near_names.h"

#include "base/alloc.h"
#include "base/text.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define SUGGESTIONS 5

struct candidate {
	const char *name;
	size_t distance;
};

/* The fewest edits that make the pattern match some part of the name, ignoring letter case. */
static size_t distance_to(const char *pattern, const char *name)
{
	size_t length = strlen(name);
	AUTO_FREE size_t *row = xcalloc(length + 1, sizeof(*row));
	for (; *pattern; pattern++) {
		size_t diagonal = row[0];
		row[0] += *pattern != '*';
		for (size_t i = 1; i <= length; i++) {
			size_t above = row[i];
			bool differs = tolower((unsigned char)*pattern) !=
				       tolower((unsigned char)name[i - 1]);
			row[i] = *pattern == '*'
					 ? MIN(above, row[i - 1])
					 : MIN(MIN(above, row[i - 1]) + 1, diagonal + differs);
			diagonal = above;
		}
	}
	size_t least = row[0];
	for (size_t i = 1; i <= length; i++)
		least = MIN(least, row[i]);
	return least;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	if (a->distance != b->distance)
		return a->distance < b->distance ? -1 : 1;
	if (strlen(a->name) != strlen(b->name))
		return strlen(a->name) < strlen(b->name) ? -1 : 1;
	return strcmp(a->name, b->name);
}

char *near_names(const char *typed, const string_vector *names)
{
	AUTO_VECTOR VECTOR(struct candidate) near = { 0 };
	vector_foreach(name, names) {
		size_t distance = distance_to(typed, *name);
		if (distance <= (strlen(typed) + 1) / 3)
			vector_push(&near, (struct candidate){ *name, distance });
	}
	if (!near.count)
		return NULL;
	qsort(near.items, near.count, sizeof(*near.items), compare_candidates);

	struct text list = { 0 };
	for (size_t i = 0, shown = 0; i < near.count && shown < SUGGESTIONS; i++)
		if (i == 0 || strcmp(near.items[i].name, near.items[i - 1].name) != 0)
			text_printf(&list, "%s%s", shown++ ? ", " : "", near.items[i].name);
	return list.bytes;
}
