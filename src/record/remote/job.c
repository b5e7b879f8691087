#include "record/remote/job.h"

#include "base/format/units.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#define INPUT_PART (256U << 10)
#define FILE_LIMIT (4U << 20)
#define WAIT_MS 50
#define BATCHES_PER_QUIET_POLL 8

static const char *const output_names[] = { "stdout", "stderr" };

static json_object *request_on_spool(const struct job *job, const char *verb)
{
	json_object *request = request_for(verb);
	member_set_text(request, "spool", job->spool);
	return request;
}

static struct error *ask_only(struct job *job, json_object *request, const struct text *payload)
{
	AUTO_FINI(wire_frame) result = { 0 };
	return link_ask(job->link, request, payload, &result);
}

void job_fini(struct job *job)
{
	if (job->spool && !job->is_started)
		spool_drop(job->link, job->spool);
	if (job->transfer && !job->is_started)
		transfer_discard(job->transfer);
	auto_transfer_close(&job->transfer);
	json_object_put(job->start);
	text_fini(&job->input);
	free(job->spool);
	free(job->spool_path);
}

struct error *job_prepare(struct job *job, bool streams)
{
	AUTO_JSON json_object *request = request_for("new-spool");
	AUTO_FINI(wire_frame) result = { 0 };
	member_set_flag(request, "streams", streams);
	TRY(link_ask(job->link, request, NULL, &result));
	job->spool = xstrdup(member_text(result.message, "spool") ?: "");
	job->spool_path = xstrdup(member_text(result.message, "path") ?: "");
	return NULL;
}

struct error *job_send_bytes(struct job *job, struct arena *arena, const char *name,
			     const struct text *bytes, const char **there)
{
	const char *folder = arena_printf(arena, "%s/file-%d", job->spool_path, ++job->files_sent);
	AUTO_JSON json_object *request = request_for("make-folder");
	member_set_text(request, "path", folder);
	TRY(ask_only(job, request, NULL));
	*there = arena_printf(arena, "%s/%s", folder, name);
	member_set_text(request, "verb", "write");
	member_set_text(request, "path", *there);
	return ask_only(job, request, bytes);
}

struct error *job_send_file(struct job *job, struct arena *arena, const char *path,
			    const char **there)
{
	AUTO(fclose) FILE *file = fopen(path, "re");
	AUTO_TEXT struct text bytes = { .bytes = xmalloc(FILE_LIMIT + 1) };
	bytes.length = file ? fread(bytes.bytes, 1, FILE_LIMIT + 1, file) : 0;
	if (!file || ferror(file))
		return error_os(errno, "reading %s", path);
	if (bytes.length > FILE_LIMIT)
		return error_new(ERROR_FAILED, "%s is over %u MiB", path, FILE_LIMIT >> 20);
	return job_send_bytes(job, arena, basename(path), &bytes, there);
}

void job_set_command(struct job *job, bool records, const string_vector *words)
{
	job->start = request_on_spool(job, "start-job");
	job->knows_offsets = true;
	member_set_text(job->start, "kind", records ? "recording" : "tracelight");
	member_set_texts(job->start, "arguments", words);
	member_set_text(job->start, "host", link_host(job->link)->name);
}

void job_resume(struct job *job, struct transfer *transfer)
{
	job->transfer = transfer;
	job->spool = xstrdup(member_text(transfer_state(transfer)->source, "spool") ?: "");
	job->is_started = true;
}

/* In the background, reading the terminal would stop us. */
static void read_input(struct job *job)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);
	while (job->takes_input && job->input.length < INPUT_PART &&
	       (foreground < 0 || foreground == getpgrp()) &&
	       poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0) > 0) {
		char bytes[8192];
		ssize_t count = read(STDIN_FILENO, bytes, sizeof(bytes));
		text_append(&job->input, bytes, MAX(count, 0));
		job->takes_input = count > 0 || (count < 0 && errno == EINTR);
	}
}

static struct error *show_output(struct job *job, const struct wire_frame *result)
{
	size_t at = 0;
	for (int which = 0; which < 2; which++) {
		json_object *part = member(result->message, output_names[which]);
		uint64_t offset = member_number(part, "offset"), size = member_number(part, "size");
		if (size > result->payload.length - at)
			return error_new(ERROR_CORRUPT, "%s: the agent sent less than it announced",
					 link_host(job->link)->name);
		if (job->knows_offsets && offset > job->output_ends[which] && job->retries.notify)
			job->retries.notify(
				"%s: %s of the command's %s went by unread, and is lost",
				link_host(job->link)->name,
				format_size(offset - job->output_ends[which]).text,
				output_names[which]);
		if (!write_all(STDOUT_FILENO + which, result->payload.bytes + at, size))
			job->output_is_closed |= which == 0;
		job->output_ends[which] = offset + size;
		at += size;
	}
	return NULL;
}

static struct error *exchange(struct job *job, bool may_wait)
{
	AUTO_JSON json_object *request = request_on_spool(job, "job");
	AUTO_FINI(wire_frame) result = { 0 };
	read_input(job);
	for (int which = 0; which < 2; which++)
		member_set_number(request, output_names[which], job->output_ends[which]);
	member_set_number(request, "stdin", job->input_start);
	member_set_flag(request, "close", !job->takes_input);
	member_set_number(request, "wait_ms", !may_wait ? 0 : job->input.length ? 1 : WAIT_MS);

	bool passes_signal = job->knows_offsets && job->signals->count > job->signals_sent;
	bool ends_it = !passes_signal && job->output_is_closed && !job->has_told_closed;
	if (passes_signal || ends_it) {
		int next = job->signals
				   ->numbers[job->signals_sent % ARRAY_SIZE(job->signals->numbers)];
		member_set_number(request, "signal", passes_signal ? next : SIGTERM);
		member_set_number(request, "serial", job->serial + 1);
	}
	TRY(link_ask(job->link, request, &job->input, &result));
	job->signals_sent += passes_signal;
	job->has_told_closed |= ends_it;
	job->serial = member_number(result.message, "serial");

	uint64_t input_end = member_number(result.message, "stdin");
	text_drop(&job->input, MIN(input_end - job->input_start, job->input.length));
	job->input_start = input_end;
	TRY(show_output(job, &result));
	job->knows_offsets = true;
	job->polls_to_skip =
		result.payload.length || job->input.length ? 0 : BATCHES_PER_QUIET_POLL - 1;
	job->has_exited = member(result.message, "status");
	job->status = (int)MIN(member_number(result.message, "status"), 255);
	return NULL;
}

/* A restart of the host ends the job's supervisor, but what is in the spool can still be had. */
static struct error *poll_job(struct job *job, bool may_wait)
{
	struct error *err = exchange(job, may_wait);
	if (!err || !job->transfer || err->kind != ERROR_FAILED || !link_is_up(job->link))
		return err;
	return error_first(transfer_catch_up(job->transfer), err);
}

/* Each poll is a round trip, which would halve what a distant host can deliver. */
static bool skips_poll(struct job *job)
{
	read_input(job);
	if (!job->polls_to_skip || job->input.length || job->signals->count > job->signals_sent)
		return false;
	job->polls_to_skip--;
	return true;
}

static struct error *step(void *context, bool *is_done)
{
	struct job *job = context;
	const struct transfer_state *state = job->transfer ? transfer_state(job->transfer) : NULL;
	if (job->start) {
		struct error *err = ask_only(job, job->start, NULL);
		job->is_started = !err || error_is_cut(err);
		TRY(err);
		json_object_put(TAKE(job->start));
	}
	bool is_behind = state && state->is_behind;
	if (!job->has_exited && !(is_behind && skips_poll(job)))
		TRY(poll_job(job, !is_behind));
	if (state)
		TRY(transfer_step(job->transfer));
	*is_done = job->has_exited && (!state || state->is_whole);
	if (*is_done && state)
		return transfer_finish(job->transfer);
	if (*is_done)
		spool_drop(job->link, job->spool);
	return NULL;
}

struct error *job_follow(struct job *job)
{
	return retry_until_done(job->link, &job->retries, step, job);
}
