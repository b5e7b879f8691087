#include "base/os/program.h"

#include <errno.h>
#include <libgen.h>

static const char *first_path;
static struct stat first_status;

const char *program_path(void)
{
	return first_path ?: "/proc/self/exe";
}

struct stat program_status(void)
{
	struct stat status = first_status;
	if (!first_path)
		stat(program_path(), &status);
	return status;
}

void program_set_path(const char *path)
{
	first_path = path;
	stat(path, &first_status);
}

struct error *program_find_file(const char *folder, const char *name, char **path)
{
	AUTO_FREE char *program = realpath(program_path(), NULL);
	if (!program)
		return error_os(errno, "finding where tracelight is installed");
	AUTO_FREE char *wanted = xasprintf("%s/%s/%s", dirname(program), folder, name);
	*path = realpath(wanted, NULL);
	return *path ? NULL : error_os(errno, "the installation lacks %s", wanted);
}
