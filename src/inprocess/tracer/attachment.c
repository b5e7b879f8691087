/*
 * Maps a hub's channels as they come and go. A program maps a new channel's rings the first time
 * one of its tracepoints fires, so it needs no thread of its own. That may be in any thread or
 * signal handler, so nothing here takes a lock.
 */
#include "base/cleanup.h"
#include "inprocess/ring/map_budget.h"
#include "inprocess/tracer/cancellation.h"
#include "inprocess/tracer/thread.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define CHANNELS_PER_BLOCK 16

/* A writer checks that its channel is current just before each use, so this is long enough. */
#define UNMAP_DELAY_NS (10 * NS_PER_SEC)

/* For filters' bindings, so that a program in a sandbox need not widen its window. */
#define RULES_ROOM (256U << 10)

struct channel_block {
	uint32_t used;
	struct mapped_channel channels[CHANNELS_PER_BLOCK];
};

static struct channel_block first_block;
static struct channel_block *current_block = &first_block;
static struct mapped_channel *retired;

static struct mapped_channel *mapped_channel_new(void)
{
	struct channel_block *block = __atomic_load_n(&current_block, __ATOMIC_ACQUIRE);
	uint32_t index = __atomic_fetch_add(&block->used, 1, __ATOMIC_RELAXED);
	if (index < CHANNELS_PER_BLOCK)
		return &block->channels[index];
	block = mmap(NULL, sizeof(*block), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	if (block == MAP_FAILED)
		return NULL;
	block->used = 1;
	__atomic_store_n(&current_block, block, __ATOMIC_RELEASE);
	return block->channels;
}

static void push_retired(struct mapped_channel *channel)
{
	channel->next_retired = __atomic_load_n(&retired, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(&retired, &channel->next_retired, channel, true,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		continue;
}

static void unmap_channel(const struct mapped_channel *channel)
{
	mapped_release(channel->rings);
	window_close(&channel->rules);
}

/* Another thread may still be writing to a closed channel, so it is unmapped only later. */
static void retire(struct mapped_channel *channel)
{
	uint64_t now_ns = monotonic_ns();
	for (struct mapped_channel *old = __atomic_exchange_n(&retired, NULL, __ATOMIC_ACQUIRE),
				   *next;
	     old; old = next) {
		next = old->next_retired;
		if (now_ns > old->retired_ns + UNMAP_DELAY_NS)
			unmap_channel(old);
		else
			push_retired(old);
	}
	channel->retired_ns = now_ns;
	push_retired(channel);
}

/* Map the largest tier of rings that the program can afford, which may be none. */
static void map_rings(const struct shared_file *file, struct mapped_channel *channel)
{
	struct ring_writer *writer = &channel->writer;
	bool uses_rseq = rseq_area_offset(), is_downsized = false;
	uint64_t smallest = 0;
	for (struct tier tier = { 0 }; geometry_next_tier(&writer->settings.geometry, &tier);)
		smallest = tier_extent(&tier, uses_rseq).size;
	uint64_t room = MIN(map_budget_hard_left(), smallest + map_budget_left());
	if (program_may_lock_memory())
		room = MIN(room, writer->settings.lockable_size);
	for (struct tier tier = { 0 }; geometry_next_tier(&writer->settings.geometry, &tier);) {
		struct file_extent extent = tier_extent(&tier, uses_rseq);
		if (extent.size <= room)
			channel->rings = shared_file_map(file, extent.offset, extent.size);
		if (channel->rings.start) {
			ring_writer_set_rings(writer, &tier, uses_rseq, channel->rings.start);
			break;
		}
		is_downsized = true;
	}
	if (is_downsized) {
		prctl(PR_GET_NAME, writer->file->downsized_name);
		writer->file->downsized_pid = getpid();
	}
}

static bool map_channel(const struct attachment *attachment, int slot, uint64_t revision,
			bool is_loading, struct mapped_channel *channel)
{
	struct hub_path path =
		channel_path(attachment->catalog.path.text, REVISION_GENERATION(revision));
	AUTO_CLOSE int fd = open(path.text, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct shared_file file;
	struct channel_settings settings;
	if (!shared_file_from(fd, is_loading, &file) || file.owner != attachment->owner ||
	    pread(fd, &settings, sizeof(settings), offsetof(struct channel_file, settings)) !=
		    sizeof(settings) ||
	    !geometry_is_valid(&settings.geometry) ||
	    file.size < geometry_file_size(&settings.geometry) ||
	    !window_open(&channel->rules, &file, &path, settings.geometry.region_size, RULES_ROOM))
		return false;
	channel->writer =
		ring_writer_for(attachment->hub, slot, channel->rules.first.start, &settings);
	map_rings(&file, channel);
	if (is_loading && (settings.flags & CHANNEL_WITH_PID_NAMESPACE || !rseq_area_offset()))
		process_pid_namespace();
	return true;
}

static bool renew(struct attachment *attachment, int slot, const struct ring_writer *old,
		  uint64_t revision, bool is_loading)
{
	HOLD_CANCELLATION;
	struct mapped_channel fresh = { 0 };
	bool is_same_file =
		old && REVISION_GENERATION(old->revision) == REVISION_GENERATION(revision);
	if (is_same_file)
		fresh = *(const struct mapped_channel *)old;
	else if (!map_channel(attachment, slot, revision, is_loading, &fresh))
		return false;
	ring_writer_set_revision(&fresh.writer, revision);
	const struct ring_mark *mark =
		&this_thread.marks[(attachment - attachments + slot) % THREAD_MARKS];
	fresh.writer.fast.mark = (const char *)mark - (const char *)__builtin_thread_pointer();

	struct mapped_channel *channel = mapped_channel_new();
	if (channel)
		*channel = fresh;
	if (channel &&
	    __atomic_compare_exchange_n(&attachment->writers[slot], &old, &channel->writer, false,
					__ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
		if (old && !is_same_file)
			retire((struct mapped_channel *)old);
	} else if (!is_same_file) {
		unmap_channel(&fresh);
	}
	return channel;
}

const struct ring_writer *attachment_renew_writer(struct attachment *attachment, int slot,
						  bool is_loading)
{
	for (;;) {
		const struct ring_writer *writer =
			__atomic_load_n(&attachment->writers[slot], __ATOMIC_ACQUIRE);
		// Pairs with the recorder's taking of the slot, once the file is ready.
		uint64_t revision =
			__atomic_load_n(&attachment->hub->slots[slot].revision, __ATOMIC_ACQUIRE);
		if (writer && writer->revision == revision)
			return writer;
		if (!revision || !renew(attachment, slot, writer, revision, is_loading))
			return NULL;
	}
}
