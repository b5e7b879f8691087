/* `tracelight instruments`: lists instruments, checks their definitions and writes new ones. */
#include "base/os/home.h"
#include "cli/remote/on_host.h"
#include "record/collectors/instrument_list.h"

#include <string.h>

static struct error *list(struct arena *arena, struct sink *out, bool as_json)
{
	AUTO_VECTOR library_entry_vector entries = { 0 };
	TRY(library_list(arena, home_for("instruments"), &entries));
	(as_json ? instrument_list_print_json : instrument_list_print)(out, &entries);
	return NULL;
}

static struct error *check(struct arena *arena, struct sink *out, const char *name)
{
	struct dtracelet *instrument;
	TRY(library_find(arena, home_for("instruments"), name, &instrument));
	AUTO(error_free) struct error *problem = instrument_check(instrument);
	if (problem && problem->kind == ERROR_CORRUPT)
		return TAKE(problem);

	sink_put_visible(out, arena_printf(arena, "%s is valid, and %s%s", instrument->path,
					   problem ? "is not available here: " : "available",
					   problem ? problem->message : ""));
	sink_put(out, "\n");
	for (size_t i = 0; i < instrument->packet_count; i++) {
		const struct dtracelet_packet *packet = &instrument->packets[i];
		sink_printf(out, "  %s(", packet->event_name);
		for (size_t j = 0; j < packet->field_count; j++)
			sink_printf(out, "%s%s", j ? ", " : "", packet->fields[j].name);
		sink_put(out, ")\n");
	}
	return NULL;
}

static struct error *create(struct arena *arena, struct sink *out, const char *name)
{
	const char *path;
	TRY(library_create(arena, home_for("instruments"), name, &path));
	sink_printf(out, "%s\n", path);
	notice("edit it, then: tracelight record -i %s -- COMMAND", name);
	return NULL;
}

static struct error *run_verb(struct command_line *line, struct sink *out, bool as_json)
{
	struct arena *arena = line->arena;
	const char **words = line->operands;
	size_t count = line->operand_count;
	const char *verb = count ? words[0] : "list";
	if (strcmp(verb, "list") == 0)
		return count > 1 ? error_new(ERROR_USAGE, "list takes no name")
				 : list(arena, out, as_json);
	if (strcmp(verb, "check") != 0 && strcmp(verb, "new") != 0)
		return error_new(ERROR_USAGE, "'%s' is not list, check or new", verb);
	if (as_json)
		return error_new(ERROR_USAGE, "--json is for the list");
	if (strcmp(verb, "new") == 0)
		return count == 2 ? create(arena, out, words[1])
				  : error_new(ERROR_USAGE, "new takes one name");
	if (count < 2)
		return error_new(ERROR_USAGE, "no file to check");
	for (size_t i = 1; i < count; i++) {
		AUTO(error_free) struct error *fault = check(arena, out, words[i]);
		sink_flush(out);
		if (fault) {
			notice("%s", fault->message);
			line->status = EXIT_FAILURE;
		}
	}
	return NULL;
}

static struct error *send_files(struct job *job, struct command_line *line)
{
	for (int i = 2; i < line->argc && strcmp(line->argv[1], "check") == 0; i++)
		TRY(send_instrument(job, line->arena, (const char **)&line->argv[i]));
	return NULL;
}

static struct error *run(struct command_line *line)
{
	const char *host = NULL;
	TRY(take_host_option(line, &host));
	if (host)
		return run_on_host(host, line, send_files);
	bool as_json = false;
	TRY(options_parse(line, &as_json));
	AUTO_SINK struct sink out = sink_over(STDOUT_FILENO);
	TRY(run_verb(line, &out, as_json));
	return sink_finish(&out, "standard output");
}

static const struct choice keywords[] = {
	{ "list", .help = "List them, which is the default" },
	{ "check",
	  .help = "Find the faults in a definition, list its events, and run its validation script. "
		  "Exits with 1 for a fault, but not for an instrument that cannot run here" },
	{ "new", .help = "Write a working instrument in your folder, to edit, and print its path" },
	{ 0 },
};

static const struct option_row rows[] = {
	{ "json", 0, NULL, "List them as JSON", .take = take_flag },
	INCLUDE(host_option),
	{ 0 },
};

const struct command instruments_command = {
	.name = "instruments",
	.summary = "List what record -i can collect, or write an instrument",
	.usage = "[list] [--json]\ncheck FILE|NAME...\nnew NAME",
	.about =
		"List the instruments that 'tracelight record -i' takes, and say which can run here. Your own "
		"are the .xml files in ~/.tracelight/instruments, or in $TRACELIGHT_HOME/instruments.",
	.examples =
		"tracelight instruments new queue-depth\ntracelight instruments check queue-depth",
	.options = rows,
	.keywords = keywords,
	.completes = COMPLETE_FILES,
	.run = run,
};
