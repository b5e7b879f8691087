/* The recorder's side of a tray (inprocess/ring/slots/sample_buffer.h): it turns the notes into
 * samples. */
#pragma once

#include "record/collectors/collector.h"

struct tray_reader;

enum tray_helper {
	TRAY_OF_TIMER,
	TRAY_OF_JAVA,
};

/** Sets variables, for the command to inherit. Samples are emitted as the host's first class. */
struct error *tray_reader_open(struct collector_host *host, enum tray_helper helper,
			       uint64_t period_ns, struct tray_reader **out);
void tray_reader_close(struct tray_reader *reader);
DEFINE_AUTO(tray_reader_close, struct tray_reader *)

/** The command has yet to call exec. */
void tray_reader_start(struct tray_reader *reader, pid_t command);
void tray_reader_poll(struct tray_reader *reader);

/** Tell the helpers to stop. False if no program ever loaded one. */
bool tray_reader_stop(struct tray_reader *reader);
