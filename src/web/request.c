#include "web/request.h"

#include "base/os/paths.h"

#include "base/format/units.h"

#include <inttypes.h>
#include <poll.h>

struct error *request_refuse(struct request *request, unsigned status, const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_VARARGS(format);
	request->status = status;
	return error_new(ERROR_FAILED, "%s", message);
}

const char *request_text(const struct request *request, const char *name)
{
	const char *text =
		MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
	return text && *text ? text : NULL;
}

struct error *request_need_text(const struct request *request, const char *name, const char **text)
{
	*text = request_text(request, name);
	return *text ? NULL : error_new(ERROR_USAGE, "the parameter '%s' is missing", name);
}

static struct error *parse_integer(const char *name, const char *text, int64_t least, int64_t most,
				   int64_t *number)
{
	uint64_t size = 0;
	AUTO(error_free) struct error *err = parse_count(text + (*text == '-'), &size);
	if (err || size > INT64_MAX)
		return error_new(ERROR_USAGE, "'%s' must be a whole number, not '%.40s'", name,
				 text);
	*number = *text == '-' ? -(int64_t)size : (int64_t)size;
	if (*number < least || *number > most)
		return error_new(ERROR_USAGE, "'%s' must be from %" PRId64 " to %" PRId64, name,
				 least, most);
	return NULL;
}

struct error *request_integer(const struct request *request, const char *name, int64_t least,
			      int64_t most, int64_t *number)
{
	const char *text = request_text(request, name);
	return text ? parse_integer(name, text, least, most, number) : NULL;
}

struct error *request_range(const struct request *request, int64_t *from_ns, int64_t *to_ns)
{
	return request_named_range(request, "from", "to", from_ns, to_ns);
}

struct error *request_named_range(const struct request *request, const char *from_name,
				  const char *to_name, int64_t *from_ns, int64_t *to_ns)
{
	*from_ns = INT64_MIN;
	*to_ns = INT64_MAX;
	TRY(request_integer(request, from_name, INT64_MIN, INT64_MAX, from_ns));
	TRY(request_integer(request, to_name, INT64_MIN, INT64_MAX, to_ns));
	if (*to_ns < *from_ns)
		return error_new(ERROR_USAGE, "the range ends before it begins");
	*from_ns = MIN(MAX(*from_ns, 0), TRACK_TIME_LIMIT);
	*to_ns = MIN(MAX(*to_ns, 0), TRACK_TIME_LIMIT);
	return NULL;
}

struct error *request_lanes(struct request *request, const char *name, size_t most,
			    lane_vector *lanes)
{
	const char *list = request_text(request, name);
	for (char *rest = list ? arena_strdup(request->arena, list) : NULL, *word;
	     (word = strsep(&rest, ","));) {
		int64_t id = 0;
		TRY(parse_integer(name, word, 0, INT64_MAX, &id));
		const struct lane *lane = timeline_lane(request->timeline, id);
		if (!lane)
			return request_refuse(request, MHD_HTTP_NOT_FOUND, "there is no lane %s",
					      word);
		if (lanes->count == most)
			return error_new(ERROR_USAGE, "'%s' can name at most %zu", name, most);
		vector_push(lanes, lane);
	}
	return NULL;
}

struct error *request_body(const struct request *request, const char *shape, json_object **object)
{
	struct error *err =
		message_parse(request->body->bytes ?: "", request->body->length, object);
	if (err)
		err->kind = ERROR_USAGE;
	return err || !shape ? err : shape_check(*object, shape);
}

int request_socket(const struct request *request)
{
	return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
		->connect_fd;
}

bool request_is_abandoned(const struct request *request)
{
	return poll(&(struct pollfd){ request_socket(request), POLLRDHUP, 0 }, 1, 0) > 0;
}

void request_note(struct request *request, const char *format, ...)
{
	AUTO_FREE char *message = with_path_aliases(FORMAT_VARARGS(format));
	vector_push(&request->notes, arena_strdup(request->arena, message));
}

static void take_warning(void *request, const char *message)
{
	request_note(request, "%s", message);
}

static bool take_progress(void *context, double progress)
{
	struct request *request = context;
	if (progress >= 0)
		request->progress =
			(request->readings_begun - 1 + progress) / MAX(request->reading_count, 1);
	return !request_is_abandoned(request);
}

struct trace_set_options request_traces(struct request *request, struct timeline *timeline)
{
	struct trace_set_options options = timeline_traces(timeline);
	options.warn = take_warning;
	options.proceed = take_progress;
	options.context = request;
	request->readings_begun++;
	return options;
}

int64_t timeline_clock_time(struct timeline *timeline, int64_t offset_ns)
{
	HOLD_TIMELINE(timeline);
	return MIN((__int128)timeline->totals.origin_ns + offset_ns, INT64_MAX);
}
