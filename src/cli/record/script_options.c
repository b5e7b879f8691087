#include "base/format/units.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/record/script.h"

#include <string.h>

#define BLANKS " \t\r\n"

enum {
	OPTION_TARGET_ONLY = 256,
	OPTION_HOST,
	OPTION_SENT_AS,
};

static const char help[] =
	"Usage: tracelight script [OPTIONS] -n PROGRAM [ARGUMENT...]\n"
	"       tracelight script [OPTIONS] -s FILE [ARGUMENT...]\n"
	"\n"
	"Run a D script, as dtrace does. The arguments are its $1, $2 and so on.\n"
	"\n"
	"  -n PROGRAM       D, such as 'syscall:::entry { @[execname] = count(); }'\n"
	"  -f PROGRAM       The same, where a probe's last field is its function\n"
	"  -m PROGRAM       The same, where it is its module\n"
	"  -P PROGRAM       The same, where it is its provider\n"
	"  -s FILE          A script; - is standard input\n"
	"  -c COMMAND       Run the command as $target, and stop when it exits\n"
	"  -p PID           Take this process as $target, and stop when it exits\n"
	"  --target-only    Fire only in the target and its descendants\n"
	"  -l               List the probes that match, or all\n"
	"  -e               Only compile\n"
	"  -q               Print only what the script prints\n"
	"  -F               Indent function entries and returns\n"
	"  -o FILE          Append the output to a file\n"
	"  -w               Allow system(), raise() and stop()\n"
	"  -Z               Allow a probe description to match nothing\n"
	"  -x NAME[=VALUE]  Set an option, such as strsize=1k; -b SIZE sets bufsize\n"
	"  -C               Run scripts through cpp, with any -D, -U and -I\n"
	"  --host HOST      Run on another machine, through ssh; -c, -p and -o are that machine's\n"
	"\n"
	"  tracelight script -n 'syscall::openat:entry { trace(copyinstr(arg1)); }' --target-only -c ls\n";

void script_command_help(void)
{
	fputs(help, stdout);
}

void script_command_fini(struct script_command *command)
{
	vector_fini(&command->programs);
	vector_fini(&command->arguments);
	vector_fini(&command->options);
	vector_fini(&command->command);
	vector_fini(&command->preprocessor_words);
	vector_fini(&command->passed_on);
	arena_free(command->arena);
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

static struct error *take_target(struct script_command *command, int option)
{
	if (command->pid || command->command.count)
		return error_new(ERROR_USAGE, "there can be only one -c or -p");
	if (option == 'c') {
		TRY(split_words(command->arena, optarg, &command->command));
		vector_push(&command->command, NULL);
		return command->command.count > 1 ? NULL
						  : error_new(ERROR_USAGE, "-c needs a command");
	}
	uint64_t pid;
	AUTO(error_free) struct error *err = parse_count(optarg + strspn(optarg, BLANKS), &pid);
	if (err || !pid || pid > INT32_MAX)
		return error_new(ERROR_USAGE, "-p takes a process id, not '%s'", optarg);
	command->pid = pid;
	return NULL;
}

static struct error *take_option(struct script_command *command, int option)
{
	static const char *const flags[] = {
		['q'] = "quiet",
		['w'] = "destructive",
		['Z'] = "zdefs",
		['F'] = "flowindent",
	};
	switch (option) {
	case 'n':
	case 'f':
	case 'm':
	case 'P':
		vector_push(&command->programs, (struct script_argument){ option, optarg, NULL });
		break;
	case 's':
		command->arguments.items[0] = TAKE(command->sent_as) ?: optarg;
		vector_push(
			&command->programs,
			(struct script_argument){ option, optarg, command->arguments.items[0] });
		break;
	case OPTION_SENT_AS:
		command->sent_as = optarg;
		break;
	case OPTION_HOST:
		if (command->host)
			return error_new(ERROR_USAGE, "only record takes several hosts");
		command->host = optarg;
		break;
	case 'c':
	case 'p':
		return take_target(command, option);
	case 'q':
	case 'w':
	case 'Z':
	case 'F':
		vector_push(&command->options, flags[option]);
		break;
	case 'x':
	case 'b':
		vector_push(&command->options,
			    arena_printf(command->arena, "%s%s", option == 'b' ? "bufsize=" : "",
					 optarg));
		break;
	case 'D':
	case 'U':
	case 'I':
		vector_push(&command->preprocessor_words,
			    arena_printf(command->arena, "-%c%s", option, optarg));
		break;
	case 'o':
		command->output_path = optarg;
		break;
	default:
		command->lists |= option == 'l';
		command->only_compiles |= option == 'e';
		command->preprocesses |= option == 'C';
		command->wants_help |= option == 'h';
		command->is_target_only |= option == OPTION_TARGET_ONLY;
	}
	return NULL;
}

static void pass_on(struct script_command *command, int option)
{
	if (option == OPTION_TARGET_ONLY)
		vector_push(&command->passed_on, "--target-only");
	if (option >= OPTION_TARGET_ONLY || strchr("nfmPsCDUI", option))
		return;
	vector_push(&command->passed_on, arena_printf(command->arena, "-%c", option));
	if (optarg)
		vector_push(&command->passed_on, optarg);
}

/* Linux passes all that follows the interpreter on a #! line as one word, and then the script. */
static bool is_interpreter_line(int argc, char **argv)
{
	const char *end = argc > 2 ? argv[1] + strlen(argv[1]) : NULL;
	while (end && end > argv[1] && strchr(BLANKS, end[-1]))
		end--;
	return end && argv[1][0] == '-' && end[-1] == 's' && strpbrk(argv[1], BLANKS) &&
	       access(argv[2], X_OK) == 0;
}

struct error *script_command_parse(int argc, char **argv, struct script_command *command)
{
	static const struct option names[] = {
		{ "target-only", no_argument, NULL, OPTION_TARGET_ONLY },
		{ "host", required_argument, NULL, OPTION_HOST },
		{ SENT_AS, required_argument, NULL, OPTION_SENT_AS },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	AUTO_VECTOR string_vector words = { 0 };
	vector_push(&words, argv[0]);
	for (int i = 1; i < argc; i++) {
		if (i == 1 && is_interpreter_line(argc, argv))
			TRY(split_words(command->arena, argv[i], &words));
		else
			vector_push(&words, argv[i]);
	}
	vector_push(&command->arguments, "dtrace");
	for (int option;;) {
		TRY(option_next(words.count, (char **)words.items,
				":b:c:CD:ef:FhI:lm:n:o:p:P:qs:U:wx:Z", names, &option));
		if (option < 0)
			break;
		TRY(take_option(command, option));
		pass_on(command, option);
	}
	for (size_t i = optind; i < words.count; i++)
		vector_push(&command->arguments, words.items[i]);

	if (command->lists && !command->programs.count)
		vector_push(&command->programs, (struct script_argument){ 'n', ":::", NULL });
	if (!command->programs.count && !command->wants_help)
		return error_new(ERROR_USAGE, "there is no script: give one with -n or -s");
	if (command->is_target_only && !command->pid && !command->command.count)
		return error_new(ERROR_USAGE, "--target-only needs -c or -p");
	return NULL;
}
