/* The one writer of a trace: moves the events of every domain from their rings to a folder. */
#pragma once

#include "session/drain.h"
#include "session/settings.h"

struct recorder;

/** Recording has begun when this returns. The settings must outlive the recorder. */
struct error *recorder_open(const struct recording_settings *settings, struct recorder **out);
void recorder_close(struct recorder *recorder);
DEFINE_AUTO(recorder_close, struct recorder *)

/** Drain the rings, then sleep for as long as is safe, or until a signal. After an error, finish.
 */
struct error *recorder_step(struct recorder *recorder);

/** Stop the sources and write the rest. */
struct error *recorder_finish(struct recorder *recorder);

/** Remove the trace, when there turned out to be nothing to record. */
void recorder_discard(struct recorder *recorder);

struct drain_totals recorder_totals(const struct recorder *recorder);
const string_vector *recorder_warnings(const struct recorder *recorder);
