#include "inprocess/tracer/event.h"

const uint32_t flag_off = 0;

/*
 * An event has one flag pointer, but may be recorded through several hubs. One that `record` wants
 * points to these constants, and the library then looks at each hub's flags.
 */
static const uint32_t flag_on = 1, flag_on_filtered = 1 | TRACELIGHT_ABI_FILTERED;

static void measure_fields(const struct tracelight_abi_field *field, struct event_state *state)
{
	for (; field->name; field++) {
		if (!(field->flags & TRACELIGHT_ABI_UNWRITTEN)) {
			state->slots_size += field_slot_size(field);
			state->piece_count += field_has_piece(field);
		}
	}
}

/*
 * The recorder sets the flags of the classes that are in the catalog, and we set those of the
 * classes that we add. It changes its rules before the flags, and we check the rules again after
 * setting them, so no change is missed.
 */
static void apply_rules(const struct tracelight_abi_event *event, struct attachment *attachment,
			int slot, union class_flags *flags)
{
	for (bool has_set = false;; has_set = true) {
		const struct ring_writer *writer = attachment_writer(attachment, slot, true);
		if (!writer) {
			if (has_set && !__atomic_load_n(&attachment->hub->slots[slot].revision,
							__ATOMIC_SEQ_CST))
				class_flags_set(flags, slot, VERDICT_NEVER);
			return;
		}
		uint32_t changes = __atomic_load_n(&writer->file->rule_changes, __ATOMIC_SEQ_CST);
		struct region_view rules;
		if (!window_view_all(writer_rules(writer), &rules))
			return;
		class_flags_set(flags, slot,
				channel_verdict(rules, event->name, event_level(event)));
		if (changes == __atomic_load_n(&writer->file->rule_changes, __ATOMIC_SEQ_CST) &&
		    ring_writer_is_current(writer))
			return;
	}
}

static uint32_t add_to_catalog(const struct tracelight_abi_event *event,
			       struct attachment *attachment)
{
	struct region_view view = window_view(&attachment->catalog);
	uint32_t offset;
	while (!(offset = catalog_add(view, event)))
		if (!window_widen(&attachment->catalog, &view, catalog_entry_size(event)))
			return 0;
	struct catalog_entry *entry = (void *)((char *)view.region + offset);
	while (!attachment->is_private && !catalog_add_origin(view, entry, object_key_at(event)) &&
	       window_widen(&attachment->catalog, &view, REGION_ALIGNMENT))
		continue;
	return CATALOG_CLASS_ID(offset);
}

static void enter_in_hub(struct tracelight_abi_event *event, int index)
{
	struct event_state *state = event_state(event);
	struct attachment *attachment = &attachments[index];
	union class_flags own_flags = { 0 }, *flags = &own_flags;
	state->class_ids[index] = add_to_catalog(event, attachment);
	if (state->class_ids[index])
		flags = &event_entry(state, index)->flags;
	for (int slot = 0; slot < HUB_CHANNELS; slot++)
		if (__atomic_load_n(&attachment->hub->slots[slot].revision, __ATOMIC_SEQ_CST))
			apply_rules(event, attachment, slot, flags);
	state->uncatalogued[index] = own_flags.enabled;
}

static const uint32_t *flag_in(const struct event_state *state, int attachment)
{
	return state->class_ids[attachment] ? &event_entry(state, attachment)->flags.enabled
					    : &state->uncatalogued[attachment];
}

void event_register(struct tracelight_abi_event *event)
{
	struct event_state *state = event_state(event);
	if (state->is_registered)
		return;
	measure_fields(event->event_class->fields, state);

	int home = -1, private_count = 0;
	uint32_t taken = 0;
	state->primary = -1;
	for (int i = 0; i < attachment_count; i++) {
		enter_in_hub(event, i);
		if (!attachments[i].is_private)
			home = i;
		if (*flag_in(state, i) && (attachments[i].is_private || !state->class_ids[i])) {
			private_count++;
			state->primary = i;
			taken |= *flag_in(state, i);
		}
	}

	const uint32_t *home_flag =
		home >= 0 && state->class_ids[home] ? flag_in(state, home) : &flag_off;
	state->other_flag = private_count ? home_flag : &flag_off;
	state->primary = !private_count ? home : private_count == 1 ? state->primary : -1;
	if (state->primary >= 0) {
		state->primary_flag = flag_in(state, state->primary);
		state->primary_class_id = state->class_ids[state->primary];
		state->fixed_shape = record_shape(state->primary_class_id, state->slots_size, 0);
	}
	state->is_registered = true;
	const uint32_t *fixed_flag = taken & TRACELIGHT_ABI_FILTERED ? &flag_on_filtered : &flag_on;
	__atomic_store_n(&event->enabled, taken ? fixed_flag : home_flag, __ATOMIC_RELEASE);
}

void tracelight_abi_register(struct tracelight_abi_event *event)
{
	tracelight_abi_libraries_changed();
	int saved_errno = library_enter();
	event_register(event);
	library_leave(saved_errno);
}
