#include "record/recorder/user/inbox.h"

#include "inprocess/ring/reader.h"
#include "record/recorder/user/hub_channel.h"
#include "record/recorder/user/hub_limits.h"

#define SUBBUF_SHIFT 16
#define COUNT_SHIFT 6
#define SPARE_RINGS 8

struct inbox {
	struct hub_channel *channel;
	VECTOR(struct ring_reader) rings;
	struct text message;
	bool has_lost;
};

static bool is_asked_to_block(const struct session_config *session)
{
	vector_foreach(channel, &session->channels)
		if ((*channel)->blocking_timeout_ns && !(*channel)->blocks_by_default)
			return true;
	return false;
}

struct error *inbox_open(const struct session_config *session, struct hub_link *hub,
			 const char *event_name, struct inbox **out)
{
	struct channel_settings settings = {
		.geometry.shape = { SUBBUF_SHIFT, COUNT_SHIFT },
		.blocking_timeout_ns = WAIT_FOR_EVER,
		.flags = CHANNEL_FREES_DRAINED |
			 (is_asked_to_block(session) ? 0 : CHANNEL_BLOCKS_BY_DEFAULT),
	};
	TRY(settings_fit(&settings, SPARE_RINGS, false));
	AUTO_TEXT struct text label = { 0 };
	text_printf(&label, "%s", event_name);
	struct hub_channel *channel;
	TRY(hub_channel_open(hub, &settings, &label, &channel));

	struct rule rule = { .is_enabled = true, .pattern = event_name };
	struct channel config = { .rules = { .items = &rule, .count = 1 } };
	struct error *err = hub_channel_update(channel, session, &config, true);
	if (err) {
		hub_channel_close(channel);
		return err;
	}
	*out = NEW(struct inbox);
	(*out)->channel = channel;
	vector_foreach(ring, &channel->rings)
		vector_push(&(*out)->rings, ring->reader);
	return NULL;
}

void inbox_close(struct inbox *inbox)
{
	hub_channel_close(inbox->channel);
	vector_fini(&inbox->rings);
	text_fini(&inbox->message);
	free(inbox);
}

static void read_records(struct inbox *inbox, struct record_iterator records, inbox_reader *receive,
			 void *context)
{
	// A message follows the sequence's two slots, which are its length and its size.
	const size_t head_size = sizeof(struct record) + 2 * sizeof(uint32_t);
	while (record_iterator_next(&records)) {
		if (records.header.size < head_size) {
			inbox->has_lost = true;
			return;
		}
		if (records.header.class_id == RECORD_ANNOUNCEMENT)
			continue;
		inbox->message.length = 0;
		text_append(&inbox->message, records.record + head_size,
			    records.header.size - head_size);
		receive(context, inbox->message.bytes, inbox->message.length);
	}
	inbox->has_lost |= records.is_corrupt;
}

bool inbox_read(struct inbox *inbox, inbox_reader *receive, void *context)
{
	const struct hub_slot *slot = &inbox->channel->link->hub->slots[inbox->channel->slot];
	vector_foreach(reader, &inbox->rings) {
		uint64_t head;
		bool is_ready = ring_reader_head(reader, &head) == HEAD_READY;
		while (is_ready && reader->position < head) {
			size_t size;
			const uint8_t *bytes = ring_reader_peek(reader, head, &size);
			read_records(inbox, record_iterator_over(bytes, size), receive, context);
			ring_reader_advance(reader, size);
		}
		inbox->has_lost |=
			!is_ready || __atomic_load_n(&reader->ring->lost, __ATOMIC_RELAXED);
	}
	return !inbox->has_lost && !__atomic_load_n(&slot->lost, __ATOMIC_RELAXED);
}
