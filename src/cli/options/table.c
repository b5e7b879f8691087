#include "cli/options/table.h"

#include <string.h>

void table_flatten(const struct option_row *table, option_row_vector *rows)
{
	for (; table && (table->name || table->letter || table->help || table->included); table++) {
		size_t first = rows->count;
		table_flatten(table->included, rows);
		for (size_t i = first; i < rows->count; i++)
			rows->items[i].offset += table->offset;
		if (!table->included)
			vector_push(rows, *table);
	}
}

const struct command *command_find_verb(const struct command *command, const char *name)
{
	const struct command *const *verb = command->verbs;
	while (*verb && strcmp((*verb)->name, name) != 0 &&
	       strcmp((*verb)->alias ?: (*verb)->name, name) != 0)
		verb++;
	return *verb;
}

const struct choice *choice_find(const struct choice *choices, const char *name)
{
	for (; name && choices->name; choices++)
		if (strcasecmp(choices->name, name) == 0)
			return choices;
	return NULL;
}

const char *choice_names(struct arena *arena, const struct choice *choices)
{
	const char *names = choices->name;
	while ((++choices)->name)
		names = arena_printf(arena, "%s, %s", names, choices->name);
	return names;
}
