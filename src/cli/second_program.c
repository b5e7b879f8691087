#include "cli/second_program.h"

#include "base/os/program.h"
#include "base/vector.h"
#include "record/kernel/machine.h"

#include <errno.h>
#include <sys/prctl.h>

/*
 * Capabilities that `setcap` gave the first program end at its exec, and must not be passed to
 * another file. The UI records by running the first program, so it only needs to know of them.
 */
#define PRIVILEGE_VARIABLE "TRACELIGHT_MAY_TRACE_KERNEL"

#define FULL_PROGRAM "tracelight-full"
#define QUERY_PROGRAM "tracelight-query"

static bool is_second_program;

bool second_program_is_installed(void)
{
	AUTO_FREE char *path = NULL;
	AUTO(error_free)
	struct error *err = program_find_file(LIBEXEC_FROM_BIN, FULL_PROGRAM, &path);
	return !err && access(path, X_OK) == 0;
}

bool second_program_can_take_over(void)
{
	return !is_second_program && second_program_is_installed();
}

static struct error *need(const char *name, const char *what)
{
	AUTO_FREE char *path = NULL;
	AUTO(error_free) struct error *err = program_find_file(LIBEXEC_FROM_BIN, name, &path);
	if (!err)
		return NULL;
	return error_new(
		ERROR_FAILED,
		"%s\nA small build has no %s: use a full one on another machine, with "
		"--host or 'tracelight host fetch'. Any other build must be installed again",
		err->message, what);
}

struct error *second_program_need(const char *what)
{
	return need(FULL_PROGRAM, what);
}

struct error *second_program_find_unpacker(char **path)
{
	TRY(need(FULL_PROGRAM, "way to open a pack"));
	return program_find_file(LIBEXEC_FROM_BIN, FULL_PROGRAM, path);
}

static struct error *exec(const char *name, int argc, char **argv)
{
	AUTO_FREE char *second = NULL, *first = realpath(program_path(), NULL);
	TRY(program_find_file(LIBEXEC_FROM_BIN, name, &second));
	AUTO_VECTOR string_vector words = { 0 };
	vector_push(&words, first);
	vector_append(&words, argv, argc);
	vector_push(&words, NULL);
	if (may_trace_kernel())
		setenv(PRIVILEGE_VARIABLE, "", true);
	execv(second, (char **)words.items);
	return error_os(errno, "running %s", second);
}

struct error *second_program_exec(int argc, char **argv)
{
	return exec(FULL_PROGRAM, argc, argv);
}

static struct error *hand_over(const char *name, const char *what, struct command_line *line)
{
	TRY(need(name, what));
	return exec(name, line->argc, line->argv);
}

struct error *second_program_run(struct command_line *line)
{
	return hand_over(FULL_PROGRAM, line->command->name, line);
}

struct error *clickhouse_program_run(struct command_line *line)
{
	return hand_over(FULL_PROGRAM, "ClickHouse", line);
}

struct error *query_program_run(struct command_line *line)
{
	return hand_over(QUERY_PROGRAM, line->command->name, line);
}

void second_program_begin(char **argv)
{
	is_second_program = true;
	program_set_path(argv[0]);
	is_privilege_assumed = getenv(PRIVILEGE_VARIABLE);
	unsetenv(PRIVILEGE_VARIABLE);
	// Users know one command, and look for it by that name.
	prctl(PR_SET_NAME, "tracelight");
}
