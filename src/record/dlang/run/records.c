#include "record/dlang/run/records.h"

#include "base/os/clock.h"

#include <string.h>

/* A firing takes a microsecond or so, unless it is preempted. */
#define BARRIER_SPIN_NS (20 * NS_PER_US)

void record_queue_init(struct record_queue *queue, const struct loaded_script *loaded)
{
	*queue = (struct record_queue){
		.loaded = loaded, .sequences = xcalloc(loaded->workspace_count, sizeof(uint64_t))
	};
	for (uint32_t cpu = 0; cpu < loaded->cpu_count; cpu++)
		vector_push(&queue->rings, (struct record_ring){ .reader = probes_ring_reader(
									 loaded->probes, cpu) });
}

void record_queue_fini(struct record_queue *queue)
{
	vector_foreach(record, &queue->records)
		free(record->copy);
	vector_fini(&queue->records);
	vector_fini(&queue->rings);
	free(queue->sequences);
}

static uint64_t sequence_of(const struct loaded_script *loaded, uint32_t index)
{
	const struct workspace *work =
		(const void *)((const char *)loaded->workspaces.start +
			       (size_t)index * loaded->script->workspace_size);
	// Pairs with workspace_claim() and workspace_release().
	return __atomic_load_n(&work->sequence, __ATOMIC_SEQ_CST);
}

static void barrier_raise(struct record_queue *queue)
{
	queue->has_barrier = true;
	queue->barrier_epoch = queue->loaded->state->epoch;
	queue->barrier_ns = monotonic_ns();
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	for (uint32_t i = 0; i < queue->loaded->workspace_count; i++)
		queue->sequences[i] = sequence_of(queue->loaded, i);
}

static bool barrier_is_passed(struct record_queue *queue)
{
	uint64_t deadline_ns = monotonic_ns() + BARRIER_SPIN_NS;
	for (uint32_t i = 0; i < queue->loaded->workspace_count; i++)
		while (queue->sequences[i] % 2 &&
		       sequence_of(queue->loaded, i) == queue->sequences[i])
			if (monotonic_ns() > deadline_ns)
				return false;
	vector_foreach(ring, &queue->rings)
		while (ring_reader_head(&ring->reader, &ring->head) != HEAD_READY)
			if (monotonic_ns() > deadline_ns + BARRIER_SPIN_NS)
				return false;
	return true;
}

/* Returns who wrote last. Only our own BPF programs write these rings, so bodies are trusted. */
static const struct kernel_identity *gather(struct record_queue *queue,
					    const struct record_ring *ring)
{
	const struct kernel_identity *identity = &ring->identity;
	struct ring_reader ahead = ring->reader;
	while (ahead.position < ring->head) {
		size_t size;
		const uint8_t *bytes = ring_reader_peek(&ahead, ring->head, &size);
		struct record_iterator records = record_iterator_over(bytes, size);
		while (record_iterator_next(&records)) {
			const struct record *record = (const struct record *)records.record;
			if (record->class_id == RECORD_ANNOUNCEMENT) {
				identity = (const void *)((const struct announcement *)record + 1);
				continue;
			}
			const struct firing_header *header = (const void *)(record + 1);
			vector_push(&queue->records,
				    (struct script_record){ header->time_ns, queue->arrival_count++,
							    header, record->size - sizeof(*record),
							    ring - queue->rings.items, identity,
							    NULL });
		}
		ahead.position += size;
	}
	return identity;
}

static int by_time(const void *left, const void *right)
{
	const struct script_record *a = left, *b = right;
	return DESCENDING(b->time_ns, a->time_ns) ?: DESCENDING(b->arrival, a->arrival);
}

static void copy_out_of_ring(struct script_record *record)
{
	if (record->copy)
		return;
	struct kernel_identity *identity = record->copy =
		xmalloc(sizeof(*identity) + sizeof(uint64_t) + record->size);
	record->identity = memcpy(identity, record->identity, IDENTITY_USUAL);
	record->header = memcpy((char *)identity + RECORD_STEP(sizeof(*identity)), record->header,
				record->size);
}

static void release(struct record_ring *ring, const struct kernel_identity *last_writer)
{
	memmove(&ring->identity, last_writer, IDENTITY_USUAL);
	while (ring->reader.position < ring->head) {
		size_t size;
		ring_reader_peek(&ring->reader, ring->head, &size);
		ring_reader_advance(&ring->reader, size);
	}
}

enum queue_progress record_queue_read(struct record_queue *queue, record_fn *take, void *context)
{
	if (!queue->has_barrier)
		barrier_raise(queue);
	if (!barrier_is_passed(queue))
		return QUEUE_WAITING;
	queue->has_barrier = false;

	AUTO_FREE const struct kernel_identity **last_writers =
		xcalloc(queue->rings.count, sizeof(void *));
	for (size_t cpu = 0; cpu < queue->rings.count; cpu++)
		last_writers[cpu] = gather(queue, &queue->rings.items[cpu]);
	vector_sort(&queue->records, by_time);

	enum queue_progress progress = QUEUE_DONE;
	size_t kept = 0;
	vector_foreach(record, &queue->records) {
		bool is_due = progress == QUEUE_DONE && record->time_ns <= queue->barrier_ns;
		if (is_due && take(context, record)) {
			free(record->copy);
			continue;
		}
		progress = is_due ? QUEUE_HELD : progress;
		copy_out_of_ring(record);
		queue->records.items[kept++] = *record;
	}
	queue->records.count = kept;
	for (size_t cpu = 0; cpu < queue->rings.count; cpu++)
		release(&queue->rings.items[cpu], last_writers[cpu]);
	return progress;
}
