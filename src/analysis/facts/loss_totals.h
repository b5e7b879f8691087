/* What a reading found to be lost or damaged, summed over its streams. */
#pragma once

#include "ctf/read/reader.h"

struct loss_totals {
	uint64_t events;    /* that the tracer counted */
	uint64_t packets;   /* each held an unknown number of events */
	uint64_t uncounted; /* losses of unknown size */
	uint64_t damage;    /* places that could not be read */
};

static inline void loss_totals_add(struct loss_totals *totals, const struct ctf_notice *notice)
{
	if (notice->kind == CTF_DAMAGE)
		totals->damage++;
	else if (notice->kind == CTF_CAVEAT)
		return;
	else if (!notice->count)
		totals->uncounted++;
	else if (notice->kind == CTF_LOST_EVENTS)
		totals->events += notice->count;
	else
		totals->packets += notice->count;
}

static inline bool loss_totals_any(const struct loss_totals *totals)
{
	return totals->events || totals->packets || totals->uncounted || totals->damage;
}
