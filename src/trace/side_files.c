#include "trace/side_files.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/os/paths.h"
#include "base/pattern.h"

#include <fcntl.h>
#include <string.h>

int side_file_open(const char *recording, const char *file)
{
	AUTO_FREE char *path = xasprintf("%s/%s", recording, file);
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool side_file_exists(const char *recording, const char *file)
{
	return path_exists("%s/%s", recording, file);
}

static bool is_named(const char *path, const char *pattern)
{
	const char *file = strstr(path, SIDE_FOLDER "/");
	return file && pattern_matches(pattern, file, strlen(file));
}

bool is_side_file(const char *path)
{
	return is_named(path, "*");
}

bool side_file_is_local(const char *path)
{
	return is_named(path, LIVE_FILE) || is_named(path, ORIGIN_FILE);
}

bool side_file_is_packed(const char *path)
{
	return is_named(path, VERSION_FILE) || is_named(path, WARNINGS_FILE) ||
	       is_named(path, COVERAGE_FILE) || is_named(path, SPANS_FILE) ||
	       is_named(path, CLOCK_FILE) || is_named(path, INSTRUMENTS_FOLDER "/*");
}

bool live_mark_read(int fd, uint64_t *complete_ns)
{
	uint64_t mark;
	if (pread(fd, &mark, sizeof(mark), 0) != sizeof(mark))
		return false;
	*complete_ns = mark;
	return true;
}

bool live_mark_write(int fd, uint64_t complete_ns)
{
	return pwrite(fd, &complete_ns, sizeof(complete_ns), 0) >= 0;
}
