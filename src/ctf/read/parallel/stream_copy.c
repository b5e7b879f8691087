#include "ctf/read/parallel/stream_copy.h"

#include "base/hash.h"

struct stream *stream_copy_new(struct catalog *catalog, const struct stream *stream)
{
	struct stream *copy =
		stream_new(catalog, stream->trace, (struct ctf_stream_class *)stream->public.class,
			   stream->public.id);
	for (size_t i = 0; i < stream->files.count; i++)
		vector_push(&copy->files, ARENA_NEW(catalog->arena, struct stream_file));
	copy->event.stream = stream->event.stream;
	return copy;
}

void stream_copy_packet_values(struct stream *copy, const struct ctf_window *head)
{
	copy->packets.nearby = head;
	error_free(ctf_packet_read(&copy->packets, head->source, head->offset + head->length,
				   head->offset, 0, &(struct ctf_packet){ 0 }));
	copy->packets.nearby = &copy->window;
}

void stream_copy_state(struct stream *to, const struct stream *from)
{
	const struct ctf_field *header = from->public.class->scopes[CTF_EVENT_HEADER];
	bool needs_values =
		from->has_event &&
		(!to->has_event || to->file->source != from->file->source ||
		 to->packet.offset != from->packet.offset || (header && header->is_key));
	memcpy(to, from, offsetof(struct stream, catalog));
	to->decoder.scratch = &to->catalog->scratch;
	to->decoder.roles = &to->roles;
	for (size_t i = 0; i < to->files.count; i++) {
		*to->files.items[i] = *from->files.items[i];
		if (from->file == from->files.items[i])
			to->file = to->files.items[i];
	}
	if (!needs_values)
		return;
	// The event's header may hold a length. The packet's context may point into its own bytes.
	memcpy(to->packets.values.items, from->packets.values.items,
	       from->public.class->slot_count * sizeof(struct ctf_value));
	stream_copy_packet_values(to, &from->packets.head);
}

static uint64_t hash_words(uint64_t hash, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		hash = hash_add(hash, words[i]);
	return hash;
}

uint64_t stream_hash_state(const struct stream *stream)
{
	if (!stream->has_event && !stream->loss_count)
		return 0;
	const uint64_t place[] = {
		(uintptr_t)stream->file->source,
		stream->packet.offset,
		stream->packet.cycles,
		stream->decoder.at,
		stream->decoder.end,
		stream->decoder.cycles,
		stream->event.cycles,
		stream->last_cycles,
		stream->loss_count,
		stream->has_event | stream->follows_damage << 1 | stream->follows_skip << 2 |
			stream->is_past_range << 3,
	};
	uint64_t hash = hash_words(1, place, ARRAY_SIZE(place));
	vector_foreach(each, &stream->files) {
		const struct stream_file *file = *each;
		const uint64_t words[] = { file->next_offset, file->search_from, file->told_until,
					   (uint64_t)file->damage_count << 1 |
						   file->has_told_disorder };
		hash = hash_words(hash, words, ARRAY_SIZE(words));
	}
	return hash;
}
