/* `tracelight script`: compiles the programs, runs them, and prints until the script ends. */
#include "cli/record/script.h"

#include "base/os/files.h"
#include "record/dlang/program.h"
#include "record/dlang/run/script_text.h"
#include "record/recorder/command/relay.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

/* An interrupt ends the script, so that END runs. Other signals are meant for the command. */
static bool is_interrupted(const struct script_target *target, FILE *out)
{
	for (struct relayed_signal signal; relay_next(&signal);) {
		if (relayed_signal_interrupts(&signal)) {
			// After the terminal's ^C.
			if (signal.number == SIGINT && isatty(fileno(out)))
				fputc('\n', out);
			return true;
		}
		if (target->is_child)
			relay_pass_on(&signal);
	}
	return false;
}

static void tell_of_matches(const struct script_job *job, const struct script *script)
{
	for (size_t i = 0; i < job->programs.count; i++) {
		const struct script_argument *program = &job->programs.items[i];
		size_t count = 0;
		vector_foreach(clause, &script->clauses)
			count += (*clause)->source_index == i ? (*clause)->probe_count : 0;
		bool is_file = program->option == 's';
		const char *name = program->name ?: program->text;
		fprintf(stderr, "%s: %s '%.*s' matched %zu probe%s\n",
			program_invocation_short_name, is_file ? "script" : "description",
			(int)strcspn(name, is_file ? "" : "{/"), name, count,
			count == 1 ? "" : "s");
	}
}

static void follow(struct script_run *run, struct script_text *printer,
		   struct script_target *target, FILE *out, bool is_quiet)
{
	for (int status; !is_interrupted(target, out);) {
		script_text_poll(printer, run);
		uint64_t wait_ns = script_run_poll(run);
		if (fflush(out) != 0 || script_run_has_exited(run, &status) ||
		    target_has_ended(target, is_quiet))
			return;
		ppoll(&(struct pollfd){ target->pidfd, POLLIN, 0 }, 1,
		      &(struct timespec){ .tv_nsec = wait_ns }, NULL);
	}
}

static struct error *run_script(const struct script_job *job, struct script *script,
				struct script_target *target, FILE *out, int *status)
{
	struct run_settings settings = { .tree = job->is_target_only ? target->pid : 0,
					 .child = target->is_child ? target->pid : 0 };
	AUTO(script_text_free)
	struct script_text *printer = script_text_new(script, settings.tree, out);
	script_text_connect(printer, &settings);
	TRY(relay_open(false));
	if (target->is_child)
		relay_set_child(target->pid);
	AUTO(script_run_close) struct script_run *run = NULL;
	TRY(script_run_start(script, &settings, &run));
	if (!script->options.quiet)
		tell_of_matches(job, script);
	// What BEGIN prints goes before what the command does.
	script_run_poll(run);
	fflush(out);
	if (!script_run_has_exited(run, status))
		target_release(target);
	follow(run, printer, target, out, script->options.quiet);

	script_text_poll(printer, run);
	script_run_stop(run);
	script_run_report(run);
	script_run_has_exited(run, status);
	relay_unset_child();
	return NULL;
}

static struct error *compile(const struct script_job *job, struct script_target *target,
			     struct script **out)
{
	struct script_source *sources =
		ARENA_ARRAY(job->arena, struct script_source, job->programs.count);
	for (size_t i = 0; i < job->programs.count; i++)
		TRY(script_source_for(job, &job->programs.items[i], &sources[i]));
	if (job->command.count)
		TRY(target_start(target, job->command.items));
	else if (job->pid)
		TRY(target_grab(target, job->pid));
	TRY(script_compile(&(struct script_request){ sources, job->programs.count, job->arguments,
						     job->options, target->pid },
			   out));
	if (!(*out)->clauses.count)
		return error_new(ERROR_FAILED, "the script has no probes");
	return target->is_child && script_probes_processes(*out) ? target_load_libraries(target)
								 : NULL;
}

static bool has_lost_reader(FILE *out)
{
	int os_errno = errno;
	struct pollfd pipe = { .fd = fileno(out) };
	bool has_lost = poll(&pipe, 1, 0) > 0 && pipe.revents & (POLLERR | POLLHUP);
	errno = os_errno;
	return has_lost;
}

static struct error *run_command(struct command_line *line)
{
	AUTO_FINI(script_job) job = { 0 };
	TRY(script_job_parse(line, &job));
	if (job.host)
		return script_run_on_host(&job, &line->status);
	AUTO_FINI(script_target) target = { .pidfd = -1 };
	AUTO(script_free) struct script *script = NULL;
	TRY(compile(&job, &target, &script));
	int fd = job.output_path ? output_append(job.output_path) : -1;
	AUTO(fclose) FILE *file = fd < 0 ? NULL : fdopen(fd, "a");
	if (job.output_path && !file)
		return error_os(errno, "opening %s", job.output_path);
	FILE *out = file ?: stdout;

	if (job.lists || job.only_compiles)
		TRY(script_find_probes(script, target.pid));
	else
		TRY(run_script(&job, script, &target, out, &line->status));
	if (job.lists)
		script_list_probes(script, out);
	if ((fflush(out) != 0 || ferror(out)) && !has_lost_reader(out))
		return error_os(errno ?: EIO, "writing to %s",
				job.output_path ?: "standard output");
	return NULL;
}

const struct command script_command = {
	.name = "script",
	.link = "dtrace",
	.summary = "Run a D script, as dtrace does",
	.usage = "[OPTIONS] -n PROGRAM [ARGUMENT...]\n[OPTIONS] -s FILE [ARGUMENT...]",
	.about = "Run a D script, as dtrace does. The arguments are its $1, $2 and so on.",
	.examples =
		"tracelight script -n 'syscall::openat:entry { trace(copyinstr(arg1)); }' --target-only -c ls",
	.options = script_options,
	.run = run_command,
};
