/* The route that lists the instruments for the page's palette. */
#include "base/format/number.h"
#include "base/os/home.h"
#include "record/collectors/library.h"
#include "web/routes.h"

#define ICON_LIMIT_BYTES (256 << 10)

static const struct {
	const char *suffix, *type;
} image_types[] = {
	{ ".png", "image/png" },   { ".gif", "image/gif" },	{ ".jpg", "image/jpeg" },
	{ ".jpeg", "image/jpeg" }, { ".svg", "image/svg+xml" },
};

/* An icon lies beside its definition, unless its path is absolute. NULL if it is no image there. */
static const char *icon_url(struct arena *arena, const struct dtracelet *instrument)
{
	const char *icon = instrument->icon ?: "", *type = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(image_types); i++)
		if (strcasecmp(strrchr(icon, '.') ?: "", image_types[i].suffix) == 0)
			type = image_types[i].type;
	int folder_length = *icon == '/' ? 0 : (int)(basename(instrument->path) - instrument->path);
	AUTO_TEXT struct text image = { 0 };
	AUTO(error_free)
	struct error *err = type ? text_read_file(&image,
						  arena_printf(arena, "%.*s%s", folder_length,
							       instrument->path, icon),
						  ICON_LIMIT_BYTES)
				 : NULL;
	if (err || !image.length)
		return NULL;
	AUTO_TEXT struct text url = { 0 };
	text_printf(&url, "data:%s,", type);
	for (size_t i = 0; i < image.length; i++) {
		char escape[3] = "%";
		text_append(&url, escape, put_hex_byte(escape + 1, image.bytes[i]) - escape);
	}
	return arena_strdup(arena, url.bytes);
}

struct error *get_instruments(struct request *request)
{
	struct json_writer *json = request->json;
	AUTO_VECTOR library_entry_vector entries = { 0 };
	TRY(library_list(request->arena, home_for("instruments"), &entries));
	json_begin_array(json, "instruments");
	vector_foreach(entry, &entries) {
		const struct dtracelet *definition = entry->definition;
		json_begin_object(json, NULL);
		json_put_string(json, "id", entry->id);
		json_put_string(json, "name", definition ? definition->name : entry->id);
		json_put_string_if_any(json, "unavailable", entry->obstacle);
		if (definition) {
			json_put_string_if_any(json, "description", definition->description);
			json_put_string_if_any(json, "icon_data",
					       icon_url(request->arena, definition));
			json_put_string_if_any(json, "script", definition->script);
			json_put_string_if_any(json, "collector", definition->collector);
		}
		json_end_object(json);
	}
	json_end_array(json);
	return NULL;
}
