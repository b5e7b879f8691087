/* Following a hub's channels as they come and go, from any thread or signal handler, with no lock.
 */
#include "base/cleanup.h"
#include "inprocess/ring/map_budget.h"
#include "inprocess/tracer/cancellation.h"
#include "inprocess/tracer/thread.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define LEASES_PER_BLOCK 16

/* A writer checks that its channel is current just before each use, so this is long enough. */
#define UNMAP_DELAY_NS (10 * NS_PER_SEC)

/* For filters' bindings, so that a program in a sandbox need not widen its window. */
#define RULES_ROOM (256U << 10)

struct lease_block {
	uint32_t used;
	struct lease leases[LEASES_PER_BLOCK];
};

static struct lease_block first_block;
static struct lease_block *current_block = &first_block;
static struct lease *retired;

static struct lease *lease_new(void)
{
	struct lease_block *block = __atomic_load_n(&current_block, __ATOMIC_ACQUIRE);
	uint32_t index = __atomic_fetch_add(&block->used, 1, __ATOMIC_RELAXED);
	if (index < LEASES_PER_BLOCK)
		return &block->leases[index];
	block = mmap(NULL, sizeof(*block), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	if (block == MAP_FAILED)
		return NULL;
	block->used = 1;
	__atomic_store_n(&current_block, block, __ATOMIC_RELEASE);
	return block->leases;
}

static void push_retired(struct lease *lease)
{
	lease->next_retired = __atomic_load_n(&retired, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(&retired, &lease->next_retired, lease, true,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		continue;
}

static void unmap_channel(const struct lease *lease)
{
	mapped_release(lease->rings);
	window_close(&lease->rules);
}

static void retire(struct lease *lease)
{
	uint64_t now_ns = monotonic_ns();
	for (struct lease *old = __atomic_exchange_n(&retired, NULL, __ATOMIC_ACQUIRE), *next; old;
	     old = next) {
		next = old->next_retired;
		if (now_ns > old->retired_ns + UNMAP_DELAY_NS)
			unmap_channel(old);
		else
			push_retired(old);
	}
	lease->retired_ns = now_ns;
	push_retired(lease);
}

/* The largest tier that the program can afford, which may be none. */
static void map_rings(const struct shared_file *file, struct lease *lease)
{
	struct ring_writer *writer = &lease->writer;
	bool uses_rseq = rseq_area_offset(), is_cramped = false;
	uint64_t smallest = 0;
	for (struct tier tier = { 0 }; geometry_next_tier(&writer->settings.geometry, &tier);)
		smallest = tier_extent(&tier, uses_rseq).size;
	uint64_t room = MIN(allowance_at_need(), smallest + allowance_left());
	if (program_may_lock_memory())
		room = MIN(room, writer->settings.lockable_size);
	for (struct tier tier = { 0 }; geometry_next_tier(&writer->settings.geometry, &tier);) {
		struct file_extent extent = tier_extent(&tier, uses_rseq);
		if (extent.size <= room)
			lease->rings = shared_file_map(file, extent.offset, extent.size);
		if (lease->rings.start) {
			ring_writer_set_rings(writer, &tier, uses_rseq, lease->rings.start);
			break;
		}
		is_cramped = true;
	}
	if (is_cramped) {
		prctl(PR_GET_NAME, writer->file->cramped_name);
		writer->file->cramped_pid = getpid();
	}
}

static bool map_channel(const struct attachment *attachment, int slot, uint64_t stamp,
			bool is_loading, struct lease *lease)
{
	struct hub_path path = channel_path(attachment->catalog.path.text, STAMP_GENERATION(stamp));
	AUTO_CLOSE int fd = open(path.text, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct shared_file file;
	struct channel_settings settings;
	if (!shared_file_from(fd, is_loading, &file) || file.owner != attachment->owner ||
	    pread(fd, &settings, sizeof(settings), offsetof(struct channel_file, settings)) !=
		    sizeof(settings) ||
	    !geometry_is_valid(&settings.geometry) ||
	    file.size < geometry_file_size(&settings.geometry) ||
	    !window_open(&lease->rules, &file, &path, settings.geometry.region_size, RULES_ROOM))
		return false;
	lease->writer = ring_writer_for(attachment->hub, slot, lease->rules.first.start, &settings);
	map_rings(&file, lease);
	if (is_loading && (settings.flags & CHANNEL_WITH_PID_NAMESPACE || !rseq_area_offset()))
		process_pid_namespace();
	return true;
}

static bool renew(struct attachment *attachment, int slot, const struct ring_writer *old,
		  uint64_t stamp, bool is_loading)
{
	HOLD_CANCELLATION;
	struct lease fresh = { 0 };
	bool is_same_file = old && STAMP_GENERATION(old->stamp) == STAMP_GENERATION(stamp);
	if (is_same_file)
		fresh = *(const struct lease *)old;
	else if (!map_channel(attachment, slot, stamp, is_loading, &fresh))
		return false;
	ring_writer_set_stamp(&fresh.writer, stamp);
	fresh.writer.mark_index = (attachment - attachments + slot) % THREAD_MARKS;

	struct lease *lease = lease_new();
	if (lease)
		*lease = fresh;
	if (lease && __atomic_compare_exchange_n(&attachment->writers[slot], &old, &lease->writer,
						 false, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
		if (old && !is_same_file)
			retire((struct lease *)old);
	} else if (!is_same_file) {
		unmap_channel(&fresh);
	}
	return lease;
}

const struct ring_writer *attachment_renew_writer(struct attachment *attachment, int slot,
						  bool is_loading)
{
	for (;;) {
		const struct ring_writer *writer =
			__atomic_load_n(&attachment->writers[slot], __ATOMIC_ACQUIRE);
		// Pairs with the recorder's taking of the slot, which it does once the file is
		// ready.
		uint64_t stamp =
			__atomic_load_n(&attachment->hub->slots[slot].stamp, __ATOMIC_ACQUIRE);
		if (writer && writer->stamp == stamp)
			return writer;
		if (!stamp || !renew(attachment, slot, writer, stamp, is_loading))
			return NULL;
	}
}
