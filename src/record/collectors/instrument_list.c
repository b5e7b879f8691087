#include "record/collectors/instrument_list.h"

#include "print/json.h"
#include "print/table.h"

/* XML is indented, and a script prints as it likes. */
static const char *one_line(struct arena *arena, const char *text)
{
	AUTO_TEXT struct text line = { 0 };
	for (char *rest = arena_strdup(arena, text), *word; (word = strsep(&rest, " \t\r\n"));)
		if (*word)
			text_printf(&line, "%s%s", line.length ? " " : "", word);
	return arena_strdup(arena, line.bytes ?: "");
}

static const char *description(struct arena *arena, const struct library_entry *entry)
{
	const struct dtracelet *definition = entry->definition;
	return definition ? one_line(arena, definition->description ?: definition->name) : "";
}

void instrument_list_print(struct sink *sink, const library_entry_vector *entries)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_TABLE struct table table = { .layout = "llll" };
	table_add_titles(&table, "Instrument|From|Available|Shows");
	vector_foreach(entry, entries) {
		table_add(&table, "%s", entry->id);
		table_add(&table, "%s", entry->is_built_in ? "built in" : "user");
		table_add(&table, "%s", entry->obstacle ? "no" : "yes");
		table_add(&table, "%s", description(arena, entry));
	}
	table_print(sink, &table, NULL, NULL);
	const char *gap = "\n";
	vector_foreach(entry, entries) {
		if (!entry->obstacle)
			continue;
		sink_printf(sink, "%s%s is not available: ", gap, entry->id);
		sink_put_visible(sink, one_line(arena, entry->obstacle));
		sink_put(sink, "\n");
		gap = "";
	}
}

static void put_member(struct sink *sink, const char *before, const char *key, const char *text)
{
	sink_printf(sink, "%s\"%s\": %s", before, key, text ? "" : "null");
	if (text)
		json_put_string(&(struct json_writer){ .sink = sink }, text);
}

void instrument_list_print_json(struct sink *sink, const library_entry_vector *entries)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	sink_put(sink, "[");
	vector_foreach(entry, entries) {
		put_member(sink, entry == entries->items ? "\n  {" : ",\n  {", "name", entry->id);
		put_member(sink, ", ", "title", entry->definition ? entry->definition->name : NULL);
		put_member(sink, ", ", "description", description(arena, entry));
		put_member(sink, ", ", "path", entry->path);
		sink_printf(sink, ", \"built_in\": %s, \"available\": %s",
			    entry->is_built_in ? "true" : "false",
			    entry->obstacle ? "false" : "true");
		put_member(sink, ", ", "reason", entry->obstacle);
		sink_put(sink, "}");
	}
	sink_put(sink, "\n]\n");
}
