/* `tracelight session`, and `lttng`: finds the verb and runs it. */
#include "cli/session/session.h"

#include "base/near_names.h"
#include "cli/options/help.h"
#include "cli/remote/on_host.h"

#include <string.h>

static const struct command *const verbs[] = { INCLUDE_VERBS(life_cycle_verbs),
					       INCLUDE_VERBS(channel_verbs),
					       INCLUDE_VERBS(list_verbs),
					       INCLUDE_VERBS(output_verbs),
					       INCLUDE_VERBS(trigger_verbs),
					       INCLUDE_VERBS(saved_verbs),
					       NULL };

static const struct option_row general_options[] = {
	{ "quiet", 'q', NULL, "Print only errors and warnings", TO_KEY("quiet", AS_FLAG) },
	{ "no-sessiond", 'n', NULL, "Never start the daemon", TO_KEY("no_daemon", AS_FLAG) },
	{ "host", 0, "HOST", "On another machine, through ssh; paths are that machine's",
	  TO_KEY("host", AS_TEXT), .completes = COMPLETE_HOSTS },
	{ "version", 'V', TO_KEY("version", AS_FLAG) },
	{ "verbose", 'v', TO_KEY("verbose", AS_FLAG) },
	{ "mi", 'm', REFUSED("the verbs that list take --json") },
	{ "group", 'g', REFUSED("each user has their own sessions") },
	{ "sessiond-path", REFUSED("the daemon is this program") },
	{ "relayd-path", REFUSED("there is no relay daemon") },
	{ 0 },
};

static struct error *find_verb(const char *name, const struct command **verb)
{
	*verb = command_find_verb(&session_command, name);
	if (*verb)
		return NULL;
	if (strcmp(name, "regenerate") == 0 || strcmp(name, "metadata") == 0)
		return error_new(
			ERROR_FAILED,
			"'%s' is not supported: each chunk and snapshot has its own metadata and state dump",
			name);
	AUTO_VECTOR string_vector names = { 0 };
	AUTO_VECTOR command_vector all = { 0 };
	command_list_verbs(&session_command, &all);
	vector_foreach(each, &all)
		vector_push(&names, (*each)->name);
	AUTO_FREE char *near = near_names(name, &names);
	return error_new(ERROR_USAGE, "unknown verb '%s'%s%s", name, near ? "; near it: " : "",
			 near ?: "");
}

static struct error *run_verb(struct command_line *line, struct invocation *invocation)
{
	AUTO_JSON json_object *general = json_object_new_object();
	TRY(take_host_option(line, &invocation->host));
	TRY(options_parse(line, general));
	if (member(general, "host"))
		return error_new(ERROR_USAGE, "--host cannot be shortened");
	invocation->is_quiet = member_flag(general, "quiet");
	invocation->client.never_starts_daemon = member_flag(general, "no_daemon");
	const char *word = line->operands[0] ?: "help";
	if (member_flag(general, "version") || strcmp(word, "version") == 0) {
		puts("tracelight " TRACELIGHT_VERSION ", with the command line of lttng 2.13");
		return NULL;
	}

	bool wants_help = strcmp(word, "help") == 0;
	if (wants_help && line->operand_count < 2) {
		help_print(stdout, NULL, &session_command);
		line->status = line->operand_count ? 0 : EXIT_FAILURE;
		return NULL;
	}
	const struct command *verb;
	TRY(find_verb(line->operands[wants_help], &verb));
	if (wants_help) {
		help_print(stdout, &session_command, verb);
		return NULL;
	}
	if (invocation->host)
		TRY(session_connect(invocation, invocation->host));
	return invocation_run(invocation, verb, line->argc - (int)line->operand_count);
}

static struct error *run(struct command_line *line)
{
	AUTO_FINI(invocation) invocation = invocation_new(line);
	struct error *err = run_verb(line, &invocation);
	if (invocation.to_receive)
		err = error_first(err, receive_in_background(&invocation));
	if (fflush(stdout) != 0 && !err)
		return error_new(ERROR_FAILED, "writing the output: %m");
	return err;
}

const struct command session_command = {
	.name = "session",
	.link = "lttng",
	.summary = "Turn tracing on and off around running programs",
	.usage = "[-q] [-n] [--host HOST] VERB [OPTIONS]",
	.about =
		"Turn tracing on and off around programs that keep running, with lttng's verbs and options.",
	.examples = "tracelight session create web -o web-trace\n"
		    "tracelight session enable-event -u 'http:*' --filter 'status >= 500'\n"
		    "tracelight session start\n"
		    "tracelight session destroy",
	.options = general_options,
	.stops_at_operand = true,
	.verbs = verbs,
	.run = run,
};
