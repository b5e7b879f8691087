/* `script --host`: scripts are read and preprocessed here, and compiled and run there. */
#include "cli/record/script.h"
#include "cli/remote/on_host.h"

#include <string.h>

static struct error *add_program(const struct script_job *job,
				 const struct script_argument *program, struct job *remote,
				 string_vector *words)
{
	struct arena *arena = job->arena;
	const char *text = program->text;
	if (program->option == 's') {
		struct script_source source;
		TRY(script_source_for(job, program, &source));
		const struct text bytes = { .bytes = (char *)source.text,
					    .length = strlen(source.text) };
		TRY(job_send_bytes(remote, arena, "script.d", &bytes, &text));
		vector_push(words, arena_printf(arena, "--" SENT_AS "=%s", program->name));
	}
	vector_push(words, arena_printf(arena, "-%c", program->option));
	vector_push(words, text);
	return NULL;
}

struct error *script_run_on_host(const struct script_job *job, int *status)
{
	AUTO(job_free) struct job *remote = NULL;
	AUTO_VECTOR string_vector words = { 0 };
	TRY(job_open(job->host, &remote));
	vector_push(&words, "script");
	vector_append(&words, job->passed_on->items, job->passed_on->count);
	vector_foreach(program, &job->programs)
		TRY(add_program(job, program, remote, &words));
	vector_push(&words, "--");
	for (size_t i = 1; i < job->arguments.count; i++)
		vector_push(&words, job->arguments.items[i]);
	return job_run(remote, &words, status);
}
