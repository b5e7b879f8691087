#include "ring/writer.h"

#include <sched.h>
#include <signal.h>
#include <string.h>

/* A long record under frequent signals would start again for ever. */
#define ABORTS_BEFORE_BLOCKING_SIGNALS 2
#define ABORT_LIMIT 8
#define PATIENT_ABORT_LIMIT 1000

/* How often to let the holders of all the lanes run before giving up. */
#define LANE_YIELD_LIMIT 1000
#define ROOM_WAIT_NS (20 * NS_PER_MS)

/* One ring, and this thread's right to write to it. */
struct place {
	struct ring *ring;
	uint32_t index;
	uint32_t cpu;
};

enum outcome {
	WRITTEN,
	ABORTED,
	RING_FULL,
	NO_MEMORY,
};

size_t ring_writer_mapping_size(const struct channel_settings *settings)
{
	const struct ring_geometry *geometry = &settings->geometry;
	if (!geometry_is_valid(geometry))
		return 0;
	return geometry_data_offset(geometry, rseq_area_offset() ? geometry->cpu_count
								 : geometry_ring_count(geometry));
}

struct ring_writer ring_writer_for(struct hub *hub, int slot, uint64_t stamp,
				   const struct channel_settings *settings, void *mapping)
{
	const struct ring_geometry *geometry = &settings->geometry;
	return (struct ring_writer){
		.fast_cpu_count = rseq_area_offset() && settings->flags & CHANNEL_USES_TSC
					  ? geometry->cpu_count
					  : 0,
		.ring_size = geometry_ring_size(geometry),
		.rseq_area = rseq_area_offset(),
		.rings = (struct ring *)((uint8_t *)mapping + REGION_SIZE),
		.data = (uint8_t *)mapping + geometry_data_offset(geometry, 0),
		.subbuf_mask = geometry_subbuf_size(geometry) - 1,
		.usable_size = geometry_subbuf_size(geometry) - SUBBUF_RESERVE,
		.ring_mask = geometry_ring_size(geometry) - 1,
		.salt = (2 * stamp + 1) * 0x9e3779b97f4a7c15,
		.slot = &hub->slots[slot],
		.stamp = stamp,
		.bit = 1U << slot,
		.caller_size = settings->flags & CHANNEL_WITH_CALLER ? CALLER_SIZE : 0,
		.settings = *settings,
		.file = mapping,
		.hub = hub,
	};
}

static bool commit(const struct ring_writer *writer, const struct place *place, uint64_t head,
		   uint64_t new_head, const struct draft *draft, uint64_t time)
{
	uint8_t *to = ring_writer_at(writer, place->index, head);
	if (writer->rseq_area)
		return rseq_commit(writer->rseq_area, place->cpu, place->ring, head, new_head, to,
				   draft, time);

	to = mempcpy(to, (uint64_t[]){ draft->shape->header, time }, sizeof(struct record));
	to = mempcpy(to, draft->slots, draft->shape->slots_size);
	for (const struct tracelight_abi_piece *piece = draft->pieces; piece != draft->pieces_end;
	     piece++)
		if (piece->size)
			to = mempcpy(to, piece->bytes, piece->size);
	// Pairs with the acquire in ring_reader_head().
	__atomic_store_n(&place->ring->head, new_head, __ATOMIC_RELEASE);
	return true;
}

static uint32_t announcement_size(const struct ring_writer *writer)
{
	bool is_whole = writer->settings.flags & (CHANNEL_WITH_IDS | CHANNEL_WITH_NAMESPACES);
	return sizeof(struct announcement) +
	       (is_whole ? sizeof(struct identity) : IDENTITY_SHORT_SIZE);
}

static bool announce(const struct ring_writer *writer, const struct place *place, uint64_t head,
		     const struct identity *identity)
{
	struct {
		uint32_t cpu, reserved;
		struct identity identity;
	} body = { .cpu = place->cpu, .identity = *identity };
	struct record_shape shape = record_shape(
		RECORD_ANNOUNCEMENT, announcement_size(writer) - sizeof(struct record), 0);
	return commit(writer, place, head, head + shape.step,
		      &(struct draft){ .shape = &shape, .slots = &body },
		      __atomic_load_n(&place->ring->lost, __ATOMIC_RELAXED));
}

static bool pad(const struct ring_writer *writer, const struct place *place, uint64_t head)
{
	struct record_shape shape = record_shape(RECORD_PADDING, 0, 0);
	struct draft draft = { .shape = &shape, .slots = &head };
	return commit(writer, place, head, (head | writer->subbuf_mask) + 1, &draft, 0);
}

static uint32_t backlog(const struct ring_writer *writer, const struct ring *ring, uint64_t head)
{
	// Pairs with the release in ring_reader_advance(): the recorder is done with those bytes.
	return (uint32_t)(head >> writer->settings.geometry.subbuf_shift) -
	       __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
}

static enum outcome open_subbuf(const struct ring_writer *writer, const struct place *place,
				uint64_t head)
{
	// Signed, since a writer that was preempted may hold a head that is already drained.
	int32_t waiting = writer->settings.flags & CHANNEL_OVERWRITES
				  ? 0
				  : backlog(writer, place->ring, head);
	int32_t count = 1 << writer->settings.geometry.count_shift;
	if (waiting >= count / 2)
		hub_ring_doorbell(writer->hub);
	if (waiting >= count)
		return RING_FULL;

	bool has_memory = head > writer->ring_mask && !(writer->settings.flags & CHANNEL_FRUGAL) &&
			  !geometry_is_spare(&writer->settings.geometry, place->index);
	if (has_memory ||
	    shared_memory_back(ring_writer_at(writer, place->index, head), writer->subbuf_mask + 1))
		return WRITTEN;
	__atomic_store_n(&place->ring->starved, 1, __ATOMIC_RELAXED);
	return NO_MEMORY;
}

static enum outcome write_at(const struct ring_writer *writer, const struct place *place,
			     const struct author *author, const struct draft *draft)
{
	uint64_t step = draft->shape->step;
	// A lane changes CPU without changing writer.
	uint64_t disguise = mark_disguise(writer, place->ring, author->epoch) +
			    (writer->rseq_area ? 0 : (uint64_t)place->cpu << 40);
	uint64_t head = __atomic_load_n(&place->ring->head, __ATOMIC_RELAXED);
	bool is_announced = *author->mark == head + disguise;

	if (!ring_writer_fits(writer, head,
			      step + (is_announced ? 0 : announcement_size(writer)))) {
		if (!ring_writer_fits(writer, head, 0) || !pad(writer, place, head))
			return ABORTED;
		head = (head | writer->subbuf_mask) + 1;
	}
	if (!(head & writer->subbuf_mask)) {
		enum outcome opened = open_subbuf(writer, place, head);
		if (opened != WRITTEN)
			return opened;
		is_announced = false;
	}
	if (!is_announced) {
		if (!announce(writer, place, head, author->identity))
			return ABORTED;
		head += announcement_size(writer);
		*author->mark = head + disguise;
	}

	uint64_t time = writer->settings.flags & CHANNEL_USES_TSC ? tsc_read() : monotonic_ns();
	if (!commit(writer, place, head, head + step, draft, time))
		return ABORTED;
	*author->mark = head + step + disguise;
	return WRITTEN;
}

static bool try_lane(const struct ring_writer *writer, uint32_t lane, uint64_t holder,
		     struct place *place)
{
	place->index = writer->settings.geometry.cpu_count + lane;
	place->ring = &writer->rings[place->index];
	// Pairs with the release in leave_place().
	return !__atomic_load_n(&place->ring->holder, __ATOMIC_RELAXED) &&
	       __atomic_compare_exchange_n(&place->ring->holder, &(uint64_t){ 0 }, holder, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

/* Never waits for a holder, who may be stopped, dead, or the code that a signal interrupted. */
static bool take_lane(const struct ring_writer *writer, uint64_t holder, struct place *place)
{
	uint32_t cpus = writer->settings.geometry.cpu_count,
		 spares = writer->settings.geometry.lane_count - cpus;
	for (int yields = 0; yields < LANE_YIELD_LIMIT; yields++) {
		int cpu = sched_getcpu();
		place->cpu = cpu < 0 ? 0 : cpu % cpus;
		if (try_lane(writer, place->cpu, holder, place))
			return true;
		// CPUs start far apart, so that a spare lane seldom changes CPU.
		for (uint32_t i = 0; i < spares; i++)
			if (try_lane(writer, cpus + (place->cpu * spares / cpus + i) % spares,
				     holder, place))
				return true;
		sched_yield();
	}
	return false;
}

static bool take_place(const struct ring_writer *writer, const struct author *author,
		       struct place *place)
{
	if (!writer->rseq_area)
		return take_lane(writer, author->lane_holder, place);
	place->index = place->cpu = rseq_cpu(writer->rseq_area);
	if (place->cpu >= writer->settings.geometry.cpu_count)
		return false;
	place->ring = &writer->rings[place->index];
	return true;
}

static void leave_place(const struct ring_writer *writer, const struct place *place)
{
	if (!writer->rseq_area)
		__atomic_store_n(&place->ring->holder, 0, __ATOMIC_RELEASE);
}

/* False if waiting is of no use, or has gone on long enough. *since_ns starts at 0. */
static bool wait_for_room(const struct ring_writer *writer, struct ring *ring, uint64_t timeout_ns,
			  uint64_t *since_ns)
{
	uint64_t now_ns = monotonic_ns();
	*since_ns = *since_ns ?: now_ns;
	if (now_ns - *since_ns >= timeout_ns || !slot_has_recorder(writer->slot) ||
	    STAMP_GENERATION(__atomic_load_n(&writer->slot->stamp, __ATOMIC_RELAXED)) !=
		    STAMP_GENERATION(writer->stamp) ||
	    !__atomic_load_n(&writer->file->is_active, __ATOMIC_RELAXED))
		return false;
	if (__atomic_load_n(&writer->file->is_held_up, __ATOMIC_RELAXED))
		return false;
	uint32_t tail = __atomic_load_n(&ring->tail, __ATOMIC_RELAXED);
	// Sequentially consistent, like its partner in ring_reader_advance(), so no wake-up is
	// missed.
	__atomic_store_n(&ring->has_waiters, 1, __ATOMIC_SEQ_CST);
	if (backlog(writer, ring, __atomic_load_n(&ring->head, __ATOMIC_RELAXED)) >>
	    writer->settings.geometry.count_shift)
		futex_wait(&ring->tail, tail, MIN(ROOM_WAIT_NS, timeout_ns - (now_ns - *since_ns)));
	return true;
}

/* Faults stay deliverable: blocked, they would kill a program that handles them. */
static enum outcome write_undisturbed(const struct ring_writer *writer, struct place *place,
				      const struct author *author, const struct draft *draft)
{
	sigset_t blocked, saved;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGSEGV);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSYS);
	pthread_sigmask(SIG_BLOCK, &blocked, &saved);
	enum outcome outcome = write_at(writer, place, author, draft);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return outcome;
}

void ring_write(const struct ring_writer *writer, const struct author *author,
		const struct draft *draft)
{
	uint64_t timeout_ns = author->waits ? UINT64_MAX : writer->settings.blocking_timeout_ns,
		 since_ns = 0;
	bool can_fit = ring_writer_fits(writer, 0, draft->shape->step + announcement_size(writer));
	struct place place;

	for (int aborts = 0;;) {
		if (!take_place(writer, author, &place)) {
			slot_count_lost(writer->slot);
			return;
		}
		enum outcome outcome = NO_MEMORY;
		if (can_fit && aborts < ABORTS_BEFORE_BLOCKING_SIGNALS)
			outcome = write_at(writer, &place, author, draft);
		else if (can_fit)
			outcome = write_undisturbed(writer, &place, author, draft);
		leave_place(writer, &place);

		if (outcome == WRITTEN)
			return;
		if (outcome == ABORTED &&
		    ++aborts < (timeout_ns ? PATIENT_ABORT_LIMIT : ABORT_LIMIT))
			continue;
		if (outcome != RING_FULL || !timeout_ns ||
		    !wait_for_room(writer, place.ring, timeout_ns, &since_ns))
			break;
	}
	__atomic_fetch_add(&place.ring->lost, 1, __ATOMIC_RELAXED);
	// The next event then announces itself, with the new count.
	*author->mark = 0;
}
