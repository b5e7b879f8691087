/*
 * Writes an event to the rings of every channel that records it.
 *
 * There are three paths, fastest first. tracelight_abi_emit() handles an event of fixed size that
 * one channel records. emit_any_shape() handles one with strings or a caller's address.
 * event_emit() handles everything, and remembers the writer that lets the next event take a faster
 * path.
 */
#include "inprocess/tracer/event.h"
#include "inprocess/tracer/thread.h"

#include <errno.h>

static const struct tracelight_abi_piece no_pieces[1];

/* Every writer that has a fast path has this value. Here, that path needs no register to find it.
 */
static ptrdiff_t rseq_area;

static ALWAYS_INLINE struct record_parts
parts_for(const struct ring_writer *writer, uint32_t class_id, const struct event_state *state,
	  const void *slots, const struct tracelight_abi_piece *pieces, struct record_shape *shape)
{
	uint64_t pieces_size = 0;
	for (uint32_t i = 0; i < state->piece_count; i++)
		pieces_size += pieces[i].size;
	*shape = record_shape(class_id, state->slots_size + writer->caller_size, pieces_size);
	return (struct record_parts){
		.shape = shape,
		.slots = (const char *)slots + CALLER_SIZE - writer->caller_size,
		.pieces = pieces,
		.pieces_end = pieces + state->piece_count,
	};
}

static ALWAYS_INLINE bool write_fast(const struct ring_writer *writer,
				     const struct record_parts *parts, uint64_t time)
{
	return rseq_append(&writer->fast, &rseq_area, &process_state.epoch, parts, time);
}

static ALWAYS_INLINE bool is_sole_channel(const struct event_state *state,
					  const struct ring_writer *writer)
{
	return ((__atomic_load_n(state->primary_flag, __ATOMIC_RELAXED) ^ writer->bit) |
		__atomic_load_n(state->other_flag, __ATOMIC_RELAXED) |
		__atomic_load_n(&writer->slot->is_dozing, __ATOMIC_RELAXED) |
		(__atomic_load_n(&writer->slot->revision, __ATOMIC_RELAXED) ^ writer->revision)) ==
	       0;
}

static NOINLINE void write_to(struct event_state *state, int attachment,
			      const struct ring_writer *writer, const struct event_values *values)
{
	struct record_shape shape;
	struct record_parts parts = parts_for(writer, state->class_ids[attachment], state,
					      values->slots, values->pieces, &shape);
	if (unlikely(__atomic_load_n(&writer->slot->is_dozing, __ATOMIC_RELAXED))) {
		__atomic_store_n(&writer->slot->is_dozing, false, __ATOMIC_RELAXED);
		hub_ring_doorbell(writer->hub);
	}
	if (unlikely(writer->fast.count && !rseq_area))
		rseq_area = writer->fast.area;
	if (attachment == state->primary && state->sole_writer != writer && writer->fast.count &&
	    is_sole_channel(state, writer)) {
		// Other threads depend on the pointer for what it points to.
		__atomic_store_n(&state->sole_writer, writer, __ATOMIC_RELEASE);
		__atomic_store_n(&state->fixed_writer,
				 state->piece_count || writer->caller_size ? NULL : writer,
				 __ATOMIC_RELEASE);
	}
	if (writer->fast.count && write_fast(writer, &parts, ticks_read()))
		return;
	struct author author = thread_as_author(writer->settings.flags);
	author.mark = (struct ring_mark *)((char *)__builtin_thread_pointer() + writer->fast.mark);
	author.waits = values->waits;
	ring_write(writer, &author, &parts);
}

static ALWAYS_INLINE void offer(struct tracelight_abi_event *event, int attachment, int slot,
				bool is_filtered, const struct event_values *values)
{
	struct event_state *state = event_state(event);
	const struct ring_writer *writer = attachment_writer(&attachments[attachment], slot, false);
	if (writer && unlikely(writer->file->tracker) && !tracker_admits(attachment, slot, writer))
		return;

	enum admission admission =
		writer && values->slots && state->class_ids[attachment] ? ADMITTED : UNDECIDABLE;
	if (admission == ADMITTED && is_filtered)
		admission = filters_admit(event, &event_entry(state, attachment)->bindings[slot],
					  state->class_ids[attachment], writer, values);
	if (admission == ADMITTED)
		write_to(state, attachment, writer, values);
	else if (unlikely(admission == UNDECIDABLE))
		slot_count_lost(&attachments[attachment].hub->slots[slot]);
}

NOINLINE void event_emit(struct tracelight_abi_event *event, const struct event_values *values)
{
	const struct event_state *state = event_state(event);
	if (unlikely(!state->is_registered))
		return;
	int saved_errno = errno;
	for (int i = 0; i < attachment_count; i++) {
		union class_flags flags = event_flags(state, i);
		for (uint32_t rest = flags.enabled & FLAG_CHANNELS; rest; rest &= rest - 1)
			offer(event, i, __builtin_ctz(rest), flags.filtered & rest & -rest, values);
	}
	errno = saved_errno;
}

static NOINLINE void emit_slowly(struct tracelight_abi_event *event, const void *slots,
				 const struct tracelight_abi_piece *pieces)
{
	event_emit(event, &(struct event_values){ .slots = slots, .pieces = pieces });
}

static NOINLINE void emit_any_shape(struct tracelight_abi_event *event, const void *slots,
				    const struct tracelight_abi_piece *pieces, uint64_t time)
{
	const struct event_state *state = event_state(event);
	const struct ring_writer *writer = __atomic_load_n(&state->sole_writer, __ATOMIC_ACQUIRE);
	if (likely(writer && is_sole_channel(state, writer))) {
		struct record_shape shape;
		struct record_parts parts =
			parts_for(writer, state->primary_class_id, state, slots, pieces, &shape);
		if (likely(write_fast(writer, &parts, time)))
			return;
	}
	emit_slowly(event, slots, pieces);
}

void tracelight_abi_emit(struct tracelight_abi_event *event, const void *slots,
			 const struct tracelight_abi_piece *pieces)
{
	// First, so that the rest runs while this slow instruction finishes.
	uint64_t time = ticks_read();
	const struct event_state *state = event_state(event);
	const struct ring_writer *writer = __atomic_load_n(&state->fixed_writer, __ATOMIC_ACQUIRE);
	if (!writer)
		return emit_any_shape(event, slots, pieces, time);

	const char *fields = (const char *)slots + CALLER_SIZE;
	__asm__("" : "+r"(fields)); // or the compiler keeps `slots` too, and runs out of registers
	struct record_parts parts = { .shape = &state->fixed_shape, .slots = fields };
	if (unlikely(!is_sole_channel(state, writer) || !write_fast(writer, &parts, time)))
		emit_slowly(event, fields - CALLER_SIZE, no_pieces);
}
