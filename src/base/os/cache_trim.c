#include "base/os/cache_trim.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/os/signals.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

/* The last whole step of a file stays too, for live readers, and so all of a small trace does. */
#define STEP ((uint64_t)8 << 20)
#define TRIMS_AT_ONCE 4

struct trim {
	int fd;
	off_t begin, size;
};

static atomic_int trim_count;

static void end_trim(struct trim *trim)
{
	close(trim->fd);
	free(trim);
	trim_count--;
}

static void *run_trim(void *argument)
{
	struct trim *trim = argument;
	sync_file_range(trim->fd, trim->begin, trim->size, SYNC_FILE_RANGE_WRITE_AND_WAIT);
	posix_fadvise(trim->fd, trim->begin, trim->size, POSIX_FADV_DONTNEED);
	end_trim(trim);
	return NULL;
}

static off_t trimmed_end(uint64_t size)
{
	return size < STEP ? 0 : (off_t)((size / STEP - 1) * STEP);
}

bool cache_trim_is_due(uint64_t old_size, uint64_t new_size)
{
	return trimmed_end(new_size) > trimmed_end(old_size);
}

bool cache_trim_is_idle(void)
{
	return !trim_count;
}

void cache_trim(int fd, uint64_t old_size, uint64_t new_size)
{
	struct trim *trim = NEW(struct trim);
	off_t begin = trimmed_end(old_size);
	*trim = (struct trim){ fd, begin, trimmed_end(new_size) - begin };
	pthread_t thread;
	if (trim_count++ < TRIMS_AT_ONCE && trim->size &&
	    thread_start_without_signals(&thread, run_trim, trim) == 0)
		pthread_detach(thread);
	else
		end_trim(trim);
}
