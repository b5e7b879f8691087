/* A bar that shows how much of a trace has been read, if standard error is a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** A zeroed one is off. */
struct progress_bar {
	bool is_on, is_shown;
	uint64_t next_ns;
};

/** It first appears after half a second, so that a quick reading shows none. */
void progress_bar_start(struct progress_bar *bar);
bool progress_bar_is_due(const struct progress_bar *bar);

/** `progress` goes from 0 to 1. */
void progress_bar_show(struct progress_bar *bar, double progress);

/** Erase it until it is next due. */
void progress_bar_hide(struct progress_bar *bar);

/** Erase it until it is next started. */
void progress_bar_stop(struct progress_bar *bar);
