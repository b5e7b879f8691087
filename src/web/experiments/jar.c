#include "web/experiments/jar.h"

#include "base/text.h"

#include <string.h>
#include <zip.h>

#define CLASS_SUFFIX ".class"
#define ENTRY_LIMIT_BYTES (16 << 20)
#define UNPACKED_LIMIT_MIB 2048

static void close_jar(zip_t *jar)
{
	zip_discard(jar);
}

static void close_entry(zip_file_t *file)
{
	zip_fclose(file);
}

DEFINE_AUTO(close_jar, zip_t *)
DEFINE_AUTO(close_entry, zip_file_t *)

/* An entry past the limit is cut there. */
static struct error *read_entry(zip_t *jar, zip_uint64_t index, struct text *contents)
{
	AUTO(close_entry) zip_file_t *file = zip_fopen_index(jar, index, 0);
	if (!file)
		return error_new(ERROR_CORRUPT, "%s", zip_strerror(jar));
	char block[16384];
	zip_int64_t size = 0;
	contents->length = 0;
	do
		text_append(contents, block, size);
	while (contents->length < ENTRY_LIMIT_BYTES &&
	       (size = zip_fread(file, block, sizeof(block))) > 0);
	return size < 0 ? error_new(ERROR_CORRUPT, "%s", zip_file_strerror(file)) : NULL;
}

static const char *class_name(struct arena *arena, const char *entry)
{
	char *name = arena_strndup(arena, entry, strlen(entry) - strlen(CLASS_SUFFIX));
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
	return name;
}

static struct error *open_jar(int fd, const char *path, zip_t **jar)
{
	int code = 0;
	*jar = zip_fdopen(fd, 0, &code);
	if (*jar)
		return NULL;
	zip_error_t fault;
	zip_error_init_with_code(&fault, code);
	struct error *err = error_new(ERROR_FAILED, "opening %s as a JAR: %s", path,
				      zip_error_strerror(&fault));
	zip_error_fini(&fault);
	close(fd);
	return err;
}

struct error *jar_list_main_classes(struct arena *arena, int fd, const char *path,
				    string_vector *classes, const char **main_class)
{
	AUTO(close_jar) zip_t *jar = NULL;
	AUTO_TEXT struct text contents = { 0 };
	uint64_t unpacked_bytes = 0;
	TRY(open_jar(fd, path, &jar));
	*main_class = NULL;
	for (zip_int64_t i = 0; i < zip_get_num_entries(jar, 0); i++) {
		const char *entry = zip_get_name(jar, i, ZIP_FL_ENC_RAW) ?: "";
		bool is_manifest = strcasecmp(entry, "META-INF/MANIFEST.MF") == 0;
		// No package has a hyphen: what is under META-INF or BOOT-INF cannot be named.
		bool is_class =
			strcmp(strrchr(entry, '.') ?: "", CLASS_SUFFIX) == 0 && !strchr(entry, '-');
		if (!is_manifest && !is_class)
			continue;
		struct error *err = read_entry(jar, i, &contents);
		if (err)
			return error_wrap(err, "reading %s in %s", entry, path);
		unpacked_bytes += contents.length;
		if (unpacked_bytes >> 20 > UNPACKED_LIMIT_MIB)
			return error_new(ERROR_CORRUPT, "%s has over %d MiB of classes", path,
					 UNPACKED_LIMIT_MIB);
		if (is_manifest)
			*main_class = java_manifest_main_class(arena, contents.bytes);
		else if (java_class_has_main(contents.bytes, contents.length))
			vector_push(classes, class_name(arena, entry));
	}
	vector_sort(classes, compare_strings);
	return NULL;
}
