/* Loads the instruments that `record -i` names, and adds the channels and rules they need. */
#include "analysis/reports/report.h"
#include "base/format/shell.h"
#include "base/os/home.h"
#include "cli/command.h"
#include "cli/record/record_options.h"
#include "cli/second_program.h"
#include "record/collectors/collector.h"
#include "record/collectors/installed.h"
#include "record/collectors/library.h"

#include <strings.h>

#define DEFAULT_INSTRUMENT "clock-profiler"
#define HELPER_CHANNEL "helpers"

static struct error *check_target(const struct session_config *session,
				  const struct dtracelet *instrument,
				  const struct collector *collector)
{
	if (collector->helper && session->scope != SCOPE_CHILDREN)
		return error_new(ERROR_USAGE,
				 "%s cannot attach to a running process, since it is loaded into a "
				 "program at its start: give a command to run",
				 instrument->id);
	if (instrument->is_for_process && session->scope == SCOPE_ALL)
		return error_new(ERROR_USAGE, "%s watches a process: give a command or -p, not -a",
				 instrument->id);
	return NULL;
}

/* Keep a helper's events out of the user's own rules, or '*' would record them a second time. */
static void exclude_from_own_rules(struct record_options *options, const char *pattern)
{
	struct channel *own = session_find_channel(options->session, DOMAIN_USER, DEFAULT_CHANNEL);
	for (size_t i = 0; own && pattern && i < own->rules.count; i++)
		vector_push(&own->rules.items[i].exclusions, pattern);
}

static struct error *add_helper(struct record_options *options, const struct dtracelet *instrument,
				const struct collector *collector)
{
	struct rule rule = { .is_enabled = true, .is_implied = true };
	if (collector->helper) {
		TRY(preload_helper(collector->helper));
		rule.if_unmatched = arena_printf(
			options->session->arena,
			"%s saw nothing: no program loaded its helper, which a static, setuid or musl one cannot",
			instrument->id);
	}
	for (const char *const *pattern = collector->tracepoints; pattern && *pattern; pattern++) {
		// One event missing from an account of allocations makes it wrong.
		struct channel *channel = record_waiting_channel(options, HELPER_CHANNEL);
		rule.pattern = *pattern;
		vector_push(&channel->rules, rule);
		exclude_from_own_rules(options, *pattern);
	}
	exclude_from_own_rules(options, collector->inbox);
	return NULL;
}

static struct error *add_instrument(struct record_options *options,
				    const struct dtracelet *instrument, bool is_implied)
{
	struct session_config *session = options->session;
	vector_foreach(earlier, &session->instruments) {
		if (strcasecmp((*earlier)->id, instrument->id) != 0)
			continue;
		if (is_implied || strcmp((*earlier)->path, instrument->path) == 0)
			return NULL;
		return error_new(ERROR_USAGE, "two instruments are called %s: %s and %s",
				 instrument->id, (*earlier)->path, instrument->path);
	}
	struct error *problem = instrument_check(instrument);
	if (problem)
		return error_wrap(problem, "%s is not available", instrument->id);
	const struct collector *collector;
	TRY(collector_for(instrument, &collector));
	TRY(check_target(session, instrument, collector));

	TRY(add_helper(options, instrument, collector));
	record_imply_rules(options, DOMAIN_KERNEL, collector->syscalls,
			   (struct rule){ .kind = RULE_SYSCALL });
	record_imply_rules(options, DOMAIN_KERNEL, collector->kernel_events, (struct rule){ 0 });
	if (collector->collection) {
		struct channel *channel = record_channel(
			options, DOMAIN_USER,
			arena_printf(session->arena, "instrument-%s", instrument->id));
		channel->instrument = instrument;
		channel->is_implied = is_implied;
	}
	vector_push(&session->instruments, instrument);
	return NULL;
}

/* The built-in one, whatever the user keeps under that name: a plain `record` runs no script. */
static void add_default_instrument(struct record_options *options)
{
	struct dtracelet *instrument;
	AUTO(error_free)
	struct error *err =
		library_find(options->session->arena, NULL, DEFAULT_INSTRUMENT, &instrument);
	if (!err)
		err = add_instrument(options, instrument, true);
	if (err && err->kind != ERROR_USAGE)
		notice("%s", err->message);
}

static const char *program_of(const struct foreground_run *run, struct arena *arena)
{
	const char *program = run->command ? run->command[0] : NULL;
	return program && run->directory && *program != '/' && strchr(program, '/')
		       ? arena_printf(arena, "%s/%s", run->directory, program)
		       : program;
}

struct error *record_add_instruments(struct record_options *options)
{
	options->session->program = program_of(&options->run, options->session->arena);
	vector_foreach(name, &options->instruments) {
		if (strcasecmp(*name, "default") == 0)
			continue;
		struct dtracelet *instrument;
		TRY(library_find(options->session->arena, home_for("instruments"), *name,
				 &instrument));
		TRY(add_instrument(options, instrument, false));
	}
	if (options->wants_default)
		add_default_instrument(options);
	return NULL;
}

void record_suggest_next(const struct record_options *options)
{
	const char *path = shell_word(options->session->arena, options->session->path);
	bool has_report = options->wants_functions;
	if (has_report)
		notice("next: tracelight report spans %s", path);
	foreach_report_kind(kind)
	{
		bool is_named = false;
		vector_foreach(name, &options->instruments)
			for (size_t j = 0; j < 2 && (*kind)->instruments[j]; j++)
				is_named |= strcasecmp(*name, (*kind)->instruments[j]) == 0;
		if (is_named)
			notice("next: tracelight report %s %s", (*kind)->name, path);
		has_report |= is_named;
	}
	if (!has_report)
		notice("next: tracelight %s %s", options->wants_default ? "report cpu" : "print",
		       path);
	if (options->wants_default && !options->wants_ui && second_program_is_installed())
		notice("next: tracelight ui %s", path);
}
