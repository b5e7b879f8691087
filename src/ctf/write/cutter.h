/*
 * Copies chosen events of a reader's stream into a new stream file, for the same metadata. Their
 * bytes stay as they are but for the header, so it needs LTTng's headers, and fields that are not
 * aligned to more than a byte. Packets follow the original's, with times cut to a range. The
 * bytes come from the stream itself, so the reader must not read ahead.
 */
#pragma once

#include "ctf/read/reader.h"

struct ctf_cutter;

/** Fails if its streams are not laid out as needed. */
struct error *ctf_cutter_check(const struct ctf_trace *trace);

/** The file that declares all of a trace, which may be in any of its folders. */
const char *ctf_trace_metadata_path(const struct ctf_trace *trace);

/** The file appears with the first packet. Its packets carry the stream id `id`. */
NEVER_NULL struct ctf_cutter *ctf_cutter_new(const struct ctf_stream *stream, uint64_t id,
					     const char *path, int64_t begin_ns, int64_t end_ns);
void ctf_cutter_free(struct ctf_cutter *cutter);

/**
 * Copy the reader's current event, which may be from any stream of the same class. If it lies
 * outside the range, it gets the time of the range's nearer end.
 */
void ctf_cutter_add(struct ctf_cutter *cutter, const struct ctf_event *event);

/** Call it from the reader's notice of a loss in this stream. False if packets cannot say it. */
bool ctf_cutter_add_loss(struct ctf_cutter *cutter, const struct ctf_notice *loss);

/** Write the last packet, and give the first failure. */
struct error *ctf_cutter_finish(struct ctf_cutter *cutter);

/** The earliest reading of a clock at which it is that time or later. */
uint64_t ctf_clock_cycles_at(const struct ctf_clock *clock, int64_t time_ns);
