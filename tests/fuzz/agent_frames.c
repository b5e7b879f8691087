/* Bytes from an agent, in reads of any size, make the same frames, and files below one folder only.
 */
#include "record/remote/mirror.h"
#include "trace/tree.h"

#include <assert.h>
#include <fcntl.h>
#include <sys/stat.h>

#define FRAME_LIMIT 8

/* With `folder` at -1, frames are only counted. */
static size_t take_frames(const char *data, size_t size, size_t read_size, int folder)
{
	AUTO_FINI(wire_parser) parser = { 0 };
	size_t count = 0;
	for (size_t at = 0; at < size; at += read_size) {
		text_append(&parser.input, data + at, MIN(read_size, size - at));
		for (;; count++) {
			AUTO_FINI(wire_frame) frame = { 0 };
			AUTO(error_free) struct error *err = wire_parse(&parser, &frame);
			if (!err && !frame.message)
				break;
			if (frame.message && folder >= 0 && count < FRAME_LIMIT)
				error_free(mirror_apply(folder, "trace", &frame));
		}
	}
	return count;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	char outer[] = "/dev/shm/tracelight-fuzz-XXXXXX";
	assert(mkdtemp(outer));
	AUTO_FREE char *trace = xasprintf("%s/trace", outer);
	assert(mkdir(trace, 0700) == 0);
	AUTO_CLOSE int folder = open(trace, O_PATH | O_CLOEXEC);
	assert(take_frames(data, size, MAX(size, 1), folder) == take_frames(data, size, 3, -1));
	error_free(tree_remove(trace));
	assert(rmdir(outer) == 0);
	return 0;
}
