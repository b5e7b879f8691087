#include "cli/remote/connecting.h"

#include "base/format/shell.h"
#include "base/os/clock.h"
#include "base/os/signals.h"
#include "cli/command.h"
#include "cli/record/record_options.h"
#include "web/projects/hosts.h"

#include <pthread.h>

/* The first interrupt ends the command on the host, and the second ends its recording. */
#define INTERRUPTS_PASSED_ON 2

const struct retry_policy foreground_retries = { .timeout_ns = 3600 * NS_PER_SEC,
						 .notify = notice };

static struct job_signals signals;
static atomic_int interrupts_to_pass, is_cancelled;

/* Jobs in other threads see a signal only once the count has risen. */
static void add_signal(int signal)
{
	static atomic_uint begun;
	unsigned place = begun++;
	signals.numbers[place % ARRAY_SIZE(signals.numbers)] = signal;
	while (signals.count != place)
		continue;
	signals.count++;
}

static void on_other_signal(const siginfo_t *info)
{
	if (interrupts_to_pass)
		add_signal(info->si_signo);
}

static void on_interrupt(int signal)
{
	static uint64_t last_ns;
	static int count;
	if (last_ns && monotonic_ns() - last_ns < SAME_INTERRUPT_NS)
		return;
	last_ns = monotonic_ns();
	add_signal(signal);
	// A command may take SIGHUP or SIGQUIT any number of times, to reload or to show its
	// threads.
	count += signal == SIGINT || signal == SIGTERM || !interrupts_to_pass;
	is_cancelled = count > interrupts_to_pass;
}

/* An interrupt does not restart a call, so that it ends the wait for a password. */
static void take_signals(void)
{
	signals_catch(SIGNALS_UNEXPECTED, on_other_signal);
	struct sigaction action = { .sa_handler = on_interrupt };
	sigfillset(&action.sa_mask);
	for (int signal = 1; signal < NSIG; signal++)
		if (signal_is_interrupt(signal) &&
		    !(signal == SIGHUP && signal_was_ignored(signal))) // as under nohup
			sigaction(signal, &action, NULL);
}

struct error *connect_to_host(const char *name, struct link **link)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct host host;
	TRY(host_find(arena, name, &host));
	take_signals();
	AUTO(link_free)
	struct link *connected =
		link_new(&host, &(struct link_options){ .is_cancelled = &is_cancelled });
	TRY(link_connect(connected));
	*link = TAKE(connected);
	return NULL;
}

struct job *job_on(struct link *link)
{
	struct job *job = NEW(struct job);
	*job = (struct job){ .link = link, .retries = foreground_retries, .signals = &signals };
	return job;
}

void job_free(struct job *job)
{
	job_fini(job);
	link_free(job->link);
	free(job);
}

void jobs_fini(job_vector *jobs)
{
	vector_foreach(job, jobs)
		job_free(*job);
	vector_fini(jobs);
}

struct error *advise_resuming(struct error *err, const struct transfer *transfer)
{
	AUTO_JSON json_object *source =
		transfer ? transfer_source(transfer_state(transfer)->folder) : NULL;
	if (!err || !source || err->kind == ERROR_CORRUPT)
		return err;
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_FREE char *cause = err->message;
	err->message = xasprintf(
		"%s\ntracelight: what has come is kept, and the rest waits on the host: tracelight host resume %s",
		cause, shell_word(arena, transfer_state(transfer)->folder));
	return err;
}

/* A job that could not start its recording has said why, and leaves nothing. */
static void summarize(struct job *job)
{
	const struct transfer_state *state = transfer_state(job->transfer);
	json_object *totals = state->totals;
	if (!totals) {
		transfer_discard(job->transfer);
		return;
	}
	AUTO_FREE char *place = xasprintf("%s, from %s", state->label, link_host(job->link)->name);
	record_tell_totals(
		place, (struct drain_totals){ .events = member_number(totals, "events"),
					      .lost = member_number(totals, "discarded"),
					      .bytes = member_number(totals, "bytes"),
					      .has_misses = member_flag(totals, "has_misses") });
}

static void *follow(void *context)
{
	struct job *job = context;
	struct error *err = job_follow(job);
	return job->is_started ? advise_resuming(err, job->transfer) : err;
}

struct error *follow_jobs(const job_vector *jobs, int *status)
{
	AUTO_FREE pthread_t *threads = xcalloc(jobs->count, sizeof(*threads));
	interrupts_to_pass = INTERRUPTS_PASSED_ON;
	size_t started = 0;
	int failure = 0;
	while (started < jobs->count &&
	       !(failure = pthread_create(&threads[started], NULL, follow, jobs->items[started])))
		started++;

	struct error *err = failure ? error_os(failure, "starting a thread") : NULL;
	for (size_t i = 0; i < started; i++) {
		struct job *job = jobs->items[i];
		void *outcome;
		pthread_join(threads[i], &outcome);
		if (outcome && err)
			notice("%s", err->message);
		err = error_first(outcome, err);
		if (!outcome && job->transfer)
			summarize(job);
		*status = *status ?: job->status;
	}
	if (err)
		*status = 0;
	return err;
}

struct error *fetch_trace(struct link *link, const char *path, const char *folder)
{
	AUTO(transfer_close) struct transfer *transfer = NULL;
	struct error *err = transfer_fetch(link, path, folder, &foreground_retries, &transfer);
	if (!err && transfer_state(transfer)->was_cut_short)
		notice("%s was not finished on %s; this is what it held so far", path,
		       link_host(link)->name);
	return advise_resuming(err, transfer);
}
