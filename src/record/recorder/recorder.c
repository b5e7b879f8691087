#include "record/recorder/recorder.h"

#include "base/os/clock.h"
#include "record/recorder/consumers.h"
#include "record/recorder/pace.h"
#include "record/recorder/source.h"
#include "record/recorder/spool.h"
#include "record/recorder/user/hub_link.h"
#include "trace/gaps.h"

/* A daemon's session that has had no event for so long is polled only as often as this. */
#define DOZE_NS NS_PER_SEC

/*
 * A trace is declared complete up to this long before a poll began. That is far more than a commit
 * takes to become visible, and than the error in converting its time.
 */
#define COMPLETENESS_MARGIN_NS NS_PER_MS

/* How many times to come back for kernel writers that were part way through. */
#define LAST_PASS_TRIES 1000

/* A source that has been opened, or tried: for the kernel, a collector, or one hub. */
struct source_entry {
	const struct channel *channel;
	const struct hub_link *hub;
	struct source *source; /* NULL if it was left out */
};

struct recorder {
	const struct session_config *session;
	struct folder *folder;
	struct consumers *consumers;
	struct hub_set hubs;
	VECTOR(struct source_entry) entries;
	bool is_started, has_child;
	bool has_rotated;
	bool is_cut_short;   /* by a write that failed */
	uint64_t stirred_ns; /* when there was last an event or a change */
	struct spool_gauge spool;
	bool is_spool_full, spool_was_full;
};

#define for_each_source(source, recorder)            \
	vector_foreach(entry_, &(recorder)->entries) \
		for (struct source *source = entry_->source; source; source = NULL)

/* Taking the first of several programs off a tracepoint makes the kernel wait for about 50 ms. */
#define for_each_source_backwards(source, recorder)                                           \
	for (size_t left_ = (recorder)->entries.count; left_-- > 0;)                          \
		for (struct source *source = (recorder)->entries.items[left_].source; source; \
		     source = NULL)

static bool has_entry(const struct recorder *recorder, const struct channel *channel,
		      const struct hub_link *hub)
{
	vector_foreach(entry, &recorder->entries)
		if (entry->channel == channel && entry->hub == hub)
			return true;
	return false;
}

void source_leave_out(const struct session_config *session, struct folder *folder,
		      const struct channel *channel, const struct error *why)
{
	const struct dtracelet *instrument = channel->instrument;
	session->notify("leaving out %s: %s", instrument ? instrument->id : "the kernel's events",
			why->message);
	if (instrument)
		folder_leave_out(folder, instrument_source(instrument), why->message);
	vector_foreach(rule, &channel->rules)
		folder_leave_out(folder,
				 rule->kind == RULE_SYSCALL ? SOURCE_SYSCALLS : SOURCE_KERNEL,
				 why->message);
}

static struct error *open_source(struct recorder *recorder, const struct channel *channel,
				 struct hub_link *hub)
{
	const struct session_config *session = recorder->session;
	struct source_entry entry = { .channel = channel, .hub = hub };
	if (has_entry(recorder, channel, hub))
		return NULL;
	AUTO(error_free)
	struct error *err =
		hub ? user_source_open(session, channel, recorder->folder, hub, &entry.source)
		: channel->instrument
			? collector_source_open(session, channel, recorder->folder, &recorder->hubs,
						&entry.source)
			: kernel_source_open(session, channel, recorder->folder, &entry.source);
	if (err && !hub && channel->is_implied && (err->kind == ERROR_OS || channel->instrument))
		source_leave_out(session, recorder->folder, channel, err);
	else if (err && hub && hub->owner != geteuid())
		folder_miss(recorder->folder, SOURCE_TRACEPOINTS, 0, NULL,
			    "the programs of user %u are left out: %s", hub->owner, err->message);
	else if (err)
		return TAKE(err);
	vector_push(&recorder->entries, entry);
	return NULL;
}

static struct error *find_hubs(struct recorder *recorder)
{
	size_t known = recorder->hubs.links.count;
	TRY(hub_set_fill(&recorder->hubs, recorder->session->scope, recorder->session->pid));
	for (size_t i = known; known && recorder->is_started && i < recorder->hubs.links.count; i++)
		folder_warn(
			recorder->folder,
			"user %u's first program was found as it ran; its first few milliseconds may be missing, uncounted",
			recorder->hubs.links.items[i]->owner);
	return NULL;
}

static struct error *open_sources(struct recorder *recorder)
{
	vector_foreach(channel, &recorder->session->channels) {
		if ((*channel)->domain == DOMAIN_KERNEL || (*channel)->instrument) {
			TRY(open_source(recorder, *channel, NULL));
			continue;
		}
		TRY(find_hubs(recorder));
		vector_foreach(hub, &recorder->hubs.links)
			TRY(open_source(recorder, *channel, *hub));
	}
	return NULL;
}

static bool writes_as_it_goes(const struct recorder *recorder)
{
	return recorder->session->mode == MODE_NORMAL;
}

static struct error *update_source(struct recorder *recorder, struct source *source)
{
	bool was_active = source->is_active;
	source->poll_ns = BUSY_POLL_NS;
	source->has_siblings = recorder->hubs.links.count > 1;
	source->is_active = recorder->is_started && source->channel->is_enabled;
	if (source->is_active && !was_active && recorder->session->mode != MODE_SNAPSHOT) {
		drain_calibrate(source->drain);
		if (!source->complete_ns) {
			source->complete_ns = monotonic_ns();
			drain_flush(source->drain, source->complete_ns, 0);
		}
	}
	struct error *err = source->operations->update(source);
	if (err)
		source->is_active &= was_active;
	else if (source->is_active && !was_active && writes_as_it_goes(recorder))
		source->operations->dump_state(source);
	return err;
}

static void cover_source(struct source *source, struct arena *arena, struct coverage_period *period)
{
	size_t first = period->rules.count;
	source->operations->cover(source, arena, period);
	const struct tracker *trackers = source->session->trackers[source->channel->domain];
	for (size_t i = first; i < period->rules.count; i++)
		for (int id = 0; id < TRACKED_ID_COUNT; id++)
			period->rules.items[i].is_tracked |= trackers[id].is_limited;
}

static void update_coverage(struct recorder *recorder)
{
	// Until there is a command, nothing is traced, and instruments have yet to start or fail.
	if (recorder->session->scope == SCOPE_CHILDREN && !recorder->has_child)
		return;
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_FINI(coverage_period) period = { .begin_ns = (int64_t)monotonic_ns() };
	for_each_source(source, recorder)
		if (source->is_active)
			cover_source(source, arena, &period);
	folder_cover(recorder->folder, &period);
}

struct error *recorder_update(struct recorder *recorder)
{
	struct error *err = open_sources(recorder);
	for_each_source(source, recorder)
		err = error_first(err, update_source(recorder, source));
	update_coverage(recorder);
	recorder->stirred_ns = monotonic_ns();
	return err;
}

struct error *recorder_open(const struct session_config *session, struct recorder **out)
{
	AUTO(recorder_close) struct recorder *recorder = NEW(struct recorder);
	recorder->session = session;
	recorder->hubs.are_listened_to = session->is_in_daemon;
	recorder->folder = folder_new(session->name);
	folder_keep_spans(recorder->folder, session->span_rules);
	folder_keep_instruments(recorder->folder, &session->instruments);
	recorder->consumers = consumers_new();
	if (writes_as_it_goes(recorder))
		TRY(folder_begin(recorder->folder, session->path, session->appends));
	struct error *err = recorder_update(recorder) ?: folder_flush(recorder->folder);
	if (err) {
		recorder_discard(recorder);
		return err;
	}
	*out = TAKE(recorder);
	return NULL;
}

void recorder_close(struct recorder *recorder)
{
	consumers_free(recorder->consumers);
	for_each_source_backwards(source, recorder)
		source_close(source);
	vector_fini(&recorder->entries);
	hub_set_fini(&recorder->hubs);
	folder_free(recorder->folder);
	free(recorder);
}

void recorder_discard(struct recorder *recorder)
{
	error_free(folder_discard(recorder->folder, false));
}

const char *recorder_id(const struct recorder *recorder)
{
	return folder_id(recorder->folder);
}

const char *recorder_path(const struct recorder *recorder)
{
	return folder_path(recorder->folder);
}

static void read_rings(void *context)
{
	const struct recorder *recorder = context;
	for_each_source(source, recorder)
		drain_read(source->drain);
}

/* Returns false if some committed records are still to be read. */
static bool read_all(struct recorder *recorder, bool is_last)
{
	for_each_source(source, recorder)
		if (source->operations->fill)
			source->operations->fill(source);
	// Even with nothing to read, or the next event would be interpolated across a long silence.
	for_each_source(source, recorder)
		drain_calibrate(source->drain);
	bool is_held_back = recorder->is_spool_full && !is_last;
	bool reads = recorder->session->mode != MODE_SNAPSHOT && !is_held_back;

	struct drain_backlog sum = { 0 };
	for_each_source(source, recorder) {
		struct drain_backlog backlog =
			reads ? drain_survey(source->drain, is_last) : (struct drain_backlog){ 0 };
		pace_polls(source, backlog);
		sum.bytes += backlog.bytes;
		sum.rings += backlog.rings;
		sum.pressed_rings += backlog.pressed_rings;
	}
	pace_priority(sum);
	if (!sum.rings)
		return !is_held_back;

	recorder->stirred_ns = monotonic_ns();
	consumers_run(recorder->consumers, pace_consumers(sum, recorder->session->consumer_count),
		      read_rings, recorder);
	for_each_source(source, recorder)
		is_held_back |= drain_is_held_back(source->drain);
	return !is_held_back;
}

static uint64_t flush_interval_ns(const struct source *source)
{
	return source->channel->flush_interval_ns ?: FLUSH_INTERVAL_NS;
}

/* Flushes the sources whose timer is up at `now_ns`, or all of them if that is 0. */
static void flush_sources(struct recorder *recorder, uint64_t now_ns, uint64_t complete_ns)
{
	uint64_t all_complete_ns = UINT64_MAX;
	bool has_flushed = false;
	for_each_source(source, recorder) {
		if (!now_ns || now_ns - source->flushed_ns >= flush_interval_ns(source)) {
			uint64_t unplaced_lost = source->operations->maintain(source);
			uint64_t written_ns =
				recorder->session->mode == MODE_SNAPSHOT
					? complete_ns
					: drain_flush(source->drain, complete_ns, unplaced_lost);
			if (!now_ns)
				drain_wait(source->drain);
			source->flushed_ns = now_ns ?: complete_ns;
			source->complete_ns =
				MAX(source->complete_ns, now_ns ? written_ns : complete_ns);
			has_flushed = true;
		}
		all_complete_ns = MIN(all_complete_ns, source->complete_ns);
	}
	if (has_flushed)
		folder_mark_complete(recorder->folder, all_complete_ns);
}

/* The stream that found no room may be large, and the others, which name its functions, small. */
static struct error *take_write_error(struct recorder *recorder)
{
	if (!folder_has_error(recorder->folder))
		return NULL;
	read_all(recorder, true);
	flush_sources(recorder, 0, 0);
	struct error *err = folder_take_error(recorder->folder);
	recorder->is_cut_short = true;
	folder_warn(
		recorder->folder,
		"recording ended early, at a different moment on each CPU, and later events are not counted: %s",
		err->message);
	return err;
}

/* After a write has failed, all others are dropped until the folder begins afresh. */
static struct error *check_can_write(const struct recorder *recorder)
{
	return recorder->is_cut_short && writes_as_it_goes(recorder)
		       ? error_new(
				 ERROR_FAILED,
				 "an earlier write to %s failed, so nothing can be added to it; rotate or clear the session",
				 folder_path(recorder->folder))
		       : NULL;
}

/* Everything committed before the call is then in the files. */
static struct error *catch_up(struct recorder *recorder)
{
	uint64_t start_ns = monotonic_ns();
	for (int tries = 1; !read_all(recorder, true); tries++) {
		if (tries == LAST_PASS_TRIES) {
			folder_warn(
				recorder->folder,
				"a kernel buffer could not be read to its end; its last events are missing");
			break;
		}
		usleep(BUSY_POLL_NS / NS_PER_US);
	}
	flush_sources(recorder, 0,
		      recorder->is_started ? start_ns - COMPLETENESS_MARGIN_NS : start_ns);
	return take_write_error(recorder);
}

static void check_spool(struct recorder *recorder)
{
	const struct session_config *session = recorder->session;
	if (!session->spool_size || !writes_as_it_goes(recorder))
		return;
	recorder->is_spool_full =
		spool_is_full(&recorder->spool, session->path, session->spool_size,
			      recorder_totals(recorder, NULL).bytes);
	recorder->spool_was_full |= recorder->is_spool_full;
	for_each_source(source, recorder)
		source->is_output_full =
			recorder->is_spool_full && source->channel->blocks_by_default;
}

/*
 * The first call only asks for the doorbell, so that a poll follows for a writer that was just too
 * early to see that. A spool's reader merges it with other hosts' by how far it is complete.
 */
static bool may_doze(struct recorder *recorder, uint64_t now_ns)
{
	const struct session_config *session = recorder->session;
	if (!session->is_in_daemon || session->mode == MODE_SNAPSHOT || session->spool_size ||
	    now_ns < recorder->stirred_ns + DOZE_NS)
		return false;
	bool is_quiet = true;
	for_each_source(source, recorder)
		is_quiet &= source->operations->doze && source->operations->doze(source);
	return is_quiet;
}

struct error *recorder_poll(struct recorder *recorder, uint64_t *wait_ns)
{
	TRY(check_can_write(recorder));
	if (hub_set_has_changed(&recorder->hubs))
		TRY(recorder_update(recorder));
	check_spool(recorder);
	if (!recorder->is_spool_full)
		hub_set_arm_doorbell(&recorder->hubs);
	uint64_t start_ns = monotonic_ns();
	bool is_whole = read_all(recorder, false);
	flush_sources(recorder, start_ns, is_whole ? start_ns - COMPLETENESS_MARGIN_NS : 0);

	uint64_t poll_ns = is_whole		     ? FLUSH_INTERVAL_NS
			   : recorder->is_spool_full ? IDLE_POLL_NS
						     : BUSY_POLL_NS;
	for_each_source(source, recorder) {
		uint64_t flush_ns = flush_interval_ns(source) - (start_ns - source->flushed_ns);
		poll_ns = MIN(poll_ns, MIN(source->poll_ns, MAX(flush_ns, BUSY_POLL_NS)));
	}
	if (is_whole && may_doze(recorder, start_ns))
		poll_ns = DOZE_NS;
	*wait_ns = poll_ns - MIN(monotonic_ns() - start_ns, poll_ns);
	return take_write_error(recorder);
}

void recorder_wait(struct recorder *recorder, uint64_t wait_ns)
{
	// The caller has signals and processes to look after.
	if (wait_ns)
		hub_set_wait(&recorder->hubs, MIN(wait_ns, IDLE_POLL_NS));
}

struct error *recorder_start(struct recorder *recorder)
{
	TRY(check_can_write(recorder));
	recorder->is_started = true;
	struct error *err = recorder_update(recorder);
	return err ? error_first(err, recorder_stop(recorder)) : NULL;
}

struct error *recorder_attach_child(struct recorder *recorder, pid_t child)
{
	for_each_source(source, recorder)
		if (source->operations->attach_child)
			TRY(source->operations->attach_child(source, child));
	recorder->has_child = true;
	update_coverage(recorder);
	return NULL;
}

struct error *recorder_stop(struct recorder *recorder)
{
	struct error *err = NULL;
	recorder->is_started = false;
	for_each_source_backwards(source, recorder)
		err = error_first(err, update_source(recorder, source));
	update_coverage(recorder);
	return error_first(err, catch_up(recorder));
}

struct error *recorder_finish(struct recorder *recorder)
{
	struct error *err = recorder_stop(recorder);
	for_each_source(source, recorder)
		if (source->operations->review)
			err = error_first(err, source->operations->review(source));
	if (recorder->spool_was_full && recorder_totals(recorder, NULL).lost)
		folder_warn(
			recorder->folder,
			"events were lost, and counted, while the link was cut or slow and the spool was full; a larger --spool-size lasts longer");
	AUTO_FREE char *last_chunk = NULL;
	if (recorder->has_rotated)
		err = error_first(err, folder_archive(recorder->folder, false, &last_chunk));
	recorder->has_rotated = false;
	return err;
}

static struct error *begin_chunk(struct recorder *recorder)
{
	recorder->is_cut_short = false;
	for_each_source(source, recorder) {
		drain_restart_files(source->drain);
		if (source->is_active)
			source->operations->dump_state(source);
	}
	return folder_flush(recorder->folder);
}

struct error *recorder_clear(struct recorder *recorder)
{
	TRY(catch_up(recorder));
	for_each_source(source, recorder)
		drain_skip(source->drain);
	if (!writes_as_it_goes(recorder))
		return NULL;
	TRY(folder_discard(recorder->folder, true));
	return begin_chunk(recorder);
}

struct error *recorder_rotate(struct recorder *recorder, char **path)
{
	if (!writes_as_it_goes(recorder))
		return error_new(ERROR_FAILED,
				 "only a session that writes as it goes can be rotated");
	TRY(catch_up(recorder));
	AUTO_FREE char *archive = NULL;
	TRY(folder_archive(recorder->folder, true, &archive));
	recorder->has_rotated = true;
	TRY(begin_chunk(recorder));
	*path = TAKE(archive);
	return NULL;
}

struct error *recorder_snapshot(struct recorder *recorder, const struct snapshot_request *request)
{
	if (recorder->session->mode != MODE_SNAPSHOT)
		return error_new(ERROR_FAILED,
				 "only a session in snapshot mode keeps its events for snapshots");
	TRY(folder_begin(recorder->folder, request->path, false));

	size_t rings = 0;
	for_each_source(source, recorder)
		rings += drain_rings_in_use(source->drain);
	struct drain_window window = { .begin_ns = request->begin_ns, .end_ns = request->end_ns };
	if (request->size_limit && rings)
		window.bytes_per_ring = MAX(request->size_limit / rings, 1);

	bool is_whole = true;
	for_each_source(source, recorder) {
		uint64_t unplaced_lost = source->operations->maintain(source),
			 now_ns = monotonic_ns();
		is_whole &= drain_copy(source->drain, &window);
		source->operations->dump_state(source);
		drain_flush(source->drain, MIN(now_ns, window.end_ns ?: UINT64_MAX), unplaced_lost);
	}
	if (!is_whole)
		folder_note(
			recorder->folder,
			"this is a snapshot of the latest events: earlier ones were not kept, and are not counted");
	struct error *err = folder_flush(recorder->folder);
	folder_end(recorder->folder);
	return err;
}

struct drain_totals recorder_totals(const struct recorder *recorder, const struct channel *channel)
{
	struct drain_totals sum = { .is_cut_short = recorder->is_cut_short };
	for_each_source(source, recorder) {
		if (channel && source->channel != channel)
			continue;
		struct drain_totals totals = drain_totals(source->drain);
		sum.events += totals.events;
		sum.lost += totals.lost;
		sum.unplaced_lost += totals.unplaced_lost;
		sum.bytes += totals.bytes;
	}
	vector_foreach(miss, &folder_misses(recorder->folder)->misses)
		sum.has_misses |= !miss->is_left_out;
	return sum;
}

void recorder_list_warnings(const struct recorder *recorder, struct arena *arena,
			    string_vector *warnings)
{
	vector_foreach(warning, folder_warnings(recorder->folder))
		vector_push(warnings, *warning);
	coverage_describe_misses(folder_misses(recorder->folder), arena, warnings);
}
