/*
 * Follows which programs and libraries ("images") each process has loaded where, so that an address
 * can be turned into a function.
 */
#include "analysis/model/state.h"

#include <string.h>

/* The kernel's default limit on a process's mappings. */
#define MAX_IMAGES 65530

/** One build of one file, shared by all the processes that load it. */
struct image_file {
	struct binary_identity identity;
	bool is_tried;
	struct binary *binary;	      /* opened when first needed; NULL if it cannot be used */
	struct id_map packed_symbols; /* see symbol_key() */
};

static struct image_file *intern_file(struct model *model, const struct binary_identity *identity)
{
	AUTO_TEXT struct text key = { 0 };
	text_append(&key, identity->path, strlen(identity->path) + 1);
	text_append(&key, &identity->has_build_id, sizeof(identity->has_build_id));
	text_append(&key, identity->build_id, identity->build_id_size);
	struct image_file *file = map_get(&model->image_files, key.bytes, key.length);
	if (!file) {
		file = ARENA_NEW(model->arena, struct image_file);
		file->identity = *identity;
		file->identity.path = arena_strdup(model->arena, identity->path);
		map_put(&model->image_files, key.bytes, key.length, file);
	}
	return file;
}

void images_fini(struct model *model)
{
	map_foreach(entry, &model->image_files) {
		struct image_file *file = entry->value;
		auto_binary_close(&file->binary);
		id_map_fini(&file->packed_symbols);
	}
	map_fini(&model->image_files);
}

void model_list_binaries(const struct model *model, struct arena *arena, string_vector *paths)
{
	map_foreach(entry, &model->image_files) {
		const struct image_file *file = entry->value;
		if (file->is_tried)
			binary_list_paths(&file->identity, arena, paths);
	}
}

static struct image *find_image(const struct process *process, uint64_t address)
{
	vector_foreach(image, &process->images)
		if (address - image->start < image->size)
			return image;
	return NULL;
}

static void drop_overlapping(struct process *process, uint64_t start, uint64_t size)
{
	size_t kept = 0;
	vector_foreach(image, &process->images)
		if (image->start - start >= size && start - image->start >= image->size)
			process->images.items[kept++] = *image;
	process->images.count = kept;
}

void on_images_reset(struct model *model)
{
	model->thread->process->images.count = 0;
}

void on_image_load(struct model *model)
{
	struct process *process = model->thread->process;
	struct ctf_value name = text_of(model, FIELD_FILENAME);
	struct image image = { .start = number_of(model, FIELD_BASE_ADDRESS, 0),
			       .size = number_of(model, FIELD_MEMORY_SIZE, 0) };
	drop_overlapping(process, image.start, image.size);
	// With no ids, the images of several processes would be taken for one's.
	if (!name.length || process->images.count == MAX_IMAGES ||
	    task_id_shown(model->thread->id) == NO_ID)
		return;
	AUTO_FREE char *path = xasprintf("%.*s", (int)name.length, name.text);
	image.file = intern_file(
		model,
		&(struct binary_identity){ .path = path,
					   .has_build_id = number_of(model, FIELD_HAS_BUILD_ID, 0),
					   .loaded_ns = model->now_ns });
	vector_push(&process->images, image);
}

const struct binary_identity *image_identity(const struct image *image)
{
	return &image->file->identity;
}

static bool read_build_id(const struct model *model, struct binary_identity *identity)
{
	uint64_t size = count_of(model, FIELD_BUILD_ID);
	if (size > BUILD_ID_MAX_BYTES)
		return false;
	identity->build_id_size = size;
	for (uint64_t i = 0; i < size; i++)
		identity->build_id[i] = element_of(model, FIELD_BUILD_ID, i);
	return true;
}

void on_image_build_id(struct model *model)
{
	struct image *image =
		find_image(model->thread->process, number_of(model, FIELD_BASE_ADDRESS, 0));
	if (!image)
		return;
	struct binary_identity identity = { .path = image->file->identity.path,
					    .has_build_id = true };
	if (read_build_id(model, &identity))
		image->file = intern_file(model, &identity);
}

static uint64_t symbol_key(uint64_t offset, bool is_return_address)
{
	return offset << 1 | is_return_address;
}

static const char *kept_text(struct model *model, enum field field)
{
	struct ctf_value text = text_of(model, field);
	return text.length ? arena_strndup(model->arena, text.text, text.length) : NULL;
}

void on_symbol(struct model *model)
{
	struct ctf_value name = text_of(model, FIELD_FILENAME);
	AUTO_FREE char *path = xasprintf("%.*s", (int)name.length, name.text);
	struct binary_identity identity = { .path = path,
					    .has_build_id = number_of(model, FIELD_HAS_BUILD_ID, 0),
					    .loaded_ns = model->now_ns };
	if (!read_build_id(model, &identity))
		return;
	struct id_map *symbols = &intern_file(model, &identity)->packed_symbols;
	uint64_t key = symbol_key(number_of(model, FIELD_OFFSET, 0),
				  number_of(model, FIELD_IS_RETURN_ADDRESS, 0));
	if (id_map_get(symbols, key))
		return;
	struct symbol *symbol = ARENA_NEW(model->arena, struct symbol);
	*symbol = (struct symbol){ .function = kept_text(model, FIELD_NAME),
				   .offset = number_of(model, FIELD_FUNCTION_OFFSET, 0),
				   .file = kept_text(model, FIELD_SOURCE_FILE),
				   .line = (int)number_of(model, FIELD_LINE, 0) };
	id_map_put(symbols, key, symbol);
}

void on_image_unload(struct model *model)
{
	drop_overlapping(model->thread->process, number_of(model, FIELD_BASE_ADDRESS, 0), 1);
}

struct code_place model_resolve(struct model *model, const struct process *process,
				uint64_t address, bool is_return_address)
{
	const struct image *image = find_image(process, address);
	if (!image)
		return (struct code_place){ 0 };
	struct image_file *file = image->file;
	struct code_place place = { .binary = file->identity.path,
				    .identity = &file->identity,
				    .binary_offset = address - image->start };
	const struct symbol *packed = id_map_get(
		&file->packed_symbols, symbol_key(place.binary_offset, is_return_address));
	if (packed) {
		place.symbol = *packed;
		return place;
	}
	if (!file->is_tried) {
		file->is_tried = true;
		AUTO(error_free) struct error *err = binary_open(&file->identity, &file->binary);
		if (err)
			model_warn(model, SPAN_FACTS, "no function names for %s", err->message);
	}
	if (file->binary)
		place.symbol =
			*binary_resolve(file->binary, place.binary_offset, is_return_address);
	return place;
}
