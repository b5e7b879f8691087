/*
 * Going on with a task when its link is cut. The task is a series of steps that are safe to repeat,
 * so after connecting again, with growing pauses, the step that failed is simply done again.
 */
#pragma once

#include "record/remote/link.h"
#include "record/remote/transfer.h"

struct retry_policy {
	uint64_t timeout_ns; /* how long a host may stay out of reach */
	/** Tell the user of a cut, and of its end. May be NULL. */
	void (*notify)(const char *format, ...) PRINTF_LIKE(1, 2);
};

/** One step of a task, which sets *is_done if it was the last. It must be safe to repeat. */
typedef struct error *retry_step_fn(void *context, bool *is_done);

/** Step until done. After a cut it connects again; any other error ends it. */
struct error *retry_until_done(struct link *link, const struct retry_policy *policy,
			       retry_step_fn *step, void *context);

/** Step a transfer until it is whole, and finish it. */
struct error *transfer_follow(struct transfer *transfer, struct link *link,
			      const struct retry_policy *policy);

/** Copy a trace that is stored on the host into a new folder. *transfer may be set on failure. */
struct error *transfer_fetch(struct link *link, const char *path, const char *folder,
			     const struct retry_policy *policy, struct transfer **transfer);
