/* The route that serves a source file, if a stack of the trace names it. */
#include "analysis/model/source_file.h"
#include "trace/open.h"
#include "web/routes.h"

static bool is_named_by_stack(struct timeline *timeline, const char *file)
{
	HOLD_TIMELINE(timeline);
	return timeline_has_source_file(timeline, file);
}

struct error *get_source(struct request *request)
{
	const char *file;
	TRY(request_need_text(request, "file", &file));
	if (!is_named_by_stack(request->timeline, file))
		return request_refuse(request, MHD_HTTP_FORBIDDEN,
				      "no stack of this trace names %s", file);
	AUTO(ctf_reader_close) struct ctf_reader *reader = NULL;
	TRY(trace_open(
		&(struct ctf_reader_options){ .paths = &request->timeline->path, .path_count = 1 },
		&reader));
	AUTO_FREE char *path = NULL;
	AUTO_TEXT struct text text = { 0 };
	struct error *err = source_file_read(reader, file, &path, &text);
	if (err && (!path || err->kind == ERROR_USAGE))
		request->status = path ? MHD_HTTP_FORBIDDEN : MHD_HTTP_NOT_FOUND;
	TRY(err);
	json_put_string(request->json, "file", file);
	json_put_text(request->json, "text", text.bytes, text.length);
	return NULL;
}
