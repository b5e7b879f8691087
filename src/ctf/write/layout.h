/* The bytes of the packets and indexes that we write, which are LTTng's. */
#pragma once

#include <stdint.h>

#define LAYOUT_PACKET_MAGIC 0xC1FC1FC1
#define LAYOUT_INDEX_MAGIC 0xC1F1DCC1
#define LAYOUT_EXTENDED_ID UINT16_MAX

struct layout_packet {
	uint32_t magic;
	uint8_t uuid[16];
	uint32_t stream_id;
	uint64_t stream_instance_id;
	uint64_t timestamp_begin;
	uint64_t timestamp_end;
	uint64_t content_bits;
	uint64_t packet_bits;
	uint64_t packet_seq_num;
	uint64_t events_discarded;
	uint32_t cpu_id;
} __attribute__((packed));

/* The short header serves for an event less than 2^32 ns after the previous one. */
struct layout_compact_event {
	uint16_t id;
	uint32_t timestamp;
} __attribute__((packed));

struct layout_extended_event {
	uint16_t extended_id;
	uint32_t id;
	uint64_t timestamp;
} __attribute__((packed));

/* Indexes are big-endian. */
struct layout_index_header {
	uint32_t magic, major, minor, entry_size;
};

struct layout_index_entry {
	uint64_t offset;
	uint64_t packet_bits;
	uint64_t content_bits;
	uint64_t timestamp_begin;
	uint64_t timestamp_end;
	uint64_t events_discarded;
	uint64_t stream_id;
	uint64_t stream_instance_id;
	uint64_t packet_seq_num;
};
