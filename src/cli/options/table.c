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

void command_list_verbs(const struct command *command, command_vector *verbs)
{
	for (const struct command *const *verb = command->verbs; verb && *verb; verb++) {
		if ((*verb)->name)
			vector_push(verbs, *verb);
		else
			command_list_verbs(*verb, verbs);
	}
}

const struct command *command_find_verb(const struct command *command, const char *name)
{
	AUTO_VECTOR command_vector verbs = { 0 };
	command_list_verbs(command, &verbs);
	vector_foreach(verb, &verbs)
		if (strcmp((*verb)->name, name) == 0 ||
		    ((*verb)->alias && strcmp((*verb)->alias, name) == 0))
			return *verb;
	return NULL;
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
