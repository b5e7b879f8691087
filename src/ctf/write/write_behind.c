#include "ctf/write/write_behind.h"

#include "base/lock.h"
#include "base/os/cache_trim.h"
#include "base/os/clock.h"
#include "base/os/signals.h"

/* The queues of all streams hold this much between them. Each may always have a few blocks. */
#define QUEUE_LIMIT ((size_t)64 << 20)
#define ASSURED_BLOCKS 2

/* A disk is behind if half of that waits, and if it was no single stall that left it there. */
#define SLOW_BYTES_PER_NS 2
#define SLOW_WRITES 2

/* It has caught up once it has finished so many trims in a row, each before the next was due. */
#define TIMELY_TRIMS 4

#define IDLE_SECONDS 1

static _Atomic size_t queued_bytes;

struct write_behind {
	struct stream_file *file;

	/* The caller's own. */
	pthread_t thread;
	bool has_thread; /* that is yet to be joined */
	uint32_t timely_trims;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t has_work, has_written;
	bool is_running, is_ending;
	struct stream_block *first, *last; /* a block stays first while it is written */
	size_t queued_blocks;
	struct stream_block *spares;
	uint32_t slow_writes; /* in a row */
	bool is_disk_behind;
};

struct write_behind *write_behind_new(struct stream_file *file)
{
	struct write_behind *behind = NEW(struct write_behind);
	*behind = (struct write_behind){ .file = file,
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .has_work = PTHREAD_COND_INITIALIZER,
					 .has_written = PTHREAD_COND_INITIALIZER };
	return behind;
}

static void judge_disk(struct write_behind *behind, size_t size, uint64_t spent_ns)
{
	behind->slow_writes = spent_ns * SLOW_BYTES_PER_NS > size ? behind->slow_writes + 1 : 0;
	if (behind->slow_writes >= SLOW_WRITES && behind->queued_blocks > ASSURED_BLOCKS &&
	    queued_bytes >= QUEUE_LIMIT / 2)
		behind->is_disk_behind = true;
}

static void write_first(struct write_behind *behind)
{
	struct stream_block *block = behind->first;
	size_t size = block->size;
	bool is_direct = block->is_huge && !behind->is_disk_behind &&
			 (behind->file->size | size) % DIRECT_ALIGNMENT == 0;
	pthread_mutex_unlock(&behind->lock);
	uint64_t start_ns = monotonic_ns();
	stream_file_write(behind->file, block, is_direct);
	uint64_t spent_ns = monotonic_ns() - start_ns;
	pthread_mutex_lock(&behind->lock);

	if (is_direct)
		judge_disk(behind, size, spent_ns);
	behind->first = block->next;
	behind->queued_blocks--;
	queued_bytes -= block->capacity;
	if (block->is_huge) {
		block->next = behind->spares;
		behind->spares = block;
	} else {
		stream_block_free(block);
	}
	pthread_cond_signal(&behind->has_written);
}

static bool wait_for_work(struct write_behind *behind)
{
	struct timespec until;
	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += IDLE_SECONDS;
	while (!behind->is_ending && !behind->first &&
	       pthread_cond_clockwait(&behind->has_work, &behind->lock, CLOCK_MONOTONIC, &until) ==
		       0)
		continue;
	return behind->first;
}

static void *work(void *argument)
{
	struct write_behind *behind = argument;
	pthread_setname_np(pthread_self(), "write-behind");
	HOLD(&behind->lock);
	while (wait_for_work(behind))
		write_first(behind);
	for (struct stream_block *spare; (spare = behind->spares); stream_block_free(spare))
		behind->spares = spare->next;
	behind->is_running = false;
	return NULL;
}

/* With the lock. False if there can be no thread, which only costs speed. */
static bool call_thread(struct write_behind *behind)
{
	if (behind->is_running) {
		pthread_cond_signal(&behind->has_work);
		return true;
	}
	if (behind->has_thread)
		pthread_join(behind->thread, NULL);
	behind->has_thread = thread_start_without_signals(&behind->thread, work, behind) == 0;
	return behind->is_running = behind->has_thread;
}

void write_behind_free(struct write_behind *behind)
{
	pthread_mutex_lock(&behind->lock);
	behind->is_ending = true;
	pthread_cond_signal(&behind->has_work);
	pthread_mutex_unlock(&behind->lock);
	if (behind->has_thread)
		pthread_join(behind->thread, NULL);
	free(behind);
}

struct stream_block *write_behind_take_huge(struct write_behind *behind)
{
	HOLD(&behind->lock);
	struct stream_block *spare = behind->spares;
	if (behind->is_disk_behind || !trace_writer_may_be_direct(behind->file->trace))
		return NULL;
	if (!spare)
		return stream_block_new_huge();
	behind->spares = spare->next;
	return spare;
}

static bool enqueue(struct write_behind *behind, struct stream_block *block)
{
	HOLD(&behind->lock);
	while (behind->queued_blocks >= ASSURED_BLOCKS && queued_bytes >= QUEUE_LIMIT)
		pthread_cond_wait(&behind->has_written, &behind->lock);
	if ((!block->is_huge && !behind->first) || !call_thread(behind))
		return false;
	block->next = NULL;
	*(behind->first ? &behind->last->next : &behind->first) = block;
	behind->last = block;
	behind->queued_blocks++;
	queued_bytes += block->capacity;
	return true;
}

static void trim_cache(struct write_behind *behind, uint64_t old_size)
{
	HOLD(&behind->lock);
	bool is_timely = behind->is_disk_behind && cache_trim_is_idle();
	behind->timely_trims = is_timely ? behind->timely_trims + 1 : 0;
	if (behind->timely_trims > TIMELY_TRIMS)
		behind->is_disk_behind = false;
	cache_trim(stream_file_open(behind->file), old_size, behind->file->size);
}

struct stream_block *write_behind_put(struct write_behind *behind, struct stream_block *block)
{
	if (enqueue(behind, block))
		return NULL;
	struct stream_file *file = behind->file;
	uint64_t old_size = file->size;
	stream_file_write(file, block, false);
	if (trace_writer_spares_cache(file->trace) && cache_trim_is_due(old_size, file->size))
		trim_cache(behind, old_size);
	return block;
}

uint64_t write_behind_oldest_ns(struct write_behind *behind)
{
	HOLD(&behind->lock);
	return behind->first ? behind->first->begin_ns : UINT64_MAX;
}

void write_behind_wait(struct write_behind *behind)
{
	HOLD(&behind->lock);
	while (behind->first)
		pthread_cond_wait(&behind->has_written, &behind->lock);
}
