/*
 * The recorder's side of a sample buffer (inprocess/ring/slots/sample_buffer.h). It turns the notes
 * that the timer or the Java agent leaves there into samples.
 */
#pragma once

#include "record/collectors/collector.h"

struct sample_reader;

enum sample_helper {
	SAMPLES_OF_TIMER,
	SAMPLES_OF_JAVA,
};

/** Sets variables, for the command to inherit. Samples are emitted as the host's first class. */
struct error *sample_reader_open(struct collector_host *host, enum sample_helper helper,
				 uint64_t period_ns, struct sample_reader **out);
void sample_reader_close(struct sample_reader *reader);
DEFINE_AUTO(sample_reader_close, struct sample_reader *)

/** The command has yet to call exec. */
void sample_reader_start(struct sample_reader *reader, pid_t command);
void sample_reader_poll(struct sample_reader *reader);

/** Tell the helpers to stop. False if no program ever loaded one. */
bool sample_reader_stop(struct sample_reader *reader);
