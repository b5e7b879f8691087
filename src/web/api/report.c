/*
 * Reports and comparisons are `tracelight report` and `diff` with --json, run as a child. They can
 * take seconds and much memory, and this way both end at once when the user moves on.
 */
#include "web/experiments/self.h"
#include "web/routes.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>

#define STATUS_WRONG_USAGE 2
#define STATUS_READ_IN_PART 3
#define NOTICE_PREFIX "tracelight: "

/* In seconds from the clock's origin. */
static const char *time_word(struct arena *arena, __int128 time_ns)
{
	uint64_t size = MIN(time_ns < 0 ? -time_ns : time_ns, INT64_MAX);
	return arena_printf(arena, "%s%llu.%09llu", time_ns < 0 ? "-" : "", size / NS_PER_SEC,
			    size % NS_PER_SEC);
}

static void add_option(struct request *request, string_vector *words, const char *name,
		       const char *value)
{
	if (value)
		vector_push(words, arena_printf(request->arena, "--%s=%s", name, value));
}

static struct error *list_report_words(struct request *request, string_vector *words)
{
	struct arena *arena = request->arena;
	const char *kind;
	int64_t from_ns, to_ns;
	TRY(request_need_text(request, "kind", &kind));
	TRY(request_range(request, &from_ns, &to_ns));
	HOLD_TIMELINE(request->timeline);
	__int128 origin_ns = request->timeline->totals.origin_ns;
	strings_add(words, "report", "--json");
	if (from_ns)
		add_option(request, words, "begin", time_word(arena, origin_ns + from_ns));
	if (to_ns < TRACK_TIME_LIMIT)
		add_option(request, words, "end", time_word(arena, origin_ns + to_ns - 1));
	add_option(request, words, "pid", request_text(request, "pid"));
	add_option(request, words, "tid", request_text(request, "tid"));
	vector_foreach(rule, &request->timeline->span_rules)
		add_option(request, words, "span", *rule);
	strings_add(words, "--", kind, request->timeline->path);
	return NULL;
}

static struct error *add_side_range(struct request *request, string_vector *words,
				    const char *option, struct timeline *timeline,
				    const char *from_name, const char *to_name)
{
	int64_t from_ns, to_ns;
	TRY(request_named_range(request, from_name, to_name, &from_ns, &to_ns));
	HOLD_TIMELINE(timeline);
	__int128 origin_ns = timeline->totals.origin_ns;
	if (from_ns || to_ns < TRACK_TIME_LIMIT)
		add_option(request, words, option,
			   arena_printf(request->arena, "%s,%s",
					time_word(request->arena, origin_ns + from_ns),
					time_word(request->arena, origin_ns + to_ns - 1)));
	return NULL;
}

static struct error *list_diff_words(struct request *request, struct timeline *base,
				     string_vector *words)
{
	const char *kind;
	TRY(request_need_text(request, "kind", &kind));
	strings_add(words, "diff", "--json");
	TRY(add_side_range(request, words, "base-range", base, "base_from", "base_to"));
	TRY(add_side_range(request, words, "new-range", request->timeline, "from", "to"));
	add_option(request, words, "by", request_text(request, "by"));
	add_option(request, words, "per", request_text(request, "per"));
	vector_foreach(rule, &request->timeline->span_rules)
		add_option(request, words, "span", *rule);
	strings_add(words, "--", kind, base->path, request->timeline->path);
	return NULL;
}

static struct error *run_report(struct request *request, const string_vector *words,
				struct text *json, struct text *messages, int *status)
{
	AUTO_CLOSE int output = memfd_create("report", MFD_CLOEXEC);
	AUTO_CLOSE int errors = memfd_create("notes", MFD_CLOEXEC);
	if (output < 0 || errors < 0)
		return error_os(errno, "making room for the report");
	__attribute__((cleanup(self_fini))) struct self_process child = { .pidfd = -1 };
	TRY(self_start(words, &(struct self_setting){ .output = output, .errors = errors },
		       &child));

	struct pollfd waits[] = { { child.pidfd, POLLIN, 0 },
				  { request_socket(request), POLLRDHUP, 0 } };
	TEMP_FAILURE_RETRY(poll(waits, ARRAY_SIZE(waits), -1));
	if (!waits[0].revents)
		return error_new(ERROR_FAILED, "nobody waits for the report");
	*status = self_wait(&child);
	if (lseek(output, 0, SEEK_SET) || lseek(errors, 0, SEEK_SET) ||
	    !text_append_file(json, output) || !text_append_file(messages, errors))
		return error_os(errno, "reading the report");
	return NULL;
}

/* A notice begins with the prefix, and can have more lines. */
static void split_notices(struct arena *arena, const char *messages, string_vector *notes)
{
	for (const char *at = messages, *end; *at; at = end + !!*end) {
		at += strncmp(at, NOTICE_PREFIX, strlen(NOTICE_PREFIX)) ? 0 : strlen(NOTICE_PREFIX);
		end = strstr(at, "\n" NOTICE_PREFIX) ?: strrchr(at, '\n') ?: strchr(at, '\0');
		vector_push(notes, arena_strndup(arena, at, end - at));
	}
}

static struct error *answer_with(struct request *request, const string_vector *words)
{
	AUTO_TEXT struct text json = { 0 }, messages = { 0 };
	AUTO_VECTOR string_vector notes = { 0 };
	int status = 0;
	TRY(run_report(request, words, &json, &messages, &status));
	split_notices(request->arena, messages.bytes ?: "", &notes);
	if (status == STATUS_WRONG_USAGE && notes.count)
		return error_new(ERROR_USAGE, "%s", notes.items[0]);
	if (status == EXIT_FAILURE && notes.count)
		return error_new(ERROR_FAILED, "%s", notes.items[notes.count - 1]);
	if ((status && status != STATUS_READ_IN_PART) || !json.length)
		return error_new(ERROR_FAILED, "the report ended with status %d", status);
	json_put_raw(request->json, "report", json.bytes, json.length);
	json_put_strings(request->json, "notes", &notes);
	return NULL;
}

struct error *get_report(struct request *request)
{
	AUTO_VECTOR string_vector words = { 0 };
	TRY(list_report_words(request, &words));
	return answer_with(request, &words);
}

struct error *get_diff(struct request *request)
{
	int64_t id = (int64_t)request->trace->id;
	TRY(request_integer(request, "base", 0, INT64_MAX, &id));
	AUTO(open_trace_release)
	struct open_trace *base = open_traces_find(&request->workspace->traces, id);
	if (!base)
		return request_refuse(request, MHD_HTTP_NOT_FOUND, "the base trace is not open");
	AUTO_VECTOR string_vector words = { 0 };
	TRY(list_diff_words(request, base->timeline, &words));
	return answer_with(request, &words);
}
