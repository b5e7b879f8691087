/* From a hit to the rings of the channels that take it. */
#include "tracer/event.h"
#include "tracer/thread.h"

#include <errno.h>

#define CALLER_SIZE 8

static ALWAYS_INLINE struct draft draft_for(const struct ring_writer *writer, uint32_t class_id,
					    const struct event_state *state, uint32_t piece_count,
					    const void *slots,
					    const struct tracelight_abi_piece *pieces)
{
	uint32_t kept = writer->flags & CHANNEL_WITH_CALLER ? CALLER_SIZE : 0;
	struct draft draft = {
		.class_id = class_id,
		.slots = (const char *)slots + CALLER_SIZE - kept,
		.slots_size = state->slots_size + kept,
		.pieces = pieces,
		.pieces_end = piece_count ? pieces + piece_count : pieces,
		.size = sizeof(struct record) + state->slots_size + kept,
	};
	for (uint32_t i = 0; i < piece_count; i++)
		draft.size += pieces[i].size;
	return draft;
}

static ALWAYS_INLINE uint64_t *mark_for(int attachment, int channel)
{
	return &this_thread.marks[(unsigned)(attachment + channel) % THREAD_MARKS];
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
			int channel = __builtin_ctz(rest);
			const struct ring_writer *writer = &attachments[i].channels[channel];
			if (!slots || !state->class_ids[i]) {
				ring_writer_count_lost(writer);
				continue;
			}
			struct draft draft = draft_for(writer, state->class_ids[i], state,
						       state->piece_count, slots, pieces);
			struct author author = thread_as_author();
			author.mark = mark_for(i, channel);
			author.waits = waits;
			ring_write(writer, &author, &draft);
		}
	}
	errno = saved_errno;
}

/* One hub, one channel, and the thread's own record last in the ring. */
static ALWAYS_INLINE void emit_quickly(struct tracelight_abi_event *event, const void *slots,
				       const struct tracelight_abi_piece *pieces,
				       uint32_t piece_count)
{
	const struct event_state *state = event_state(event);
	uint32_t channels = __atomic_load_n(event->enabled, __ATOMIC_RELAXED);
	if (likely(state->sole && (channels ^ (channels - 1)) > channels - 1)) {
		int channel = __builtin_ctz(channels) % HUB_CHANNELS;
		const struct ring_writer *writer = &state->sole->channels[channel];
		struct draft draft =
			draft_for(writer, state->sole_class_id, state, piece_count, slots, pieces);
		if (likely(ring_write_fast(writer, mark_for(state->sole_index, channel),
					   __atomic_load_n(&incarnation.epoch, __ATOMIC_RELAXED),
					   &draft)))
			return;
	}
	event_emit(event, slots, pieces, false);
}

static NOINLINE void emit_with_pieces(struct tracelight_abi_event *event, const void *slots,
				      const struct tracelight_abi_piece *pieces)
{
	emit_quickly(event, slots, pieces, event_state(event)->piece_count);
}

void tracelight_abi_emit(struct tracelight_abi_event *event, const void *slots,
			 const struct tracelight_abi_piece *pieces)
{
	if (event_state(event)->piece_count)
		emit_with_pieces(event, slots, pieces);
	else
		emit_quickly(event, slots, NULL, 0);
}
