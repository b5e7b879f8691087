/* The recorder's side of a tray (ring/tray.h): it turns the notes into samples. */
#pragma once

#include "instruments/collector.h"

struct tray_reader;

/** Sets the variable, for the command to inherit. Samples are emitted as the host's first class. */
struct error *tray_reader_open(struct collector_host *host, const char *variable,
			       uint64_t period_ns, struct tray_reader **out);
void tray_reader_close(struct tray_reader *reader);
DEFINE_AUTO(tray_reader_close, struct tray_reader *)

void tray_reader_poll(struct tray_reader *reader);

/** Tell the helpers to stop. False if no program ever loaded one. */
bool tray_reader_stop(struct tray_reader *reader);
