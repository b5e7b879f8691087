/* How far the reading of a trace is, on standard error if that is a terminal. A zeroed one is off.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress_bar {
	bool is_on, is_shown;
	uint64_t next_ns;
};

/** What is quickly over shows none. */
void progress_bar_start(struct progress_bar *bar);
bool progress_bar_is_due(const struct progress_bar *bar);

/** From 0 to 1. */
void progress_bar_show(struct progress_bar *bar, double progress);

/** Until it is next due. */
void progress_bar_hide(struct progress_bar *bar);

/** Until it is next started. */
void progress_bar_stop(struct progress_bar *bar);
