/* Any file of knots that is accepted gives times, and can be steered on. */
#include "record/remote/clock_sync.h"

#include <assert.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("clock", MFD_CLOEXEC);
	assert(write_all(fd, &(uint64_t){ CLOCK_FILE_VERSION }, sizeof(uint64_t)));
	assert(!size || write_all(fd, data, size));
	AUTO_VECTOR knot_vector knots = { 0 };
	clock_file_read(fd, &knots);
	if (!knots.count)
		return 0;
	alignment_offset_ns(&knots, UINT64_MAX);
	struct clock_sample sample = knots.items[knots.count - 1].sample;
	sample.cycles += (int64_t)clock_interval_ns(&knots);
	sample.offset_ns = -sample.offset_ns;
	assert(clock_steer(&knots, sample, 0).error_ns >= 0);
	return 0;
}
