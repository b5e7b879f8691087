/*
 * Loads one trace into the fleet's tables. Each row is stored exactly once, however often a load is
 * interrupted or repeated.
 */
#pragma once

#include "analysis/facts/pass.h"
#include "analysis/fleet/chunks.h"
#include "analysis/fleet/clickhouse.h"

struct load_options {
	struct trace_set_options traces; /* only its rules and callbacks are used */
	/* A rule that fits none of the trace's events is then left out, rather than refused. */
	bool skips_unfit_rules;
};

struct load_result {
	bool was_loaded; /* by an earlier run, so nothing was read */
	struct text
		added_tables; /* if an earlier run had loaded all the others; the caller frees it */
	uint64_t events, calls, spans, samples;
	uint64_t rows_skipped; /* that an interrupted load had already sent */
	struct loss_totals loss;
};

/**
 * The tables must exist. It fails with ERROR_CORRUPT if the trace is at fault, so that trying again
 * would not help.
 */
struct error *fleet_load(struct clickhouse *server, const struct chunk *chunk,
			 const struct load_options *options, struct load_result *result);
