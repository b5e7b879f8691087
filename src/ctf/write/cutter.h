/*
 * Copies chosen events of a reader's stream into a new stream file, for the same metadata. Their
 * bytes stay as they are but for the header, so it needs LTTng's headers, and fields that are not
 * aligned to more than a byte. Packets follow the original's, with times cut to a range.
 */
#pragma once

#include "ctf/read/reader.h"

struct ctf_cutter;

/** Fails if its streams are not laid out as needed. */
struct error *ctf_cutter_check(const struct ctf_trace *trace);

/** The file that declares all of a trace, which may be in any of its folders. */
const char *ctf_trace_metadata_path(const struct ctf_trace *trace);

/** The file appears with the first packet. It passes for the stream `id`. */
NEVER_NULL struct ctf_cutter *ctf_cutter_new(const struct ctf_stream *stream, uint64_t id,
					     const char *path, int64_t begin_ns, int64_t end_ns);
void ctf_cutter_free(struct ctf_cutter *cutter);

/**
 * The reader's event at hand, of any stream of the same class. One from outside the range is dated
 * at its nearer end.
 */
void ctf_cutter_add(struct ctf_cutter *cutter, const struct ctf_event *event);

/** A loss of its own stream, while it is being told. False if the packets have no way to say it. */
bool ctf_cutter_add_loss(struct ctf_cutter *cutter, const struct ctf_notice *loss);

/** Write the last packet, and give the first failure. */
struct error *ctf_cutter_finish(struct ctf_cutter *cutter);

/** The earliest reading of a clock at which it is that time or later. */
uint64_t ctf_clock_cycles_at(const struct ctf_clock *clock, int64_t time_ns);
