/* Reads and checks the header and context of a packet, and finds the next packet after damage. */
#pragma once

#include "ctf/read/decode.h"
#include "ctf/read/window.h"

/** Enough for the header and context of most packets. */
#define CTF_USUAL_HEAD_BYTES 128

struct ctf_packet {
	struct ctf_stream_class *class;
	uint64_t offset;       /* in its file */
	uint64_t size;	       /* bytes, padding included */
	uint64_t events_bit;   /* where its events start */
	uint64_t content_bits; /* where they end */
	uint64_t cycles;       /* the clock after its context */
	uint64_t end_cycles;
	bool is_cut;	    /* the file ends inside it; set on failure too */
	bool is_undeclared; /* set on failure: the metadata lacks its stream class */
	bool is_open_ended; /* it states no size, so it is the whole file */
	struct ctf_roles roles;
};

/** The values of the latest packet read, and what they point to. Zero it, but for `metadata`. */
struct ctf_packet_reader {
	VECTOR(struct ctf_value) values;
	struct ctf_metadata *metadata;
	const struct ctf_window *nearby; /* may already hold the bytes; or NULL */
	struct ctf_window head;
	struct ctf_scratch scratch;
};

void ctf_packet_reader_fini(struct ctf_packet_reader *reader);

static inline bool ctf_packet_has(const struct ctf_packet *packet, enum ctf_role role)
{
	return packet->roles.seen & CTF_ROLE_BIT(role);
}

/** `cycles` is the stream's clock so far, which a narrow timestamp builds on. */
struct error *ctf_packet_read(struct ctf_packet_reader *reader, struct ctf_source *source,
			      uint64_t file_size, uint64_t offset, uint64_t cycles,
			      struct ctf_packet *packet);

/** The offset of the first sound packet header at or after `from`, or else `file_size`. */
uint64_t ctf_packet_search(struct ctf_metadata *metadata, struct ctf_source *source,
			   uint64_t file_size, uint64_t from);
