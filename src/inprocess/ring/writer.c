#include "inprocess/ring/writer.h"

#include <sched.h>
#include <signal.h>
#include <string.h>

/* A long record under frequent signals would start again for ever. */
#define ABORTS_BEFORE_BLOCKING_SIGNALS 2
#define ABORT_LIMIT 32
#define BLOCKING_ABORT_LIMIT 1000

/* How often to yield to the holders of the locks, when all are held, before giving up. */
#define LOCK_YIELD_LIMIT 1000
#define ROOM_WAIT_NS (20 * NS_PER_MS)

/* With the last sleep and some scheduling, this stays under a second. */
#define STALL_LIMIT_NS (700 * NS_PER_MS)

/* The recorder is woken when so many sub-buffers wait, long before a large ring is cold. */
#define DOORBELL_BACKLOG 4

/* Under rseq, only a child of vfork or a thread that glibc did not start locks a ring. */
#define SPARES_WITH_RSEQ 4

/* One ring, and this thread's right to write to it. */
struct chosen_ring {
	struct ring *ring;
	struct ring_places *places;
	uint8_t *data;
	struct ring_shape shape;
	uint32_t cpu;
	bool is_locked;
	/* Where this record has already put memory behind a sub-buffer. */
	const struct ring *backed_ring;
	uint64_t backed_head;
};

enum outcome {
	WRITTEN,
	ABORTED,
	RING_FULL,
	NO_MEMORY,
	NEEDS_MEMORY, /* at the head of a locked ring */
};

static uint32_t mapped_count(const struct tier *tier, enum bank_kind kind, bool uses_rseq)
{
	uint32_t count = tier->banks[kind].count;
	if (kind == BANK_SPARES)
		return uses_rseq ? MIN(count, SPARES_WITH_RSEQ) : count;
	return (kind == BANK_CPU_RINGS) == uses_rseq ? count : 0;
}

struct file_extent tier_extent(const struct tier *tier, bool uses_rseq)
{
	if (!uses_rseq)
		return (struct file_extent){ tier->headers, tier->end - tier->headers };
	const struct bank *spares = &tier->banks[BANK_SPARES];
	uint64_t start = tier->banks[BANK_CPU_RINGS].offset,
		 end = spares->offset +
		       mapped_count(tier, BANK_SPARES, true) * shape_ring_size(spares->shape);
	return (struct file_extent){ start, end - start };
}

struct ring_writer ring_writer_for(struct hub *hub, int slot, struct channel_file *file,
				   const struct channel_settings *settings)
{
	return (struct ring_writer){
		.slot = &hub->slots[slot],
		.bit = 1U << slot,
		.caller_size = settings->flags & CHANNEL_WITH_CALLER ? CALLER_SIZE : 0,
		.settings = *settings,
		.file = file,
		.hub = hub,
	};
}

void ring_writer_set_revision(struct ring_writer *writer, uint64_t revision)
{
	writer->revision = revision;
	writer->fast.salt = (2 * revision + 1) * 0x9e3779b97f4a7c15;
}

void ring_writer_set_rings(struct ring_writer *writer, const struct tier *tier, bool uses_rseq,
			   void *mapping)
{
	uintptr_t file = (uintptr_t)mapping - tier_extent(tier, uses_rseq).offset;
	for (int kind = 0; kind < BANK_KINDS; kind++) {
		uint64_t places =
			bank_places(tier, kind, writer->settings.flags & CHANNEL_OVERWRITES);
		writer->banks[kind] = (struct mapped_bank){
			.places = places ? (struct ring_places *)(file + places) : NULL,
			.rings = (struct ring *)(file + tier->headers) + tier->banks[kind].first,
			.data = (uint8_t *)(file + tier->banks[kind].offset),
			.shape = tier->banks[kind].shape,
			.count = mapped_count(tier, kind, uses_rseq),
		};
	}

	const struct mapped_bank *bank = &writer->banks[BANK_CPU_RINGS];
	writer->fast.count = writer->settings.flags & CHANNEL_USES_TICKS ? bank->count : 0;
	writer->fast.area = uses_rseq ? rseq_area_offset() : 0;
	writer->fast.rings = bank->rings;
	writer->fast.subbuf_mask = shape_subbuf_size(bank->shape) - 1;
	writer->fast.usable_size = shape_subbuf_size(bank->shape) - SUBBUF_RESERVE;
}

static uint64_t subbuf_mask(struct ring_shape shape)
{
	return shape_subbuf_size(shape) - 1;
}

static uint32_t place_at(const struct chosen_ring *chosen, uint64_t position)
{
	return place_of(chosen->places, chosen->shape.count_shift,
			position >> chosen->shape.subbuf_shift);
}

static uint8_t *address_at(const struct chosen_ring *chosen, uint64_t position)
{
	return chosen->data + ((uint64_t)place_at(chosen, position) << chosen->shape.subbuf_shift) +
	       (position & subbuf_mask(chosen->shape));
}

/* The mark of a thread whose record ends at `head`. rseq_append() works out the same seal. */
static struct ring_mark mark_at(const struct ring_writer *writer, const struct chosen_ring *chosen,
				uint64_t epoch, uint64_t head)
{
	uintptr_t origin = (uintptr_t)address_at(chosen, head) - head;
	// The salt spreads addresses far apart. A spare ring serves any CPU, so a move to another
	// needs a new announcement too.
	uint64_t seal = ((uintptr_t)chosen->ring + origin) * writer->fast.salt + epoch + head;
	return (struct ring_mark){ seal + (chosen->is_locked ? (uint64_t)chosen->cpu << 40 : 0),
				   origin };
}

static bool fits(struct ring_shape shape, uint64_t head, uint64_t size)
{
	return (head & subbuf_mask(shape)) + size <= shape_subbuf_size(shape) - SUBBUF_RESERVE;
}

static ALWAYS_INLINE bool commit(const struct ring_writer *writer, const struct chosen_ring *chosen,
				 uint64_t head, uint64_t new_head, const struct record_parts *parts,
				 uint64_t time)
{
	uint8_t *to = address_at(chosen, head);
	if (!chosen->is_locked)
		return rseq_commit(&writer->fast.area, chosen->cpu, chosen->ring, head, new_head,
				   to, parts, time);

	to = mempcpy(to, (uint64_t[]){ parts->shape->header, time }, sizeof(struct record));
	to = mempcpy(to, parts->slots, parts->shape->slots_size);
	for (const struct tracelight_abi_piece *piece = parts->pieces; piece != parts->pieces_end;
	     piece++)
		if (piece->size)
			to = mempcpy(to, piece->bytes, piece->size);
	// Pairs with the acquire in ring_reader_head().
	__atomic_store_n(&chosen->ring->head, new_head, __ATOMIC_RELEASE);
	return true;
}

static uint32_t announcement_size(const struct ring_writer *writer)
{
	bool is_whole = writer->settings.flags & CHANNEL_IDENTITY_FLAGS;
	return sizeof(struct announcement) +
	       (is_whole ? sizeof(struct identity) : IDENTITY_SHORT_SIZE);
}

/* An announcement has the ring's count of lost events where other records have their time. */
static NOINLINE bool announce(const struct ring_writer *writer, const struct chosen_ring *chosen,
			      uint64_t head, const struct identity *identity)
{
	struct {
		uint32_t cpu, reserved;
		struct identity identity;
	} body = { .cpu = chosen->cpu, .identity = *identity };
	struct record_shape shape = record_shape(
		RECORD_ANNOUNCEMENT, announcement_size(writer) - sizeof(struct record), 0);
	return commit(writer, chosen, head, head + shape.step,
		      &(struct record_parts){ .shape = &shape, .slots = &body },
		      __atomic_load_n(&chosen->ring->lost, __ATOMIC_RELAXED));
}

static NOINLINE bool pad(const struct ring_writer *writer, const struct chosen_ring *chosen,
			 uint64_t head)
{
	struct record_shape shape = record_shape(RECORD_PADDING, 0, 0);
	struct record_parts parts = { .shape = &shape, .slots = &head };
	return commit(writer, chosen, head, (head | subbuf_mask(chosen->shape)) + 1, &parts, 0);
}

/*
 * How many sub-buffers wait to be drained. It is signed, since a writer that was preempted may hold
 * a head that is already drained.
 */
static int32_t backlog(const struct ring_writer *writer, const struct chosen_ring *chosen,
		       uint64_t head)
{
	if (writer->settings.flags & CHANNEL_OVERWRITES)
		return 0;
	// Pairs with the release in ring_reader_release(): the recorder is done with those bytes.
	return (int32_t)((uint32_t)(head >> chosen->shape.subbuf_shift) -
			 __atomic_load_n(&chosen->ring->tail, __ATOMIC_ACQUIRE));
}

/* How many sub-buffers are free, counting the one that the head is in. */
static int64_t subbufs_left(const struct ring_writer *writer, const struct chosen_ring *chosen)
{
	return (1LL << chosen->shape.count_shift) -
	       backlog(writer, chosen, __atomic_load_n(&chosen->ring->head, __ATOMIC_RELAXED));
}

static bool back_subbuf(const struct chosen_ring *chosen, uint64_t head)
{
	uint32_t place = place_at(chosen, head);
	bool is_backed =
		shared_memory_back(chosen->data + ((uint64_t)place << chosen->shape.subbuf_shift),
				   shape_subbuf_size(chosen->shape));
	if (!is_backed)
		__atomic_store_n(&chosen->ring->starved, 1, __ATOMIC_RELAXED);
	else
		__atomic_compare_exchange_n(&chosen->ring->backed, &place, place + 1, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	return is_backed;
}

static NOINLINE enum outcome open_subbuf(const struct ring_writer *writer,
					 const struct chosen_ring *chosen, uint64_t head)
{
	struct ring_shape shape = chosen->shape;
	int32_t waiting = backlog(writer, chosen, head), count = 1 << shape.count_shift;
	// It rang as it filled, and a recorder that has yet to read it will not be hurried by more.
	if (waiting >= count)
		return RING_FULL;
	int32_t unread = (int32_t)((uint32_t)(head >> shape.subbuf_shift) -
				   __atomic_load_n(&chosen->ring->read, __ATOMIC_RELAXED));
	if (waiting >= count / 2 || MIN(waiting, unread) >= DOORBELL_BACKLOG)
		hub_ring_doorbell(writer->hub);
	if (chosen->places && !place_choose(chosen->places, chosen->ring, shape.count_shift,
					    head >> shape.subbuf_shift, head, waiting))
		return ABORTED;

	bool has_memory =
		place_at(chosen, head) < __atomic_load_n(&chosen->ring->backed, __ATOMIC_RELAXED) &&
		!(writer->settings.flags & CHANNEL_FREES_DRAINED);
	if (has_memory || (chosen->backed_ring == chosen->ring && chosen->backed_head == head))
		return WRITTEN;
	// Getting memory can sleep for long, and other threads would meanwhile run out of rings.
	if (chosen->is_locked)
		return NEEDS_MEMORY;
	return back_subbuf(chosen, head) ? WRITTEN : NO_MEMORY;
}

/* Pad out the sub-buffer, open the next and announce the thread, as need be. Then write. */
static enum outcome write_at(const struct ring_writer *writer, const struct chosen_ring *chosen,
			     const struct author *author, const struct record_parts *parts)
{
	uint64_t step = parts->shape->step;
	uint64_t head = __atomic_load_n(&chosen->ring->head, __ATOMIC_RELAXED);
	bool is_announced = author->mark->seal == mark_at(writer, chosen, author->epoch, head).seal;

	if (!fits(chosen->shape, head, step + (is_announced ? 0 : announcement_size(writer)))) {
		if (!fits(chosen->shape, head, 0) || !pad(writer, chosen, head))
			return ABORTED;
		head = (head | subbuf_mask(chosen->shape)) + 1;
	}
	if (!(head & subbuf_mask(chosen->shape))) {
		enum outcome opened = open_subbuf(writer, chosen, head);
		if (opened != WRITTEN)
			return opened;
		is_announced = false;
	}
	if (!is_announced) {
		if (!announce(writer, chosen, head, author->identity))
			return ABORTED;
		head += announcement_size(writer);
		*author->mark = mark_at(writer, chosen, author->epoch, head);
	}

	uint64_t time = writer->settings.flags & CHANNEL_USES_TICKS ? ticks_read() : monotonic_ns();
	if (!commit(writer, chosen, head, head + step, parts, time))
		return ABORTED;
	*author->mark = mark_at(writer, chosen, author->epoch, head + step);
	return WRITTEN;
}

static void choose_ring(const struct mapped_bank *bank, uint32_t index, struct chosen_ring *chosen)
{
	chosen->ring = &bank->rings[index];
	chosen->places = bank->places ? &bank->places[index] : NULL;
	chosen->data = bank->data + index * shape_ring_size(bank->shape);
	chosen->shape = bank->shape;
}

static bool try_lock(const struct chosen_ring *chosen, uint64_t holder)
{
	// Pairs with the release in release_ring().
	return !__atomic_load_n(&chosen->ring->holder, __ATOMIC_RELAXED) &&
	       __atomic_compare_exchange_n(&chosen->ring->holder, &(uint64_t){ 0 }, holder, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

/* Spares are small, so one that is nearly full is passed over while there are others. */
static NOINLINE bool lock_other_ring(const struct ring_writer *writer,
				     const struct mapped_bank *bank, uint64_t holder,
				     struct chosen_ring *chosen)
{
	// CPUs start far apart, so that a ring seldom changes CPU.
	uint32_t first = chosen->cpu * bank->count / writer->settings.geometry.cpu_count;
	for (uint32_t i = 0; i < 2 * bank->count; i++) {
		choose_ring(bank, (first + i) % bank->count, chosen);
		if ((i >= bank->count || subbufs_left(writer, chosen) > 1) &&
		    try_lock(chosen, holder))
			return true;
	}
	return false;
}

/* Never waits for a holder, who may be stopped, dead, or the code that a signal interrupted. */
static bool lock_any_ring(const struct ring_writer *writer, uint64_t holder, uint64_t size,
			  struct chosen_ring *chosen)
{
	const struct mapped_bank *own = &writer->banks[BANK_LOCKED_RINGS],
				 *spares = &writer->banks[BANK_SPARES];
	for (int yields = 0; yields < LOCK_YIELD_LIMIT; yields++) {
		int cpu = sched_getcpu();
		chosen->cpu = cpu < 0 ? 0 : cpu % writer->settings.geometry.cpu_count;
		if (own->count) {
			choose_ring(own, chosen->cpu, chosen);
			if (try_lock(chosen, holder))
				return true;
		}
		const struct mapped_bank *others =
			spares->count && fits(spares->shape, 0, size) ? spares : own;
		if (!others->count)
			break;
		if (lock_other_ring(writer, others, holder, chosen))
			return true;
		sched_yield();
	}
	return false;
}

static bool take_ring(const struct ring_writer *writer, const struct author *author, uint64_t size,
		      struct chosen_ring *chosen)
{
	const struct mapped_bank *rings = &writer->banks[BANK_CPU_RINGS];
	chosen->cpu =
		rings->count && !author->lacks_rseq ? rseq_cpu(writer->fast.area) : UINT32_MAX;
	chosen->is_locked = chosen->cpu >= rings->count;
	if (chosen->is_locked)
		return lock_any_ring(writer, author->holder, size, chosen);
	choose_ring(rings, chosen->cpu, chosen);
	return true;
}

static void release_ring(const struct chosen_ring *chosen)
{
	if (chosen->is_locked)
		__atomic_store_n(&chosen->ring->holder, 0, __ATOMIC_RELEASE);
}

/* The state of one record's wait for room. */
struct wait {
	uint64_t since_ns, looked_ns;
	uint32_t heartbeat;
	uint64_t silent_ns;	 /* since the heartbeat last changed */
	uint64_t old_stalled_ns; /* the hub's total at that time */
};

/*
 * A stopped recorder may hold a program up for STALL_LIMIT_NS in all. The total is kept in the hub,
 * so that all threads and processes share that limit. Those that wait at the same time each raise
 * the total to what they have seen, rather than add to it.
 */
static bool recorder_is_worth_waiting_for(struct hub *hub, struct wait *wait, uint64_t now_ns)
{
	uint32_t heartbeat = __atomic_load_n(&hub->heartbeat, __ATOMIC_RELAXED);
	uint64_t stalled_ns = __atomic_load_n(&hub->stalled_ns, __ATOMIC_RELAXED);
	if (!wait->looked_ns || heartbeat != wait->heartbeat) {
		wait->heartbeat = heartbeat;
		wait->silent_ns = 0;
		wait->old_stalled_ns = stalled_ns;
	} else {
		// After a far longer sleep, this thread was itself stopped, as by Ctrl-Z.
		wait->silent_ns += MIN(now_ns - wait->looked_ns, HEARTBEAT_SILENCE_NS / 2);
	}
	wait->looked_ns = now_ns;
	uint64_t total_ns = wait->old_stalled_ns + wait->silent_ns;
	if (wait->silent_ns >= HEARTBEAT_SILENCE_NS && total_ns > stalled_ns)
		__atomic_compare_exchange_n(&hub->stalled_ns, &stalled_ns, total_ns, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	return stalled_ns < STALL_LIMIT_NS;
}

/* False if waiting is of no use, or has gone on long enough. */
static COLD bool wait_for_room(const struct ring_writer *writer, const struct author *author,
			       const struct chosen_ring *chosen, struct wait *wait)
{
	uint64_t now_ns = monotonic_ns(),
		 timeout_ns = author->waits ? UINT64_MAX : writer->settings.blocking_timeout_ns;
	wait->since_ns = wait->since_ns ?: now_ns;
	if (now_ns - wait->since_ns >= timeout_ns || !slot_has_recorder(writer->slot) ||
	    REVISION_GENERATION(__atomic_load_n(&writer->slot->revision, __ATOMIC_RELAXED)) !=
		    REVISION_GENERATION(writer->revision) ||
	    !__atomic_load_n(&writer->file->is_active, __ATOMIC_RELAXED) ||
	    __atomic_load_n(&writer->file->is_output_full, __ATOMIC_RELAXED))
		return false;
	if (writer->settings.flags & CHANNEL_BLOCKS_BY_DEFAULT &&
	    !recorder_is_worth_waiting_for(writer->hub, wait, now_ns))
		return false;
	uint32_t tail = __atomic_load_n(&chosen->ring->tail, __ATOMIC_RELAXED);
	// This is sequentially consistent, like its partner in ring_reader_release(), so that no
	// wake-up is missed.
	__atomic_store_n(&chosen->ring->has_waiters, 1, __ATOMIC_SEQ_CST);
	if (subbufs_left(writer, chosen) <= 0)
		futex_wait(&chosen->ring->tail, tail,
			   MIN(ROOM_WAIT_NS, timeout_ns - (now_ns - wait->since_ns)));
	__atomic_fetch_add(&writer->hub->waited_ns, monotonic_ns() - now_ns, __ATOMIC_RELAXED);
	return true;
}

/* Faults stay deliverable: blocked, they would kill a program that handles them. */
static COLD enum outcome write_with_signals_blocked(const struct ring_writer *writer,
						    struct chosen_ring *chosen,
						    const struct author *author,
						    const struct record_parts *parts)
{
	sigset_t blocked, saved;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGSEGV);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSYS);
	pthread_sigmask(SIG_BLOCK, &blocked, &saved);
	enum outcome outcome = write_at(writer, chosen, author, parts);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return outcome;
}

void ring_write(const struct ring_writer *writer, const struct author *author,
		const struct record_parts *parts)
{
	bool blocks = author->waits || writer->settings.blocking_timeout_ns;
	uint64_t size = parts->shape->step + announcement_size(writer);
	struct wait wait = { 0 };
	struct chosen_ring chosen = { 0 };

	for (int aborts = 0;;) {
		if (!take_ring(writer, author, size, &chosen)) {
			slot_count_lost(writer->slot);
			return;
		}
		bool can_fit = fits(chosen.shape, 0, size);
		enum outcome outcome = NO_MEMORY;
		if (can_fit && aborts < ABORTS_BEFORE_BLOCKING_SIGNALS)
			outcome = write_at(writer, &chosen, author, parts);
		else if (can_fit)
			outcome = write_with_signals_blocked(writer, &chosen, author, parts);
		uint64_t head = __atomic_load_n(&chosen.ring->head, __ATOMIC_RELAXED);
		release_ring(&chosen);

		if (outcome == NEEDS_MEMORY && back_subbuf(&chosen, head)) {
			chosen.backed_ring = chosen.ring;
			chosen.backed_head = head;
			continue;
		}
		if (outcome == WRITTEN)
			return;
		if (outcome == ABORTED && ++aborts < (blocks ? BLOCKING_ABORT_LIMIT : ABORT_LIMIT))
			continue;
		if (outcome != RING_FULL || !blocks ||
		    !wait_for_room(writer, author, &chosen, &wait))
			break;
	}
	__atomic_fetch_add(&chosen.ring->lost, 1, __ATOMIC_RELAXED);
	// The next event then announces itself, with the new count.
	author->mark->seal = 0;
}
