#include "ctf/read/packet.h"

#include "ctf/metadata/metadata_build.h"

#include <inttypes.h>
#include <string.h>

#define PACKET_MAGIC 0xc1fc1fc1

#define MAX_HEAD_BYTES (1 << 20)
#define SEARCH_BYTES (16 << 10)

void ctf_packet_reader_fini(struct ctf_packet_reader *reader)
{
	ctf_window_fini(&reader->head);
	free(reader->scratch.bytes);
	vector_fini(&reader->values);
}

static struct error *identify(const struct ctf_metadata *metadata, struct ctf_packet *packet)
{
	const uint64_t *roles = packet->roles.values;
	uint32_t magic = roles[CTF_ROLE_MAGIC];
	// Some CTF 2 producers declare it in the wrong byte order, and babeltrace2 2.1 lets them.
	if (ctf_packet_has(packet, CTF_ROLE_MAGIC) && magic != PACKET_MAGIC &&
	    (metadata->major == 1 || magic != __builtin_bswap32(PACKET_MAGIC)))
		return corrupt("bad magic number 0x%08" PRIx32, magic);

	uint64_t id = roles[CTF_ROLE_STREAM_CLASS_ID];
	if (!ctf_packet_has(packet, CTF_ROLE_STREAM_CLASS_ID) &&
	    metadata->stream_classes.count == 1)
		id = metadata->stream_classes.items[0]->id;
	packet->class = ctf_stream_class_find(metadata, id);
	packet->is_undeclared = !packet->class;
	return packet->class ? NULL
			     : corrupt("stream class %" PRIu64 " is not in the metadata", id);
}

static struct error *measure(struct ctf_packet *packet, uint64_t remaining)
{
	bool has_size = ctf_packet_has(packet, CTF_ROLE_PACKET_BITS);
	bool has_content = ctf_packet_has(packet, CTF_ROLE_CONTENT_BITS);
	uint64_t bits =
		packet->roles.values[has_size ? CTF_ROLE_PACKET_BITS : CTF_ROLE_CONTENT_BITS];
	packet->is_open_ended = !has_size && !has_content;
	if (packet->is_open_ended)
		bits = remaining * 8;
	packet->content_bits = has_content ? packet->roles.values[CTF_ROLE_CONTENT_BITS] : bits;
	if (!bits || packet->content_bits > bits || packet->content_bits < packet->events_bit ||
	    (has_size && bits % 8))
		return corrupt("claims %" PRIu64 " bits of content in a packet of %" PRIu64 " bits",
			       packet->content_bits, bits);
	packet->size = (bits - 1) / 8 + 1;
	packet->is_cut = packet->size > remaining;
	return NULL;
}

/* Decode what is in `head`. *status tells whether more bytes would help. */
static struct error *decode_head(struct ctf_packet_reader *reader, struct ctf_decoder *decoder,
				 struct ctf_packet *packet, enum ctf_status *status)
{
	vector_reserve(&reader->values, reader->metadata->slot_count + 1);
	decoder->values = reader->values.items;
	*status = ctf_decode(decoder, ctf_plan_packet_header(reader->metadata));
	if (*status != CTF_DECODED)
		return NULL;
	TRY(identify(reader->metadata, packet));

	vector_reserve(&reader->values, packet->class->slot_count);
	decoder->values = reader->values.items;
	*status = ctf_decode(decoder,
			     ctf_plan_stream(reader->metadata, packet->class)->packet_context);
	return NULL;
}

struct error *ctf_packet_read(struct ctf_packet_reader *reader, struct ctf_source *source,
			      uint64_t file_size, uint64_t offset, uint64_t cycles,
			      struct ctf_packet *packet)
{
	uint64_t remaining = file_size - offset;
	enum ctf_status status = CTF_NEEDS_BYTES;
	struct ctf_decoder decoder;
	for (size_t size = CTF_USUAL_HEAD_BYTES; status == CTF_NEEDS_BYTES; size *= 2) {
		*packet = (struct ctf_packet){ .offset = offset };
		if (size > MAX_HEAD_BYTES)
			return corrupt("its header is over the limit of %d MiB",
				       MAX_HEAD_BYTES >> 20);
		TRY(ctf_window_load(&reader->head, source, offset, MIN(size, remaining),
				    reader->nearby));
		decoder = (struct ctf_decoder){ .packet = (uintptr_t)reader->head.bytes,
						.limit = reader->head.length * 8,
						.end = remaining * 8,
						.cycles = cycles,
						.scratch = &reader->scratch,
						.roles = &packet->roles };
		TRY(decode_head(reader, &decoder, packet, &status));
	}
	packet->is_cut = status == CTF_PAST_END;
	if (packet->is_cut)
		return corrupt("the file ends %" PRIu64 " bytes into its header", remaining);
	if (status != CTF_DECODED)
		return corrupt("its header %s", ctf_status_text(status));

	packet->events_bit = decoder.at;
	packet->cycles = decoder.cycles;
	packet->end_cycles = ctf_cycles_advance(decoder.cycles, packet->roles.values[CTF_ROLE_END],
						packet->roles.masks[CTF_ROLE_END]);
	return measure(packet, remaining);
}

uint64_t ctf_packet_search(struct ctf_metadata *metadata, struct ctf_source *source,
			   uint64_t file_size, uint64_t from)
{
	const struct ctf_field *header = metadata->packet_header;
	if (!header || !header->member_count ||
	    !(header->members->roles & CTF_ROLE_BIT(CTF_ROLE_MAGIC)))
		return file_size;
	uint32_t magic = header->members->byte_order == CTF_BIG_ENDIAN ? htobe32(PACKET_MAGIC)
								       : htole32(PACKET_MAGIC);

	AUTO_FINI(ctf_window) block = { 0 };
	AUTO_FINI(ctf_packet_reader) reader = { .metadata = metadata, .nearby = &block };
	// Blocks overlap, so that a magic number cannot hide between two.
	for (; from + sizeof(magic) <= file_size; from += SEARCH_BYTES - (sizeof(magic) - 1)) {
		AUTO(error_free)
		struct error *unreadable = ctf_window_load(
			&block, source, from, MIN(SEARCH_BYTES, file_size - from), NULL);
		if (unreadable)
			break;
		const uint8_t *end = block.bytes + block.length;
		for (const uint8_t *at = block.bytes;
		     (at = memmem(at, end - at, &magic, sizeof(magic))); at++) {
			struct ctf_packet packet;
			AUTO(error_free)
			struct error *err = ctf_packet_read(&reader, source, file_size,
							    from + (at - block.bytes), 0, &packet);
			if (!err)
				return packet.offset;
		}
	}
	return file_size;
}
