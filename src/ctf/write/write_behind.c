#include "ctf/write/write_behind.h"

#include "base/lock.h"
#include "base/os/cache_trim.h"
#include "base/os/clock.h"
#include "base/os/priority.h"
#include "base/os/signals.h"

/* The queues of all streams hold this much between them. Each may always have a few blocks. */
#define QUEUE_LIMIT ((size_t)64 << 20)
#define ASSURED_BLOCKS 2

/*
 * A disk is behind if half of that waits, and if so many writes in a row were slower than the cache
 * has been. That takes 0.2 ns a byte on one machine, and 2 on another whose host must find each
 * page.
 */
#define SLOW_WRITES 2
#define FASTEST_CACHE_NS 0.4
#define SLOWEST_CACHE_NS 2.0

/* It has caught up once it has finished so many trims in a row, each before the next was due. */
#define TIMELY_TRIMS 4

#define LONGEST_ALLOCATION_NS (4 * NS_PER_MS)
#define IDLE_NS NS_PER_SEC

static _Atomic size_t queued_bytes;

struct write_behind {
	struct stream_file *file;

	/* The caller's own. */
	pthread_t thread;
	bool has_thread;	/* that is yet to be joined */
	uint64_t allocation_ns; /* what the last new block took */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t has_work, has_written;
	bool is_running, is_ending;
	struct stream_block *first, *last; /* blocks stay here while they are written */
	size_t queued_blocks;
	struct stream_block *spares;
	size_t spare_count;
	double direct_ns, cached_ns; /* for a byte, of late */
	uint32_t slow_writes;	     /* in a row */
	uint32_t timely_trims;
	_Atomic bool is_disk_behind;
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

static void time_direct_write(struct write_behind *behind, size_t size, uint64_t spent_ns)
{
	behind->direct_ns = (double)spent_ns / (double)size;
	bool is_slow = behind->direct_ns > MAX(behind->cached_ns, FASTEST_CACHE_NS);
	behind->slow_writes = is_slow ? behind->slow_writes + 1 : 0;
	// The input that a journal's owner holds on to is full long before the queue.
	bool is_filling = behind->queued_blocks > ASSURED_BLOCKS &&
			  (behind->file->journal || queued_bytes >= QUEUE_LIMIT / 2);
	if (behind->slow_writes >= SLOW_WRITES && is_filling)
		behind->is_disk_behind = true;
}

/* The average is over about the last huge block's worth. */
static void time_cached_write(struct write_behind *behind, size_t size, uint64_t spent_ns)
{
	double ns = MIN((double)spent_ns / (double)size, SLOWEST_CACHE_NS);
	behind->cached_ns +=
		(ns - behind->cached_ns) * (double)size / (double)(size + HUGE_BLOCK_SIZE);
	if (behind->cached_ns > behind->direct_ns)
		behind->is_disk_behind = false;
}

static void trim_cache(struct write_behind *behind, uint64_t old_size)
{
	const struct stream_file *file = behind->file;
	if (!trace_writer_spares_cache(file->trace) || !cache_trim_is_due(old_size, file->size))
		return;
	bool is_timely = behind->is_disk_behind && cache_trim_is_idle();
	behind->timely_trims = is_timely ? behind->timely_trims + 1 : 0;
	if (behind->timely_trims > TIMELY_TRIMS)
		behind->is_disk_behind = false;
	cache_trim(stream_file_open(file), old_size, file->size);
}

/* With the lock, which it lets go of meanwhile. */
static void write_blocks(struct write_behind *behind, struct stream_block *const *blocks, int count,
			 bool is_direct)
{
	size_t size = 0;
	for (int i = 0; i < count; i++)
		size += blocks[i]->size;
	uint64_t old_size = behind->file->size, start_ns = monotonic_ns();
	pthread_mutex_unlock(&behind->lock);
	stream_file_write(behind->file, blocks, count, is_direct);
	uint64_t spent_ns = monotonic_ns() - start_ns;
	pthread_mutex_lock(&behind->lock);
	if (is_direct) {
		time_direct_write(behind, size, spent_ns);
	} else {
		time_cached_write(behind, size, spent_ns);
		trim_cache(behind, old_size);
	}
}

static void retire_first(struct write_behind *behind)
{
	struct stream_block *block = behind->first;
	behind->first = block->next;
	behind->queued_blocks--;
	queued_bytes -= block->capacity;
	if (block->is_huge && behind->spare_count < BLOCKS_AT_ONCE) {
		behind->spare_count++;
		block->next = behind->spares;
		behind->spares = block;
	} else {
		stream_block_free(block);
	}
}

/* Several at once, or the wait for a CPU after each write would set the rate. */
static void write_queued(struct write_behind *behind)
{
	struct stream_block *blocks[BLOCKS_AT_ONCE] = { behind->first };
	bool is_direct = behind->first->is_huge && !behind->is_disk_behind &&
			 trace_writer_may_be_direct(behind->file->trace) &&
			 behind->file->size % DIRECT_ALIGNMENT == 0;
	int count = 1;
	for (struct stream_block *block = behind->first->next;
	     is_direct && block && block->is_huge && count < BLOCKS_AT_ONCE; block = block->next)
		blocks[count++] = block;
	write_blocks(behind, blocks, count, is_direct);
	while (count--)
		retire_first(behind);
	pthread_cond_signal(&behind->has_written);
}

static struct timespec deadline_after(uint64_t wait_ns)
{
	uint64_t ns = clock_ns(CLOCK_MONOTONIC) + wait_ns;
	return (struct timespec){ (time_t)(ns / NS_PER_SEC), (long)(ns % NS_PER_SEC) };
}

static bool wait_for_work(struct write_behind *behind)
{
	struct timespec until = deadline_after(IDLE_NS);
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
	thread_set_urgent(true);
	HOLD(&behind->lock);
	while (wait_for_work(behind))
		write_queued(behind);
	for (struct stream_block *spare; (spare = behind->spares); stream_block_free(spare))
		behind->spares = spare->next;
	behind->spare_count = 0;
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

/* New memory can take longer to get than a block takes to come back from the disk. */
static struct stream_block *take_spare(struct write_behind *behind)
{
	HOLD(&behind->lock);
	struct timespec until = deadline_after(behind->allocation_ns);
	while (!behind->spares && behind->queued_blocks >= ASSURED_BLOCKS &&
	       pthread_cond_clockwait(&behind->has_written, &behind->lock, CLOCK_MONOTONIC,
				      &until) == 0)
		continue;
	struct stream_block *spare = behind->spares;
	if (spare) {
		behind->spares = spare->next;
		behind->spare_count--;
	}
	return spare;
}

struct stream_block *write_behind_take_huge(struct write_behind *behind)
{
	if (behind->is_disk_behind || !trace_writer_may_be_direct(behind->file->trace))
		return NULL;
	struct stream_block *block = take_spare(behind);
	if (!block) {
		uint64_t start_ns = monotonic_ns();
		block = stream_block_new_huge();
		behind->allocation_ns = MIN(monotonic_ns() - start_ns, LONGEST_ALLOCATION_NS);
	}
	return block;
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

struct stream_block *write_behind_put(struct write_behind *behind, struct stream_block *block)
{
	if (enqueue(behind, block))
		return NULL;
	HOLD(&behind->lock);
	write_blocks(behind, &block, 1, false);
	return block;
}

void write_behind_skip_to(struct write_behind *behind, struct stream_bookmark bookmark)
{
	// Otherwise a later flush will come here again.
	HOLD(&behind->lock);
	if (!behind->first)
		stream_file_skip_to(behind->file, bookmark);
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
