#include "inprocess/ring/reader.h"

#include <sys/mman.h>
#include <unistd.h>

/* A kernel writer needs well under a microsecond, unless it is preempted. */
#define BUSY_HEAD_READS 200

struct ring_reader ring_reader_over(struct ring *ring, uint8_t *data, struct ring_shape shape)
{
	return (struct ring_reader){ .ring = ring,
				     .data = data,
				     .stride = shape_subbuf_size(shape),
				     .subbuf_shift = shape.subbuf_shift,
				     .count_shift = shape.count_shift };
}

/* `head` was loaded first, so a writer that claimed room below it has shown itself by now. */
static bool has_unfinished_writers(const struct ring *ring, uint64_t head)
{
	// Pairs with the release in ring_commit().
	return head % (1 << NESTED_HEAD_SHIFT) || __atomic_load_n(&ring->holder, __ATOMIC_ACQUIRE);
}

enum head_state ring_reader_head(const struct ring_reader *reader, uint64_t *head)
{
	// Pairs with the store or atomic operation with which each kind of writer commits.
	*head = __atomic_load_n(&reader->ring->head, __ATOMIC_ACQUIRE);
	if (reader->has_nested_head) {
		for (int i = 0; has_unfinished_writers(reader->ring, *head); i++) {
			if (i == BUSY_HEAD_READS)
				return HEAD_BUSY;
			*head = __atomic_load_n(&reader->ring->head, __ATOMIC_ACQUIRE);
		}
		*head >>= NESTED_HEAD_SHIFT;
	}
	uint64_t tail = reader->position >> reader->subbuf_shift;
	uint64_t furthest = (tail + (1ULL << reader->count_shift)) << reader->subbuf_shift;
	if (reader->is_overwritten)
		furthest = UINT64_MAX >> NESTED_HEAD_SHIFT;
	return *head < reader->position || *head > furthest || *head % 8 ? HEAD_CORRUPT
									 : HEAD_READY;
}

static uint8_t *subbuf_at(const struct ring_reader *reader, uint64_t sequence)
{
	return reader->data +
	       place_of(reader->places, reader->count_shift, sequence) * reader->stride;
}

const uint8_t *ring_reader_peek(const struct ring_reader *reader, uint64_t head, size_t *size)
{
	uint64_t mask = (1ULL << reader->subbuf_shift) - 1;
	*size = MIN(head, (reader->position | mask) + 1) - reader->position;
	return subbuf_at(reader, reader->position >> reader->subbuf_shift) +
	       (reader->position & mask);
}

void ring_reader_advance(struct ring_reader *reader, size_t size)
{
	uint64_t before = reader->position >> reader->subbuf_shift;
	reader->position += size;
	if (reader->position >> reader->subbuf_shift == before)
		return;
	__atomic_store_n(&reader->ring->read, before + 1, __ATOMIC_RELAXED);
	if (!reader->keeps_subbufs)
		ring_reader_release(reader, reader->position);
}

void ring_reader_release(struct ring_reader *reader, uint64_t position)
{
	uint64_t subbuf_size = 1ULL << reader->subbuf_shift;
	uint64_t tail = MIN(position, reader->position) >> reader->subbuf_shift;
	if (tail <= reader->released)
		return;
	// Only whole pages can be freed.
	while (reader->frees_memory && subbuf_size >= (uint64_t)getpagesize() &&
	       reader->released < tail)
		madvise(subbuf_at(reader, reader->released++), subbuf_size, MADV_REMOVE);
	reader->released = tail;
	// Pairs with backlog(), and with wait_for_room(), which stores and loads in reverse.
	__atomic_store_n(&reader->ring->tail, tail, __ATOMIC_SEQ_CST);
	if (__atomic_exchange_n(&reader->ring->has_waiters, 0, __ATOMIC_SEQ_CST))
		futex_wake(&reader->ring->tail);
}

uint64_t ring_reader_oldest(const struct ring_reader *reader)
{
	// A writer moves the head into a sub-buffer before it overwrites any of it. The fence keeps
	// the caller's copying before this load of the head.
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	uint64_t head = __atomic_load_n(&reader->ring->head, __ATOMIC_RELAXED);
	uint64_t next = (head >> (reader->has_nested_head ? NESTED_HEAD_SHIFT : 0) >>
			 reader->subbuf_shift) +
			1;
	return (next - MIN(next, 1ULL << reader->count_shift)) << reader->subbuf_shift;
}
