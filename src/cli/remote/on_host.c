#include "cli/remote/on_host.h"

#include "base/os/home.h"
#include "trace/instruments/dtracelet.h"

#include <string.h>
#include <sys/stat.h>

struct error *send_instrument(struct job *job, struct arena *arena, const char **name)
{
	struct stat status;
	bool is_path = strchr(*name, '/') || strcasecmp(strrchr(*name, '.') ?: "", ".xml") == 0;
	if (is_path)
		return stat(*name, &status) == 0 ? job_send_file(job, arena, *name, name) : NULL;
	AUTO_VECTOR string_vector own = { 0 };
	dtracelet_files_in(arena, arena_printf(arena, "%s/instruments", home_for("instruments")),
			   &own);
	vector_foreach(path, &own)
		if (strcasecmp(dtracelet_id(arena, *path), *name) == 0)
			return job_send_file(job, arena, *path, name);
	return NULL;
}

const struct option_row host_option[] = {
	{ "host", 0, "HOST", "Do this on another machine, through ssh",
	  .completes = COMPLETE_HOSTS },
	{ 0 },
};

struct error *take_host_option(struct command_line *line, const char **name)
{
	char **argv = line->argv;
	int kept = 1;
	bool has_options = true;
	for (int i = 1; i < line->argc; i++) {
		has_options &= strcmp(argv[i], "--") != 0;
		bool is_joined = starts_with(argv[i], "--host=");
		if (!has_options || (!is_joined && strcmp(argv[i], "--host") != 0)) {
			argv[kept++] = argv[i];
			continue;
		}
		if (*name)
			return error_new(ERROR_USAGE, "only record takes several hosts");
		*name = is_joined ? argv[i] + strlen("--host=") : argv[++i];
		if (!*name)
			return error_new(ERROR_USAGE, "option --host needs a value");
	}
	argv[kept] = NULL;
	line->argc = kept;
	return NULL;
}

struct error *job_open(const char *host, struct job **out)
{
	struct link *link;
	TRY(connect_to_host(host, &link));
	AUTO(job_free) struct job *job = job_on(link);
	TRY(job_prepare(job, false));
	*out = TAKE(job);
	return NULL;
}

struct error *job_run(struct job *job, const string_vector *words, int *status)
{
	job->takes_input = true;
	job_set_command(job, false, words);
	return follow_jobs(&(job_vector){ &job, 1, 1 }, status);
}

struct error *run_on_host(const char *host, struct command_line *line, send_files_fn *send_files)
{
	AUTO(job_free) struct job *job = NULL;
	TRY(job_open(host, &job));
	if (send_files)
		TRY(send_files(job, line));
	string_vector words = { .items = (const char **)line->argv, .count = line->argc };
	return job_run(job, &words, &line->status);
}
