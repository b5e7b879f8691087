/*
 * Loads one trace into the fleet's tables. Each row is stored exactly once, however often a load is
 * interrupted or repeated.
 */
#pragma once

#include "analysis/facts/pass.h"
#include "analysis/fleet/chunks.h"
#include "analysis/fleet/clickhouse.h"

struct load_result {
	bool was_loaded; /* by an earlier run, so nothing was read */
	uint64_t events, calls, samples;
	uint64_t rows_skipped; /* that an interrupted load had already sent */
	struct loss_totals loss;
};

/**
 * The tables must exist. Only the callbacks of `options` are used. It fails with ERROR_CORRUPT if
 * the trace is at fault, so that trying again would not help.
 */
struct error *fleet_load(struct clickhouse *server, const struct chunk *chunk,
			 const struct trace_set_options *options, struct load_result *result);
