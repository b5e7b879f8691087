/*
 * LTTV's filter expressions, such as `event.facility=user_generic & state.pid!=327`: comparisons
 * joined by `!`, `&`, `^` and `|`, in that order of precedence, and parentheses.
 */
#pragma once

#include "analysis/model/model.h"

enum {
	LTTV_FILTER_MAX_BYTES = 4096,
	LTTV_FILTER_MAX_DEPTH = 64,
};

/** The columns of a line of LTTV's dump, which are also what its filters test. */
struct lttv_columns {
	const struct ctf_event *event;
	const char *facility, *event_name;
	int64_t cpu, pid, tgid, ppid;
	const char *name, *brand, *mode, *status;
};

struct lttv_filter;

/** The filter lives in the arena. Fails with ERROR_USAGE. */
struct error *lttv_filter_parse(struct arena *arena, const char *text,
				const struct lttv_filter **out);
bool lttv_filter_matches(const struct lttv_filter *filter, const struct lttv_columns *columns);
