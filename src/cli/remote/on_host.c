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

struct error *instruments_send_files(struct job *job, struct arena *arena, int argc, char **argv)
{
	for (int i = 2; i < argc && strcmp(argv[1], "check") == 0; i++)
		TRY(send_instrument(job, arena, (const char **)&argv[i]));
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

struct error *run_on_host(const char *host, int argc, char **argv, send_files_fn *send_files,
			  int *status)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO(job_free) struct job *job = NULL;
	TRY(job_open(host, &job));
	if (send_files)
		TRY(send_files(job, arena, argc, argv));
	return job_run(job, &(string_vector){ (const char **)argv, argc, argc }, status);
}
