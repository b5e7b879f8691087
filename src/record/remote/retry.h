/* Going on with a task across cuts of its link. */
#pragma once

#include "record/remote/link.h"
#include "record/remote/transfer.h"

struct retry_policy {
	uint64_t patience_ns; /* how long a host may stay out of reach */
	/** Tell the user of a cut, and of its end. May be NULL. */
	void (*notify)(const char *format, ...) PRINTF_LIKE(1, 2);
};

/** One step of a task, which sets *is_done at the last. It must bear being done again. */
typedef struct error *retry_step_fn(void *context, bool *is_done);

/** Step until done. A cut is mended by connecting again; any other error ends it. */
struct error *retry_until_done(struct link *link, const struct retry_policy *policy,
			       retry_step_fn *step, void *context);

/** Step a transfer until it is whole, and finish it. */
struct error *transfer_follow(struct transfer *transfer, struct link *link,
			      const struct retry_policy *policy);

/** Bring a trace that is stored on the host into a new folder. *transfer may be set on failure too.
 */
struct error *transfer_fetch(struct link *link, const char *path, const char *folder,
			     const struct retry_policy *policy, struct transfer **transfer);
