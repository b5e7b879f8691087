/* `tracelight session`, and `lttng`: finds the verb and runs it. */
#include "cli/session/session.h"

#include "base/near_names.h"
#include "cli/remote/connecting.h"

#include <string.h>

static const struct session_verb *const verbs[] = {
	&create_command,
	&configure_command,
	&enable_channel_command,
	&disable_channel_command,
	&enable_event_command,
	&disable_event_command,
	&add_context_command,
	&track_command,
	&untrack_command,
	&start_command,
	&stop_command,
	&clear_command,
	&destroy_command,
	&delete_command,
	&list_command,
	&status_command,
	&set_session_command,
	&view_command,
	&snapshot_command,
	&rotate_command,
	&enable_rotation_command,
	&disable_rotation_command,
	&add_trigger_command,
	&list_triggers_command,
	&remove_trigger_command,
	&save_command,
	&load_command,
	&recover_command,
	&daemon_command,
};

static const struct verb_option general_options[] = {
	{ "quiet", 'q', OPTION_FLAG, "quiet", .help = "Print only errors and warnings" },
	{ "no-sessiond", 'n', OPTION_FLAG, "no_daemon", .help = "Never start the daemon" },
	{ "host", 0, OPTION_TEXT, "host", "HOST",
	  .help = "On another machine, through ssh; paths are that machine's" },
	{ "version", 'V', OPTION_FLAG, .key = "version" },
	{ "verbose", 'v', OPTION_FLAG, .key = "verbose" },
	{ "mi", 'm', OPTION_REFUSED, .help = "the verbs that list take --json" },
	{ "group", 'g', OPTION_REFUSED, .help = "each user has their own sessions" },
	{ "sessiond-path", 0, OPTION_REFUSED, .help = "the daemon is this program" },
	{ "relayd-path", 0, OPTION_REFUSED, .help = "there is no relay daemon" },
	{ 0 },
};

static void print_help(void)
{
	puts("Usage: tracelight session [-q] [-n] [--host HOST] VERB [OPTIONS]\n\n"
	     "Turn tracing on and off around programs that keep running, with lttng's verbs and options.\n");
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		printf("  %-17s %s\n", verbs[i]->name, verbs[i]->summary);
	options_print_help(general_options);
	puts("\n'tracelight session VERB --help' lists a verb's options.\n\n"
	     "  tracelight session create web -o web-trace\n"
	     "  tracelight session enable-event -u 'http:*' --filter 'status >= 500'\n"
	     "  tracelight session start\n"
	     "  tracelight session destroy");
}

static void print_verb_help(const char *command, const struct session_verb *verb)
{
	printf("Usage: tracelight %s %s [OPTIONS]%s%s\n\n%s.\n", command, verb->name,
	       verb->operands ? " " : "", verb->operands ?: "", verb->summary);
	options_print_help(verb->options);
	if (verb->more_help)
		printf("\n%s", verb->more_help);
}

static struct error *find_verb(const char *name, const struct session_verb **verb)
{
	AUTO_VECTOR string_vector names = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		*verb = verbs[i];
		if (strcmp(verbs[i]->name, name) == 0 ||
		    (verbs[i]->alias && strcmp(verbs[i]->alias, name) == 0))
			return NULL;
		vector_push(&names, verbs[i]->name);
	}
	if (strcmp(name, "regenerate") == 0 || strcmp(name, "metadata") == 0)
		return error_new(
			ERROR_FAILED,
			"'%s' is not supported: each chunk and snapshot has its own metadata and state dump",
			name);
	AUTO_FREE char *near = near_names(name, &names);
	return error_new(ERROR_USAGE, "unknown verb '%s'%s%s", name, near ? "; near it: " : "",
			 near ?: "");
}

struct error *invocation_run(struct invocation *invocation, const struct session_verb *verb,
			     int argc, char **argv)
{
	int first = 1;
	if (!verb->parses_its_operands)
		TRY(options_parse(verb->options, argc, argv, false, invocation->options, &first));
	else if (argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0))
		member_set_flag(invocation->options, "help", true);
	if (member_flag(invocation->options, "help")) {
		print_verb_help(invocation->command, verb);
		return NULL;
	}
	invocation->operands = argv + first;
	invocation->operand_count = argc - first;
	if (invocation->operand_count < verb->operands_min)
		return error_new(ERROR_FAILED, "%s needs %s", verb->name, verb->operands);
	if (invocation->operand_count > verb->operands_max)
		return error_new(ERROR_FAILED, "%s does not expect '%s'", verb->name,
				 invocation->operands[verb->operands_max]);
	invocation->is_parsed = true;
	return verb->run(invocation);
}

static struct error *run(struct invocation *invocation, int argc, char **argv)
{
	AUTO_JSON json_object *general = json_object_new_object();
	int first;
	TRY(take_host_option(&argc, argv, &invocation->host));
	TRY(options_parse(general_options, argc, argv, true, general, &first));
	if (member(general, "host"))
		return error_new(ERROR_USAGE, "--host cannot be shortened");
	invocation->is_quiet = member_flag(general, "quiet");
	invocation->client.never_starts_daemon = member_flag(general, "no_daemon");
	const char *word = first < argc ? argv[first] : "help";
	if (member_flag(general, "version") || strcmp(word, "version") == 0) {
		puts("tracelight " TRACELIGHT_VERSION ", with the command line of lttng 2.13");
		return NULL;
	}

	bool wants_help = strcmp(word, "help") == 0;
	if (member_flag(general, "help") || (wants_help && first + 1 >= argc)) {
		print_help();
		*invocation->status =
			first == argc && !member_flag(general, "help") ? EXIT_FAILURE : 0;
		return NULL;
	}
	const struct session_verb *verb;
	TRY(find_verb(argv[first + wants_help], &verb));
	if (!wants_help && invocation->host)
		TRY(session_connect(invocation, invocation->host));
	if (!wants_help)
		return invocation_run(invocation, verb, argc - first, argv + first);
	print_verb_help(invocation->command, verb);
	return NULL;
}

struct invocation invocation_new(const char *command, int *status)
{
	return (struct invocation){ .command = command,
				    .arena = arena_new(),
				    .options = json_object_new_object(),
				    .messages = json_object_new_array(),
				    .status = status };
}

void invocation_fini(struct invocation *invocation)
{
	control_client_fini(&invocation->client);
	auto_transfer_close(&invocation->to_receive);
	auto_link_free(&invocation->link);
	json_object_put(invocation->options);
	json_object_put(invocation->messages);
	arena_free(invocation->arena);
}

struct error *cmd_session(int argc, char **argv, int *status)
{
	AUTO_INVOCATION struct invocation invocation = invocation_new("session", status);
	struct error *err = run(&invocation, argc, argv);
	if (invocation.to_receive)
		err = error_first(err, receive_in_background(&invocation));
	if (fflush(stdout) != 0 && !err)
		return error_new(ERROR_FAILED, "writing the output: %m");
	return err;
}
