/* Following a hub's channels as they come and go, from any thread or signal handler, with no lock.
 */
#include "base/cleanup.h"
#include "tracer/thread.h"

#include <fcntl.h>
#include <sys/mman.h>

#define LEASES_PER_BLOCK 16

/* A writer checks that its channel is current just before each use, so this is long enough. */
#define UNMAP_DELAY_NS (10 * NS_PER_SEC)

/* Events keep pointers to writers, so these are never freed; only their mappings are. */
struct lease {
	struct ring_writer writer;
	size_t mapped_size; /* 0 if the mapping is another copy of the library's */
	uint64_t retired_ns;
	struct lease *next_retired;
};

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

static void retire(struct lease *lease)
{
	uint64_t now_ns = monotonic_ns();
	for (struct lease *old = __atomic_exchange_n(&retired, NULL, __ATOMIC_ACQUIRE), *next; old;
	     old = next) {
		next = old->next_retired;
		if (now_ns > old->retired_ns + UNMAP_DELAY_NS)
			munmap(old->writer.file, old->mapped_size);
		else
			push_retired(old);
	}
	lease->retired_ns = now_ns;
	if (lease->mapped_size)
		push_retired(lease);
}

static bool map_channel(const struct attachment *attachment, int slot, uint64_t stamp,
			bool is_loading, struct lease *lease)
{
	AUTO_CLOSE int fd = open(channel_path(attachment->path.text, STAMP_GENERATION(stamp)).text,
				 O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct channel_settings settings;
	if (fd < 0 || pread(fd, &settings, sizeof(settings),
			    offsetof(struct channel_file, settings)) != sizeof(settings))
		return false;
	bool is_new;
	size_t size = ring_writer_mapping_size(&settings);
	void *mapping = map_shared(fd, size, attachment->owner, is_loading, &is_new);
	if (!mapping)
		return false;
	lease->writer = ring_writer_for(attachment->hub, slot, stamp, &settings, mapping);
	lease->mapped_size = is_new ? size : 0;
	return true;
}

static bool renew(struct attachment *attachment, int slot, const struct ring_writer *old,
		  uint64_t stamp, bool is_loading)
{
	struct lease fresh = { 0 };
	bool is_same_file = old && STAMP_GENERATION(old->stamp) == STAMP_GENERATION(stamp);
	if (is_same_file) {
		fresh.writer =
			ring_writer_for(attachment->hub, slot, stamp, &old->settings, old->file);
		fresh.mapped_size = ((const struct lease *)old)->mapped_size;
	} else if (!map_channel(attachment, slot, stamp, is_loading, &fresh)) {
		return false;
	}
	fresh.writer.mark_index = (attachment - attachments + slot) % THREAD_MARKS;

	struct lease *lease = lease_new();
	if (lease)
		*lease = fresh;
	if (lease && __atomic_compare_exchange_n(&attachment->writers[slot], &old, &lease->writer,
						 false, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
		if (old && !is_same_file)
			retire((struct lease *)old);
	} else if (!is_same_file && fresh.mapped_size) {
		munmap(fresh.writer.file, fresh.mapped_size);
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
