#include "analysis/model/source_file.h"
#include "trace/side_files.h"

#include <errno.h>
#include <string.h>

#define SOURCE_LIMIT_BYTES (4 << 20)

static const char *const source_suffixes[] = {
	"c",   "h",   "cc",  "cpp", "cxx",  "c++",   "hh",  "hpp",    "hxx",   "h++", "tcc",
	"inl", "ipp", "def", "inc", "s",    "asm",   "m",   "mm",     "cu",    "rs",  "go",
	"zig", "d",   "f",   "f90", "f95",  "adb",   "ads", "pas",    "nim",   "ml",  "hs",
	"y",   "l",   "pyx", "kt",  "java", "scala", "clj", "groovy", "swift",
};

/* C++'s own headers, such as <vector>, have no suffix. */
static bool looks_like_source(const char *path)
{
	const char *dot = strrchr(basename(path), '.');
	for (size_t i = 0; dot && i < ARRAY_SIZE(source_suffixes); i++)
		if (strcasecmp(dot + 1, source_suffixes[i]) == 0)
			return true;
	const char *packed = strstr(path, PACKED_SOURCES);
	path = packed ? packed + strlen(PACKED_SOURCES) : path;
	return !dot && starts_with(path, "/usr/include/");
}

char *source_file_packed_name(const char *file)
{
	AUTO_FREE char *parts = xstrdup(file);
	char *name = xcalloc(1, strlen(file) + 2), *end = name;
	for (char *rest = parts, *part; (part = strsep(&rest, "/"));)
		if (strcmp(part, "..") == 0)
			*(end = strrchr(name, '/') ?: name) = '\0';
		else if (*part && strcmp(part, ".") != 0)
			end = stpcpy(stpcpy(end, "/"), part);
	return name;
}

static char *find_packed(const struct ctf_reader *reader, const char *file)
{
	AUTO_FREE char *name = source_file_packed_name(file);
	const struct ctf_trace *trace;
	char *found = NULL;
	for (size_t i = 0; !found && (trace = ctf_reader_trace(reader, i)); i++) {
		AUTO_FREE char *path =
			xasprintf("%s/" PACKED_SOURCES "%s", trace->recording_path ?: "", name);
		found = trace->recording_path ? realpath(path, NULL) : NULL;
	}
	return found;
}

/* Java names a file from its package's root, which is looked for under the working folder. */
static char *find_here(const char *file)
{
	static const char *const roots[] = { "src/main/java", "src" };
	char *found = realpath(file, NULL);
	for (size_t i = 0; !found && *file != '/' && i < ARRAY_SIZE(roots); i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", roots[i], file);
		found = realpath(path, NULL);
	}
	return found;
}

struct error *source_file_read(const struct ctf_reader *reader, const char *file, char **path,
			       struct text *text)
{
	*path = find_packed(reader, file) ?: find_here(file);
	if (!*path)
		return error_os(errno, "opening %s", file);
	if (!looks_like_source(*path))
		return error_new(ERROR_USAGE, "%s is not a source file", file);
	TRY(text_read_file(text, *path, SOURCE_LIMIT_BYTES));
	if (text->length && strlen(text->bytes) != text->length)
		return error_new(ERROR_USAGE, "%s is not text", file);
	return NULL;
}
