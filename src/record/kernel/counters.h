/*
 * Adds performance counters to kernel events as contexts. Each event then carries the running total
 * for its CPU.
 */
#pragma once

#include "record/kernel/probes.h"

struct counter {
	const char *field_name;
	uint32_t type;
	uint64_t config;
};

/** By LTTng's name, such as perf:cpu:cache-misses, or its older one, without "cpu:". Or NULL. */
const struct counter *counter_find(const char *name);

/** Fails, naming the counter, if this machine lacks it. */
struct error *counter_check(const struct counter *counter);

/** Start counting on each CPU, as the `index`th value of every record. Ends with the probes. */
struct error *counter_start(const struct counter *counter, struct probes *probes, uint32_t index);
