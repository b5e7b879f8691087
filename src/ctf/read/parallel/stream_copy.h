/* Copies of a stream, which go on by themselves from where it stood. Private to this folder. */
#pragma once

#include "ctf/read/stream.h"

/** It belongs to `catalog`, and has no state until it is given one. Free it with stream_free(). */
NEVER_NULL struct stream *stream_copy_new(struct catalog *catalog, const struct stream *stream);

/** Put `to` where `from` stands; either may be the copy. stream_resume() comes next. */
void stream_copy_state(struct stream *to, const struct stream *from);

/** Decode the values of a packet's context, from the bytes of a header that was found sound. */
void stream_copy_packet_values(struct stream *copy, const struct ctf_window *head);

/** A hash of all that decides what the stream will give and tell from here on. */
uint64_t stream_hash_state(const struct stream *stream);
