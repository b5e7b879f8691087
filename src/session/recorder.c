#include "session/recorder.h"

#include "ring/hub.h"
#include "ring/ticks.h"
#include "session/domain.h"

#include <errno.h>

#define BUSY_POLL_NS NS_PER_MS
#define IDLE_POLL_NS (10 * NS_PER_MS)
#define FLUSH_INTERVAL_NS (100 * NS_PER_MS)

/* Far more than a commit takes to become visible, or than calibration can be out. */
#define COMPLETENESS_MARGIN_NS NS_PER_MS

/* How many times to come back for kernel writers that were part way through at the end. */
#define LAST_PASS_TRIES 1000

struct recorder {
	struct folder *folder;
	VECTOR(struct domain *) domains;
	uint32_t *doorbell;
	uint32_t unheard_doorbell;
	uint64_t poll_ns;
	uint64_t flushed_ns;
};

static struct error *check_contexts(const struct recording_settings *settings)
{
	unsigned domains = (settings->tracepoints.count ? 1U << DOMAIN_USER : 0) |
			   (settings->syscalls.count ? 1U << DOMAIN_KERNEL : 0);
	vector_foreach(name, &settings->channel.contexts)
		TRY(context_check(*name, domains));
	return NULL;
}

static struct error *open_domains(struct recorder *recorder,
				  const struct recording_settings *settings)
{
	struct domain *domain;
	if (settings->syscalls.count) {
		AUTO(error_free)
		struct error *err = kernel_domain_open(settings, recorder->folder, &domain);
		if (!err)
			vector_push(&recorder->domains, domain);
		else if (settings->is_default && err->kind == ERROR_OS)
			settings->notify("leaving out system calls: %s", err->message);
		else
			return TAKE(err);
	}
	if (settings->tracepoints.count) {
		TRY(user_domain_open(settings, recorder->folder, &domain));
		vector_push(&recorder->domains, domain);
		recorder->doorbell = domain->doorbell;
	}
	vector_foreach(opened, &recorder->domains) {
		trace_writer_flush((*opened)->trace);
		TRY(trace_writer_take_error((*opened)->trace));
	}
	return NULL;
}

struct error *recorder_open(const struct recording_settings *settings, struct recorder **out)
{
	TRY(check_contexts(settings));
	AUTO(recorder_close) struct recorder *recorder = NEW(struct recorder);
	recorder->doorbell = &recorder->unheard_doorbell;
	recorder->poll_ns = BUSY_POLL_NS;
	TRY(folder_create(settings->path, &recorder->folder));
	struct error *err = open_domains(recorder, settings);
	if (err) {
		recorder_discard(recorder);
		return err;
	}
	recorder->flushed_ns = monotonic_ns();
	*out = TAKE(recorder);
	return NULL;
}

void recorder_close(struct recorder *recorder)
{
	vector_foreach(domain, &recorder->domains)
		domain_close(*domain);
	vector_fini(&recorder->domains);
	if (recorder->folder)
		folder_close(recorder->folder);
	free(recorder);
}

void recorder_discard(struct recorder *recorder)
{
	folder_discard(recorder->folder);
}

static struct drain_pass read_all(struct recorder *recorder, bool is_last)
{
	struct drain_pass pass = { 0 };
	vector_foreach(domain, &recorder->domains)
		drain_read((*domain)->drain, is_last, &pass);
	return pass;
}

static void flush_all(struct recorder *recorder, uint64_t complete_ns)
{
	vector_foreach(domain, &recorder->domains)
		drain_flush((*domain)->drain, complete_ns, (*domain)->operations->tend(*domain));
	if (complete_ns)
		folder_mark_complete(recorder->folder, complete_ns);
}

static struct error *take_write_error(struct recorder *recorder)
{
	struct error *err = NULL;
	vector_foreach(domain, &recorder->domains)
		err = error_first(err, trace_writer_take_error((*domain)->trace));
	if (err)
		folder_warn(recorder->folder,
			    "recording ended early, and later events are not counted: %s",
			    err->message);
	return err;
}

struct error *recorder_step(struct recorder *recorder)
{
	// Set before reading, so that a writer who fills a ring meanwhile cuts the sleep short.
	__atomic_store_n(recorder->doorbell, 1, __ATOMIC_SEQ_CST);
	uint64_t start_ns = monotonic_ns();
	struct drain_pass pass = read_all(recorder, false);
	if (start_ns - recorder->flushed_ns >= FLUSH_INTERVAL_NS) {
		flush_all(recorder, pass.was_held_back ? 0 : start_ns - COMPLETENESS_MARGIN_NS);
		recorder->flushed_ns = start_ns;
	}
	TRY(take_write_error(recorder));

	recorder->poll_ns = pass.bytes || pass.was_held_back
				    ? BUSY_POLL_NS
				    : MIN(2 * recorder->poll_ns, IDLE_POLL_NS);
	uint64_t spent_ns = monotonic_ns() - start_ns;
	if (spent_ns < recorder->poll_ns)
		futex_wait(recorder->doorbell, 1, recorder->poll_ns - spent_ns);
	return NULL;
}

struct error *recorder_finish(struct recorder *recorder)
{
	vector_foreach(domain, &recorder->domains)
		(*domain)->operations->stop(*domain);
	for (int tries = 1; read_all(recorder, true).was_held_back; tries++) {
		if (tries == LAST_PASS_TRIES) {
			folder_warn(
				recorder->folder,
				"a kernel buffer was still being written at the end; its last events are missing");
			break;
		}
		usleep(BUSY_POLL_NS / NS_PER_US);
	}
	flush_all(recorder, monotonic_ns());

	struct error *err = take_write_error(recorder);
	vector_foreach(domain, &recorder->domains)
		if ((*domain)->operations->review)
			err = error_first(err, (*domain)->operations->review(*domain));
	return err;
}

struct drain_totals recorder_totals(const struct recorder *recorder)
{
	struct drain_totals sum = { 0 };
	vector_foreach(domain, &recorder->domains) {
		struct drain_totals totals = drain_totals((*domain)->drain);
		sum.events += totals.events;
		sum.lost += totals.lost;
		sum.bytes += totals.bytes;
	}
	return sum;
}

const string_vector *recorder_warnings(const struct recorder *recorder)
{
	return folder_warnings(recorder->folder);
}
