#include "base/os/home.h"
#include "cli/command.h"
#include "record/collectors/instrument_list.h"

static const char usage[] =
	"Usage: tracelight instruments [list] [--json]\n"
	"       tracelight instruments check FILE|NAME...\n"
	"       tracelight instruments new NAME\n"
	"\n"
	"List the instruments that 'tracelight record -i' takes, and say which can run here. Your own\n"
	"are the .xml files in ~/.tracelight/instruments, or in $TRACELIGHT_HOME/instruments.\n"
	"\n"
	"  check   Find the faults in a definition, list its events, and run its validation script.\n"
	"          Exits with 1 for a fault, but not for an instrument that cannot run here\n"
	"  new     Write a working instrument in your folder, to edit, and print its path\n"
	"\n"
	"With --host HOST, each of these is done on that machine.\n"
	"\n"
	"  tracelight instruments new queue-depth\n"
	"  tracelight instruments check queue-depth\n";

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
	AUTO(error_free) struct error *obstacle = instrument_check(instrument);
	if (obstacle && obstacle->kind == ERROR_CORRUPT)
		return TAKE(obstacle);

	sink_put_visible(out, arena_printf(arena, "%s is valid, and %s%s", instrument->path,
					   obstacle ? "is not available here: " : "available",
					   obstacle ? obstacle->message : ""));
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

static struct error *run_verb(struct sink *out, char **words, int count, bool as_json, int *status)
{
	AUTO(arena_free) struct arena *arena = arena_new();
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
	for (int i = 1; i < count; i++) {
		AUTO(error_free) struct error *fault = check(arena, out, words[i]);
		sink_flush(out);
		if (fault) {
			notice("%s", fault->message);
			*status = EXIT_FAILURE;
		}
	}
	return NULL;
}

struct error *cmd_instruments(int argc, char **argv, int *status)
{
	static const struct option names[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	bool as_json = false;
	for (int option = 0; option != -1;) {
		TRY(option_next(argc, argv, ":h", names, &option));
		as_json |= option == 'j';
		if (option == 'h') {
			fputs(usage, stdout);
			return NULL;
		}
	}
	AUTO_SINK struct sink out = sink_over(STDOUT_FILENO);
	TRY(run_verb(&out, argv + optind, argc - optind, as_json, status));
	return sink_finish(&out, "standard output");
}
