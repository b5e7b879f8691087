/* From a hit to the rings of the channels that take it. */
#include "tracer/event.h"
#include "tracer/thread.h"

#include <errno.h>

static const struct tracelight_abi_piece no_pieces[1];

static ALWAYS_INLINE struct draft draft_for(const struct ring_writer *writer, uint32_t class_id,
					    const struct event_state *state, const void *slots,
					    const struct tracelight_abi_piece *pieces,
					    struct record_shape *shape)
{
	uint64_t pieces_size = 0;
	for (uint32_t i = 0; i < state->piece_count; i++)
		pieces_size += pieces[i].size;
	*shape = record_shape(class_id, state->slots_size + writer->caller_size, pieces_size);
	return (struct draft){
		.shape = shape,
		.slots = (const char *)slots + CALLER_SIZE - writer->caller_size,
		.pieces = pieces,
		.pieces_end = pieces + state->piece_count,
	};
}

NOINLINE void event_emit(struct tracelight_abi_event *event, const void *slots,
			 const struct tracelight_abi_piece *pieces, bool waits)
{
	const struct event_state *state = event_state(event);
	if (!state->is_registered)
		return;
	int saved_errno = errno;
	for (int i = 0; i < attachment_count; i++) {
		for (uint32_t rest = event_channels(state, i); rest; rest &= rest - 1) {
			const struct ring_writer *writer =
				&attachments[i].channels[__builtin_ctz(rest)];
			if (!slots || !state->class_ids[i]) {
				ring_writer_count_lost(writer);
				continue;
			}
			struct record_shape shape;
			struct draft draft = draft_for(writer, state->class_ids[i], state, slots,
						       pieces, &shape);
			struct author author = thread_as_author();
			author.mark = &this_thread.marks[writer->mark_index];
			author.waits = waits;
			ring_write(writer, &author, &draft);
		}
	}
	errno = saved_errno;
}

static ALWAYS_INLINE bool is_sole_taker(const struct tracelight_abi_event *event,
					const struct ring_writer *writer)
{
	return __atomic_load_n(event->enabled, __ATOMIC_RELAXED) == writer->bit;
}

static ALWAYS_INLINE bool write_fast(const struct ring_writer *writer, const struct draft *draft,
				     uint64_t time)
{
	return ring_write_fast(writer, &this_thread.marks[writer->mark_index],
			       __atomic_load_n(&incarnation.epoch, __ATOMIC_RELAXED), draft, time);
}

static NOINLINE void emit_any_shape(struct tracelight_abi_event *event, const void *slots,
				    const struct tracelight_abi_piece *pieces, uint64_t time)
{
	const struct event_state *state = event_state(event);
	const struct ring_writer *writer = state->sole_writer;
	if (likely(writer && is_sole_taker(event, writer))) {
		struct record_shape shape;
		struct draft draft =
			draft_for(writer, state->sole_class_id, state, slots, pieces, &shape);
		if (likely(write_fast(writer, &draft, time)))
			return;
	}
	event_emit(event, slots, pieces, false);
}

void tracelight_abi_emit(struct tracelight_abi_event *event, const void *slots,
			 const struct tracelight_abi_piece *pieces)
{
	// First, so that the rest runs while this slow instruction finishes.
	uint64_t time = tsc_read();
	const struct event_state *state = event_state(event);
	const struct ring_writer *writer = state->fixed_writer;
	if (!writer)
		return emit_any_shape(event, slots, pieces, time);

	struct draft draft = { .shape = &state->fixed_shape,
			       .slots = (const char *)slots + CALLER_SIZE };
	if (unlikely(!is_sole_taker(event, writer) || !write_fast(writer, &draft, time)))
		event_emit(event, slots, no_pieces, false);
}
