/*
 * Reads ahead of a caller that must take events one at a time. Private to the reader.
 *
 * A thread takes the reader over: it reads the files, merges the streams and finds where each event
 * ends. It passes the events on in batches, as their bytes, which are fewer than their values would
 * be. The caller's thread loads the values, and runs the reader's callbacks at their places.
 */
#pragma once

#include "ctf/read/merge.h"

/* A short range, or the first few events, are read before a thread could repay its start. */
#define BATCHES_BEFORE_THREAD 32

/** Leaves `reader->ahead` NULL if that would not pay, or no thread can be had. */
void ahead_start(struct ctf_reader *reader);

/** As ctf_reader_next(). At the end, the reader is the caller's again. */
const struct ctf_event *ahead_next(struct ahead *ahead);

/** The stream of the event at hand, as far as ctf_reader_place() needs it. */
const struct stream *ahead_stream(const struct ahead *ahead);

double ahead_progress(const struct ahead *ahead);

/**
 * Drop the events that were read ahead; the reader has then lost its place. Damage is told only
 * once, so the callbacks still hear of what the thread met.
 */
void ahead_stop(struct ahead *ahead);

/** As the reader is closed, whether or not it reads ahead. No callback runs. */
void ahead_close(struct ctf_reader *reader);
