/* What every command that reads traces does alike: warnings, a progress bar and the exit status. */
#pragma once

#include "model/summary.h"
#include "output/sink.h"
#include "output/time_text.h"

/** Zero it, and set what is wanted of the first group. */
struct reading {
	struct sink *out; /* flushed before each warning, so that the two keep their order */
	const struct time_style *loss_style; /* if set, each loss is told as babeltrace2 tells it */
	enum ctf_want (*meet_class)(void *context, const struct ctf_event_class *class);
	void *context;

	struct ctf_reader *reader;
	struct loss_totals loss;
	string_vector warnings; /* of damage, and caveats */
	bool may_show_progress, shows_progress;
	uint64_t next_progress_ns;
};

#define AUTO_READING __attribute__((cleanup(reading_fini)))

/** The callbacks in `options` are ignored. */
struct error *reading_open(struct reading *reading, const struct ctf_reader_options *options);
void reading_fini(struct reading *reading);

/** Take the progress bar away, and give the exit status. */
int reading_finish(struct reading *reading);
