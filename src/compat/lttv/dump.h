/*
 * LTTV's text dump, as it was from 2006 to 2007. Each line has the state after its event:
 *
 *   FACILITY.EVENT: SEC.NSEC (TRACE/cpu_N), PID, TGID, NAME, BRAND, PPID, 0xFUNC, MODE { FIELDS }
 */
#pragma once

#include "base/format/sink.h"
#include "compat/lttv/lttv_filter.h"

struct lttv_options {
	const struct lttv_filter *filter; /* may be NULL */
	bool shows_status;
};

struct lttv;

/** Writes the opening line. The model must place every event; `paths` are the reader's. */
NEVER_NULL struct lttv *lttv_begin(struct sink *sink, struct model *model,
				   const struct lttv_options *options, const char *const *paths,
				   size_t path_count);
void lttv_free(struct lttv *lttv);
DEFINE_AUTO(lttv_free, struct lttv *)

/** The line of the event that the model has just taken. False if the filter leaves it out. */
bool lttv_print(struct lttv *lttv, const struct ctf_event *event);

/** Writes the closing line. */
void lttv_end(struct lttv *lttv);
