/*
 * A turnover is a session's rotation or clearing. It takes many steps, between which the folder
 * looks like a trace that has ended or lacks parts. So the recorder holds a lock on the folder
 * meanwhile. Readers only test for that lock, so none can hold the recorder up.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** The turnover lasts until this descriptor is closed. */
int turnover_begin(const char *folder);

bool turnover_is_under_way(const char *folder);

/** Wait up to a second for one to end. False if none was under way. */
bool turnover_await(const char *folder);

/** A number that each turnover changes. */
uint64_t turnover_stamp(const char *folder);
