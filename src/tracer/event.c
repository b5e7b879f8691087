#include "tracer/event.h"

#include "ring/catalog.h"

const uint32_t flag_off = 0;
static const uint32_t flag_on = 1;

static const uint32_t *flag_in(const struct event_state *state, int attachment)
{
	if (!state->class_ids[attachment])
		return &state->uncatalogued[attachment];
	const char *hub = (const char *)attachments[attachment].hub;
	return &((const struct catalog_entry *)(hub + CATALOG_OFFSET(state->class_ids[attachment])))
			->channels;
}

uint32_t event_channels(const struct event_state *state, int attachment)
{
	return __atomic_load_n(flag_in(state, attachment), __ATOMIC_RELAXED) &
	       ((1U << HUB_CHANNELS) - 1);
}

static void measure_fields(const struct tracelight_abi_field *field, struct event_state *state)
{
	for (; field->name; field++) {
		if (field->flags & TRACELIGHT_ABI_UNWRITTEN)
			continue;
		bool has_piece = field->shape != TRACELIGHT_ABI_INTEGER &&
				 field->shape != TRACELIGHT_ABI_FLOAT;
		state->slots_size += has_piece ? sizeof(uint32_t) : field->size;
		state->piece_count += has_piece;
	}
}

void event_register(struct tracelight_abi_event *event)
{
	struct event_state *state = event_state(event);
	if (state->is_registered)
		return;
	state->is_registered = true;
	measure_fields(event->event_class->fields, state);

	int takers = 0, taker = 0;
	for (int i = 0; i < attachment_count; i++) {
		state->class_ids[i] = CATALOG_CLASS_ID(catalog_add(attachments[i].hub, event));
		if (!state->class_ids[i])
			state->uncatalogued[i] =
				catalog_channels_for(attachments[i].hub, event->name);
		if (event_channels(state, i)) {
			takers++;
			taker = i;
		}
	}
	const uint32_t *flag = takers ? &flag_on : &flag_off;
	if (takers == 1 && state->class_ids[taker]) {
		flag = flag_in(state, taker);
		state->sole_writer =
			&attachments[taker].channels[__builtin_ctz(*flag | 1U << HUB_CHANNELS) %
						     HUB_CHANNELS];
		state->sole_class_id = state->class_ids[taker];
		state->fixed_shape = record_shape(state->sole_class_id, state->slots_size, 0);
		if (!state->piece_count && !state->sole_writer->caller_size)
			state->fixed_writer = state->sole_writer;
	}
	__atomic_store_n(&event->enabled, flag, __ATOMIC_RELEASE);
}

void tracelight_abi_register(struct tracelight_abi_event *event)
{
	int saved_errno = library_enter();
	event_register(event);
	library_leave(saved_errno);
}
