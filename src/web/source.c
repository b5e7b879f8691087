/* The source view. A trace can name any file, so it must also look like source. */
#include "web/routes.h"

#include <errno.h>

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
	return dot ? WORD_INDEX(source_suffixes, dot + 1) >= 0
		   : strncmp(path, "/usr/include/", strlen("/usr/include/")) == 0;
}

/* Java names a file from its package's root, which is looked for under the working folder. */
static char *locate(struct arena *arena, const char *file)
{
	static const char *const roots[] = { "src/main/java", "src" };
	char *path = realpath(file, NULL);
	for (size_t i = 0; !path && *file != '/' && i < ARRAY_SIZE(roots); i++)
		path = realpath(arena_printf(arena, "%s/%s", roots[i], file), NULL);
	return path;
}

static bool is_named_by_stack(struct timeline *timeline, const char *file)
{
	HOLD_TIMELINE(timeline);
	return timeline_names_source(timeline, file);
}

struct error *get_source(struct request *request)
{
	const char *file;
	TRY(request_need_text(request, "file", &file));
	if (!is_named_by_stack(request->timeline, file))
		return request_refuse(request, MHD_HTTP_FORBIDDEN,
				      "no stack of this trace names %s", file);
	AUTO_FREE char *real_path = locate(request->arena, file);
	if (!real_path) {
		request->status = MHD_HTTP_NOT_FOUND;
		return error_os(errno, "opening %s", file);
	}
	if (!looks_like_source(real_path))
		return request_refuse(request, MHD_HTTP_FORBIDDEN, "%s is not a source file", file);
	AUTO_TEXT struct text text = { 0 };
	TRY(text_read_file(&text, real_path, SOURCE_LIMIT_BYTES));
	if (text.length && strlen(text.bytes) != text.length)
		return request_refuse(request, MHD_HTTP_FORBIDDEN, "%s is not text", file);
	out_text(request->out, "file", file);
	out_bytes(request->out, "text", text.bytes, text.length);
	return NULL;
}
