#include "record/collectors/instrument_list.h"

#include "base/format/json_writer.h"
#include "print/table.h"

/* Collapses white space, since descriptions are indented and scripts may print several lines. */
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

void instrument_list_print_json(struct sink *sink, const library_entry_vector *entries)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct json_writer json = { .sink = sink };
	json_begin_array(&json, NULL);
	vector_foreach(entry, entries) {
		json_new_line(&json);
		json_begin_object(&json, NULL);
		json_put_string(&json, "name", entry->id);
		json_put_string(&json, "title", entry->definition ? entry->definition->name : NULL);
		json_put_string(&json, "description", description(arena, entry));
		json_put_string(&json, "path", entry->path);
		json_put_bool(&json, "built_in", entry->is_built_in);
		json_put_bool(&json, "available", !entry->obstacle);
		json_put_string(&json, "reason", entry->obstacle);
		json_end_object(&json);
	}
	sink_put(sink, "\n");
	json_end_array(&json);
	json_end_document(&json);
}
