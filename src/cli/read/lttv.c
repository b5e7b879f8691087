/* LTTV's command line, for those who put the link of that name on PATH. */
#include "cli/command.h"
#include "cli/read/print_options.h"

static const char usage[] =
	"Usage: lttv -m textDump -t DIR [OPTIONS]\n"
	"\n"
	"Write CTF traces as LTTV's text dump, as 'tracelight print --format lttv' does.\n"
	"\n"
	"  -m, --module textDump\n"
	"  -t, --trace DIR          may be repeated\n"
	"  -o, --output FILE        instead of standard output\n"
	"  -e, --expression FILTER  such as 'event.facility=user_generic & state.pid=327'\n"
	"      --process_state      add the thread's status after its mode\n";

struct invocation {
	struct arena *arena;
	string_vector traces;
	bool has_dump_module;
	struct print_options print;
};

static void invocation_fini(struct invocation *invocation)
{
	vector_fini(&invocation->traces);
	arena_free(invocation->arena);
}

/* textDump loaded the other two by itself, but scripts often name them. */
static struct error *load_module(struct invocation *invocation, const char *name)
{
	if (strcasecmp(name, "textDump") == 0)
		invocation->has_dump_module = true;
	else if (strcasecmp(name, "batchAnalysis") != 0 && strcasecmp(name, "textFilter") != 0)
		return error_new(
			ERROR_USAGE,
			"of LTTV's modules only textDump is here, not '%s'; for statistics, "
			"see 'tracelight report --help'",
			name);
	return NULL;
}

static struct error *apply_option(struct invocation *invocation, int option, const char *text)
{
	struct lttv_options *lttv = &invocation->print.lttv;
	switch (option) {
	case 'm':
		return load_module(invocation, text);
	case 't':
		vector_push(&invocation->traces, text);
		return NULL;
	case 'o':
		invocation->print.output_path = text;
		return NULL;
	case 'e':
		if (lttv->filter)
			return error_new(ERROR_USAGE,
					 "give -e once, and join conditions with & or |");
		return lttv_filter_parse(invocation->arena, text, &lttv->filter);
	case 'p':
		lttv->shows_status = true;
		return NULL;
	default:
		return NULL;
	}
}

struct error *cmd_lttv(int argc, char **argv, int *status)
{
	static const struct option names[] = {
		{ "module", required_argument, NULL, 'm' },
		{ "trace", required_argument, NULL, 't' },
		{ "output", required_argument, NULL, 'o' },
		{ "expression", required_argument, NULL, 'e' },
		{ "process_state", no_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	__attribute__((cleanup(invocation_fini))) struct invocation invocation = {
		.arena = arena_new(), .print = { .format = PRINT_LTTV, .pretty.time.seconds = true }
	};
	for (int option = 0; option != -1;) {
		TRY(option_next(argc, argv, ":m:t:o:e:h", names, &option));
		if (option == 'h') {
			fputs(usage, stdout);
			return NULL;
		}
		TRY(apply_option(&invocation, option, optarg));
	}
	if (optind < argc)
		return error_new(ERROR_USAGE, "unexpected '%s'; a trace is given with -t",
				 argv[optind]);
	if (!invocation.has_dump_module)
		return error_new(ERROR_USAGE, "name the module: -m textDump");
	invocation.print.reader.paths = invocation.traces.items;
	invocation.print.reader.path_count = invocation.traces.count;
	return print_run(&invocation.print, status);
}
