/* `record --host`: the same command on each host, with the traces streamed here or left there. */
#include "base/format/shell.h"
#include "base/format/units.h"
#include "base/os/files.h"
#include "cli/command.h"
#include "cli/record/record_options.h"
#include "cli/remote/on_host.h"
#include "record/recorder/spool.h"
#include "record/remote/agent/agent_verbs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#define HOST_LIMIT 64

static const char *folder_name(struct arena *arena, const char *host)
{
	char *name = arena_printf(arena, "%.200s", host);
	for (char *at = name; *at; at++)
		if (*at == '/' || (*at == '.' && at == name))
			*at = '_';
	return name;
}

struct error *record_check_hosts(const struct record_options *options)
{
	const struct remote_options *remote = &options->remote;
	struct arena *arena = options->session->arena;
	if (!remote->hosts.count && (remote->stays_on_host || remote->spool_size))
		return error_new(ERROR_USAGE, "--no-stream and --spool-size go with --host");
	if (remote->stays_on_host && (remote->spool_size || options->wants_ui || options->project))
		return error_new(
			ERROR_USAGE,
			"--spool-size, --ui and --project need the trace here, so they do not go with --no-stream");
	if (remote->spool_size && remote->spool_size < SPOOL_MIN)
		return error_new(ERROR_USAGE, "--spool-size is at least %uk", SPOOL_MIN >> 10);
	if (remote->hosts.count > HOST_LIMIT)
		return error_new(ERROR_USAGE, "a recording takes up to %d hosts", HOST_LIMIT);
	vector_foreach(host, &remote->hosts)
		for (const char **earlier = remote->hosts.items; earlier < host; earlier++)
			if (strcmp(folder_name(arena, *earlier), folder_name(arena, *host)) == 0)
				return error_new(ERROR_USAGE, "--host names %s twice", *host);
	return NULL;
}

static struct error *set_command(const struct record_options *options, struct job *job)
{
	const struct remote_options *remote = &options->remote;
	struct arena *arena = options->session->arena;
	AUTO_VECTOR string_vector words = { 0 };
	vector_push(&words, "record");
	vector_append(&words, remote->words->items, remote->words->count);
	vector_foreach(instrument, &options->instruments) {
		const char *name = *instrument;
		TRY(send_instrument(job, arena, &name));
		vector_push(&words, arena_printf(arena, "--instrument=%s", name));
	}
	if (job->transfer) {
		vector_push(&words,
			    arena_printf(arena, "--output=%s/" SPOOL_TRACE, job->spool_path));
		vector_push(&words, arena_printf(arena, "--" INTO_SPOOL "=%" PRIu64,
						 remote->spool_size ?: SPOOL_DEFAULT));
	} else if (!options->wants_list) {
		vector_push(&words, arena_printf(arena, "--output=%s", options->session->path));
	}
	if (options->run.command)
		vector_push(&words, "--");
	for (char *const *word = options->run.command; word && *word; word++)
		vector_push(&words, *word);
	job_set_command(job, !options->wants_list, &words);
	return NULL;
}

static struct error *prepare(const struct record_options *options, struct job *job, bool streams)
{
	struct arena *arena = options->session->arena;
	const char *folder = options->session->path;
	if (options->remote.hosts.count > 1)
		folder = arena_printf(arena, "%s/%s", folder,
				      folder_name(arena, link_host(job->link)->name));
	TRY(job_prepare(job, streams));
	AUTO_JSON json_object *source = json_object_new_object();
	member_set_text(source, "spool", job->spool);
	member_set_flag(source, "job", true);
	if (streams)
		TRY(transfer_begin(job->link, folder, source, &job->transfer));
	job->takes_input = options->remote.hosts.count == 1 && options->run.command;
	return set_command(options, job);
}

static void advise(const struct record_options *options, const struct job *job)
{
	struct arena *arena = options->session->arena;
	const char *host = link_host(job->link)->name, *path = options->session->path;
	if (options->remote.stays_on_host && job->status != EXIT_RECORD_FAILED)
		notice("that trace is on %s; to bring it here: tracelight host fetch %s %s", host,
		       shell_word(arena, host), shell_word(arena, path));
	if (job->transfer && options->remote.hosts.count > 1)
		notice("the clock of %s is aligned with ours to within %s", host,
		       format_duration(alignment_error_ns(&transfer_state(job->transfer)->knots))
			       .text);
}

static struct error *record_on_all(const struct record_options *options, bool streams, int *status)
{
	// No host starts until all are ready, and they ask their questions one at a time.
	AUTO_JOBS job_vector jobs = { 0 };
	vector_foreach(host, &options->remote.hosts) {
		struct link *link;
		TRY(connect_to_host(*host, &link));
		vector_push(&jobs, job_on(link));
	}
	vector_foreach(job, &jobs)
		TRY(prepare(options, *job, streams));
	TRY(follow_jobs(&jobs, status));
	vector_foreach(job, &jobs)
		if (!(*job)->transfer || transfer_state((*job)->transfer)->totals)
			advise(options, *job);
	return NULL;
}

struct error *record_on_hosts(const struct record_options *options, int *status)
{
	const char *path = options->session->path;
	bool streams = !options->remote.stays_on_host && !options->wants_list;
	bool was_there = streams && access(path, F_OK) == 0;
	if (was_there)
		TRY(folder_check_empty(path));
	struct error *err = record_on_all(options, streams, status);
	if (streams && !was_there)
		rmdir(path); // if no host has left anything in it
	if (streams && !err && access(path, F_OK) == 0 && *status != EXIT_RECORD_FAILED)
		record_suggest_next(options);
	return err;
}

void record_leave_totals(const char *path, struct drain_totals totals)
{
	AUTO_FREE char *name = xasprintf("%s" SPOOL_TOTALS, path);
	AUTO_JSON json_object *file = json_object_new_object();
	member_set_number(file, "events", totals.events);
	member_set_number(file, "discarded", totals.lost);
	member_set_number(file, "bytes", totals.bytes);
	member_set_flag(file, "has_misses", totals.has_misses);
	AUTO_FREE char *text = xasprintf("%s\n", message_text(file));
	// On a full disk the client goes without its summary.
	error_free(write_whole_file(AT_FDCWD, name, text, true));
}
