#include "trace/old_trace.h"

#include "base/os/paths.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>

#define MAGIC 0x00D6B7ED
/* It follows the first buffer's header, whose size changed from version to version. */
#define MAGIC_WITHIN_BYTES 128

static bool has_magic(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint32_t words[MAGIC_WITHIN_BYTES / sizeof(uint32_t)] = { 0 };
	if (fd < 0 || pread(fd, words, sizeof(words), 0) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (words[i] == MAGIC || words[i] == __builtin_bswap32(MAGIC))
			return true;
	return false;
}

struct error *refuse_old_trace(const char *folder)
{
	static const char *const own_names[] = { "eventdefs", "control/facilities_0",
						 "control/metadata_0", "metadata_0" };
	bool is_old = has_magic(folder, "cpu_0") || has_magic(folder, "kernel_0");
	for (size_t i = 0; i < ARRAY_SIZE(own_names); i++)
		is_old |= path_exists("%s/%s", folder, own_names[i]);
	return is_old ? error_new(
				ERROR_FAILED,
				"%s is an LTTng 0.x trace, in the LTT format from before CTF, which "
				"only LTTV 0.x reads; Tracelight reads CTF, as written by LTTng 2.0 "
				"and later",
				folder)
		      : NULL;
}
