#include "record/remote/retry.h"

#include "base/format/units.h"
#include "base/os/clock.h"
#include "trace/side_files.h"

#include <fcntl.h>

#define FIRST_PAUSE_NS (20 * NS_PER_MS)
#define LONGEST_PAUSE_NS (5 * NS_PER_SEC)
#define BUSY_POLL_NS (50 * NS_PER_MS)
#define IDLE_POLL_NS (500 * NS_PER_MS)

/* Connections in a row that were cut before one step was through. */
#define FAILED_STEP_LIMIT 10

static struct error *pause_for(struct link *link, uint64_t pause_ns)
{
	const atomic_int *is_cancelled = link_options(link)->is_cancelled;
	for (uint64_t end_ns = monotonic_ns() + pause_ns; !is_cancelled || !*is_cancelled;
	     usleep(FIRST_PAUSE_NS / NS_PER_US))
		if (monotonic_ns() >= end_ns)
			return NULL;
	return error_new(ERROR_FAILED, "%s: interrupted", link_host(link)->name);
}

/* `folder` is that of a transfer, or -1. Another receiver may finish it, or the user remove it. */
static bool awaits_more(int folder)
{
	return folder < 0 || faccessat(folder, ORIGIN_FILE, F_OK, 0) == 0;
}

static struct error *reconnect(struct link *link, const struct retry_policy *policy, int folder)
{
	uint64_t start_ns = monotonic_ns();
	for (uint64_t pause_ns = FIRST_PAUSE_NS;; pause_ns = MIN(2 * pause_ns, LONGEST_PAUSE_NS)) {
		if (!awaits_more(folder))
			return NULL;
		struct error *err = link_connect(link);
		if (!err && policy->notify)
			policy->notify("%s: connected again after %s", link_host(link)->name,
				       format_duration(monotonic_ns() - start_ns).text);
		if (!err || err->kind != ERROR_OS || monotonic_ns() - start_ns > policy->timeout_ns)
			return err;
		error_free(err);
		TRY(pause_for(link, pause_ns));
	}
}

static struct error *retry(struct link *link, const struct retry_policy *policy,
			   retry_step_fn *step, void *context, int folder)
{
	int failures = 0;
	for (bool is_done = false; !is_done;) {
		AUTO(error_free) struct error *err = step(context, &is_done);
		failures = err ? failures + 1 : 0;
		if (!err)
			continue;
		if (!error_is_cut(err) || failures > FAILED_STEP_LIMIT)
			return TAKE(err);
		if (policy->notify)
			policy->notify("%s; connecting again", err->message);
		TRY(reconnect(link, policy, folder));
		is_done = !awaits_more(folder);
		if (is_done && faccessat(folder, SIDE_FOLDER, F_OK, 0) < 0)
			return error_new(ERROR_FAILED, "the trace's folder was removed");
	}
	return NULL;
}

struct error *retry_until_done(struct link *link, const struct retry_policy *policy,
			       retry_step_fn *step, void *context)
{
	return retry(link, policy, step, context, -1);
}

struct following {
	struct transfer *transfer;
	struct link *link;
	uint64_t pause_ns;
};

static struct error *follow_step(void *context, bool *is_done)
{
	struct following *following = context;
	const struct transfer_state *state = transfer_state(following->transfer);
	TRY(transfer_step(following->transfer));
	*is_done = state->is_whole;
	if (state->is_whole)
		return transfer_finish(following->transfer);
	following->pause_ns = state->is_moving
				      ? BUSY_POLL_NS
				      : MIN(following->pause_ns + BUSY_POLL_NS, IDLE_POLL_NS);
	return state->is_behind ? NULL : pause_for(following->link, following->pause_ns);
}

struct error *transfer_follow(struct transfer *transfer, struct link *link,
			      const struct retry_policy *policy)
{
	return retry(link, policy, follow_step,
		     &(struct following){ .transfer = transfer, .link = link },
		     transfer_folder(transfer));
}

struct error *transfer_fetch(struct link *link, const char *path, const char *folder,
			     const struct retry_policy *policy, struct transfer **transfer)
{
	AUTO_JSON json_object *source = json_object_new_object();
	member_set_text(source, "path", path);
	TRY(transfer_begin(link, folder, source, transfer));
	struct error *err = transfer_follow(*transfer, link, policy);
	if (err)
		transfer_discard(*transfer);
	return err;
}
