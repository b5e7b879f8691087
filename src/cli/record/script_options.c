/* The command line of `tracelight script`, which is dtrace's. */
#include "base/format/units.h"
#include "cli/record/script.h"

#include <string.h>

#define BLANKS " \t\r\n"

void script_job_fini(struct script_job *job)
{
	vector_fini(&job->programs);
	vector_fini(&job->arguments);
	vector_fini(&job->options);
	vector_fini(&job->command);
	vector_fini(&job->preprocessor_words);
}

/* At blanks, but not inside quotes or after a backslash. Nothing is expanded. */
static struct error *split_words(struct arena *arena, const char *text, string_vector *words)
{
	char *to = arena_alloc(arena, strlen(text) + 1);
	for (const char *at = text; *(at += strspn(at, BLANKS)); to++) {
		vector_push(words, to);
		char quote = 0;
		for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
			if (*at == quote || (!quote && strchr("'\"", *at))) {
				quote ^= *at;
				continue;
			}
			at += *at == '\\' && at[1] &&
			      (!quote || (quote == '"' && strchr("\"\\", at[1])));
			*to++ = *at;
		}
		if (quote)
			return error_new(ERROR_USAGE, "a %c is not closed in: %s", quote, text);
	}
	return NULL;
}

static struct error *take_program(const struct option_use *use)
{
	struct script_job *job = use->to;
	struct script_argument program = { .option = use->row->letter, .text = use->text };
	if (program.option == 's')
		program.name = job->arguments.items[0] = TAKE(job->sent_as) ?: use->text;
	vector_push(&job->programs, program);
	return NULL;
}

static struct error *take_target(const struct option_use *use)
{
	struct script_job *job = use->to;
	if (job->pid || job->command.count)
		return error_new(ERROR_USAGE, "there can be only one -c or -p");
	if (use->row->letter == 'c') {
		TRY(split_words(job->arena, use->text, &job->command));
		vector_push(&job->command, NULL);
		return job->command.count > 1 ? NULL : error_new(ERROR_USAGE, "-c needs a command");
	}
	uint64_t pid;
	AUTO(error_free)
	struct error *err = parse_count(use->text + strspn(use->text, BLANKS), &pid);
	if (err || !pid || pid > INT32_MAX)
		return error_new(ERROR_USAGE, "-p takes a process id, not '%s'", use->text);
	job->pid = pid;
	return NULL;
}

static struct error *take_host(const struct option_use *use)
{
	return *(const char **)use->to ? error_new(ERROR_USAGE, "only record takes several hosts")
				       : take_text(use);
}

/* Adds one word to a list: the row's text, and then any value. */
static struct error *take_word(const struct option_use *use)
{
	vector_push((string_vector *)use->to,
		    arena_printf(use->line->arena, "%s%s", use->row->text, use->text ?: ""));
	return NULL;
}

#define OPTIONS_TYPE struct script_job
#define D_OPTION(prefix) TO_WITH(options, take_word), .text = prefix
#define CPP_OPTION(prefix) TO_WITH(preprocessor_words, take_word), .text = prefix, .is_local = true

const struct option_row script_options[] = {
	{ NULL, 'n', "PROGRAM", "D, such as 'syscall:::entry { @[execname] = count(); }'",
	  .take = take_program, .is_local = true },
	{ NULL, 'f', "PROGRAM", "The same, where a probe's last field is its function",
	  .take = take_program, .is_local = true },
	{ NULL, 'm', "PROGRAM", "The same, where it is its module", .take = take_program,
	  .is_local = true },
	{ NULL, 'P', "PROGRAM", "The same, where it is its provider", .take = take_program,
	  .is_local = true },
	{ NULL, 's', "FILE", "A script; - is standard input", .take = take_program,
	  .completes = COMPLETE_FILES, .is_local = true },
	{ NULL, 'c', "COMMAND", "Run the command as $target, and stop when it exits",
	  .take = take_target, .completes = COMPLETE_COMMANDS },
	{ NULL, 'p', "PID", "Take this process as $target, and stop when it exits",
	  .take = take_target, .completes = COMPLETE_PIDS },
	{ "target-only", 0, NULL, "Fire only in the target and its descendants",
	  TO(is_target_only) },
	{ NULL, 'l', NULL, "List the probes that match, or all", TO(lists) },
	{ NULL, 'e', NULL, "Only compile", TO(only_compiles) },
	{ NULL, 'q', NULL, "Print only what the script prints", D_OPTION("quiet") },
	{ NULL, 'F', NULL, "Indent function entries and returns", D_OPTION("flowindent") },
	{ NULL, 'o', "FILE", "Append the output to a file", TO(output_path),
	  .completes = COMPLETE_FILES },
	{ NULL, 'w', NULL, "Allow system(), raise() and stop()", D_OPTION("destructive") },
	{ NULL, 'Z', NULL, "Allow a probe description to match nothing", D_OPTION("zdefs") },
	{ NULL, 'x', "NAME[=VALUE]", "Set an option, such as strsize=1k", D_OPTION("") },
	{ NULL, 'b', "SIZE", "Set the option bufsize", D_OPTION("bufsize=") },
	{ NULL, 'C', NULL, "Run scripts through cpp", TO(preprocesses), .is_local = true },
	{ NULL, 'D', "NAME[=VALUE]", "Have cpp define this macro", CPP_OPTION("-D") },
	{ NULL, 'U', "NAME", "Have cpp undefine this macro", CPP_OPTION("-U") },
	{ NULL, 'I', "DIR", "Have cpp look for headers here", CPP_OPTION("-I"),
	  .completes = COMPLETE_FOLDERS },
	{ "host", 0, "HOST",
	  "Run on another machine, through ssh; -c, -p and -o are that machine's",
	  TO_WITH(host, take_host), .completes = COMPLETE_HOSTS, .is_local = true },
	{ SENT_AS, 0, "NAME", TO(sent_as), .is_local = true },
	{ 0 },
};

/* Linux passes all that follows the interpreter on a #! line as one word, and then the script. */
static bool is_interpreter_line(int argc, char **argv)
{
	const char *end = argc > 2 ? argv[1] + strlen(argv[1]) : NULL;
	while (end && end > argv[1] && strchr(BLANKS, end[-1]))
		end--;
	return end && argv[1][0] == '-' && end[-1] == 's' && strpbrk(argv[1], BLANKS) &&
	       access(argv[2], X_OK) == 0;
}

struct error *script_job_parse(struct command_line *line, struct script_job *job)
{
	job->arena = line->arena;
	job->passed_on = &line->passed_on;
	AUTO_VECTOR string_vector words = { 0 };
	for (int i = 0; i <= line->argc; i++) {
		if (i == 1 && is_interpreter_line(line->argc, line->argv))
			TRY(split_words(line->arena, line->argv[i], &words));
		else
			vector_push(&words, line->argv[i]);
	}
	line->argc = (int)words.count - 1;
	line->argv = arena_copy(line->arena, words.items, words.count * sizeof(*words.items));
	vector_push(&job->arguments, "dtrace");
	TRY(options_parse(line, job));
	for (const char **operand = line->operands; *operand; operand++)
		vector_push(&job->arguments, *operand);

	if (job->lists && !job->programs.count)
		vector_push(&job->programs, (struct script_argument){ 'n', ":::", NULL });
	if (!job->programs.count)
		return error_new(ERROR_USAGE, "there is no script: give one with -n or -s");
	if (job->is_target_only && !job->pid && !job->command.count)
		return error_new(ERROR_USAGE, "--target-only needs -c or -p");
	return NULL;
}
