/*
 * A summary says what a trace holds: its range of time, hosts, streams, events by name, spans and
 * losses. It takes one pass.
 */
#pragma once

#include "analysis/facts/loss_totals.h"
#include "analysis/reports/span_report.h"
#include "trace/gaps.h"

struct event_count {
	const struct ctf_event_class *class; /* the first met of those with its name */
	uint64_t count;
};

/** Its pointers live as long as the reader. */
struct summary {
	uint64_t events;
	bool has_times;
	int64_t begin_ns, end_ns; /* of the first and last events */
	size_t traces, streams;
	string_vector hosts;
	VECTOR(struct event_count) counts; /* by name, the most frequent first */
	struct model *model;		   /* NULL unless spans are counted */
	struct span_report spans;
	struct trace_coverage *coverage;
};

/** Have the summary count spans too. Call it before the reader is opened. */
void summary_observe(struct summary *summary, struct model *model);

/**
 * Read the trace to its end, into a summary that began zeroed. No fields are needed, so the
 * reader's meet_class may return CTF_WANT_TIME.
 */
void summary_gather(struct summary *summary, struct ctf_reader *reader);
void summary_fini(struct summary *summary);

/** "discarded events: 12; damaged places: 1", to be freed; NULL if nothing was lost. */
char *loss_totals_text(const struct loss_totals *loss);
