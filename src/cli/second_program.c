#include "cli/second_program.h"

#include "base/os/program.h"
#include "base/vector.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

static bool is_second_program;

static struct error *find(char **path)
{
	return program_find_file(LIBEXEC_FROM_BIN, "tracelight-full", path);
}

bool second_program_is_installed(void)
{
	AUTO_FREE char *path = NULL;
	AUTO(error_free) struct error *err = find(&path);
	return !err && access(path, X_OK) == 0;
}

bool second_program_can_take_over(void)
{
	return !is_second_program && second_program_is_installed();
}

struct error *second_program_need(const char *what)
{
	AUTO_FREE char *path = NULL;
	AUTO(error_free) struct error *err = find(&path);
	if (!err)
		return NULL;
	return error_new(
		ERROR_FAILED,
		"%s\nA small build has no %s: use a full one on another machine, with "
		"--host or 'tracelight host fetch'. Any other build must be installed again",
		err->message, what);
}

/*
 * The capabilities that `setcap` gave the first program would end at its exec, and the page would
 * then offer less than can be recorded. They are made inheritable and ambient for that one exec.
 */
static void set_capabilities_inherited(bool are_inherited)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	if (getxattr(program_path(), "security.capability", NULL, 0) <= 0 ||
	    syscall(SYS_capget, &header, sets) < 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		sets[i].inheritable = are_inherited ? sets[i].permitted : 0;
	syscall(SYS_capset, &header, sets);
	for (int capability = 0; are_inherited && capability <= CAP_LAST_CAP; capability++)
		prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0);
}

struct error *second_program_exec(int argc, char **argv)
{
	AUTO_FREE char *second = NULL, *first = realpath(program_path(), NULL);
	TRY(find(&second));
	AUTO_VECTOR string_vector words = { 0 };
	vector_push(&words, first);
	vector_append(&words, argv, argc);
	vector_push(&words, NULL);
	set_capabilities_inherited(true);
	execv(second, (char **)words.items);
	return error_os(errno, "running %s", second);
}

struct error *second_program_run(struct command_line *line)
{
	TRY(second_program_need(line->command->name));
	return second_program_exec(line->argc, line->argv);
}

void second_program_begin(char **argv)
{
	is_second_program = true;
	program_set_path(argv[0]);
	set_capabilities_inherited(false);
	// Users know one command, and look for it by that name.
	prctl(PR_SET_NAME, "tracelight");
}
