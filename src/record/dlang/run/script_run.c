#include "record/dlang/run/script_run.h"

#include "arch/instruction.h"
#include "base/format/units.h"
#include "base/os/clock.h"
#include "record/dlang/providers/provider.h"
#include "record/dlang/run/interpreter.h"
#include "record/dlang/run/tail_calls.h"
#include "record/kernel/unseen_io.h"

#include <bpf/bpf.h>
#include <signal.h>

#define BUSY_POLL_NS NS_PER_MS
#define IDLE_POLL_NS (10 * NS_PER_MS)
#define IDLE_POLL_WITH_STACKS_NS (3 * NS_PER_MS) /* a burst of them fills bufsize in 8 ms */
#define MERGE_INTERVAL_NS (100 * NS_PER_MS)
#define MERGES_PER_AGGSIZE 8
#define DROP_INTERVAL_NS NS_PER_SEC
#define SETTLE_WAIT_US 200

/* After a stall, how many overdue ticks fire before the rings are read again. */
#define TICKS_PER_POLL 256

struct ticker {
	const struct probe *probe;
	uint64_t due_ns;
};

struct script_run {
	struct script *script;
	struct run_settings settings;
	struct loaded_script loaded;
	struct record_queue queue;
	struct interpreter interpreter;
	VECTOR(struct ticker) tickers;
	bool is_stopped, has_read;
	uint32_t seen_code_count, seen_target_count;
	uint64_t merge_ns, drops_ns;	    /* when each is due */
	uint64_t merged_bytes;		    /* aggregated_bytes at the last merge */
	struct drop_counts *reported_drops; /* by CPU */
	struct map reported_unseen_io;
};

static void report_miss(const struct script_run *run, pid_t pid, const char *program,
			const char *reason)
{
	const struct run_settings *settings = &run->settings;
	AUTO_FREE char *message =
		pid ? xasprintf("%s (%d): %s", program, pid, reason) : xstrdup(reason);
	if (settings->on_miss)
		settings->on_miss(settings->context, pid, program, reason);
	else
		settings->on_fault(settings->context, message);
}

static void report_missed_wakeups(const struct script_run *run)
{
	uint32_t count = run->loaded.state->missed_wakeups;
	AUTO_FREE char *reason = xasprintf("the kernel left out at least %s wake-up%s",
					   format_count(count).text, count == 1 ? "" : "s");
	if (count)
		report_miss(run, 0, NULL, reason);
}

static void report_warnings(struct script_run *run)
{
	vector_foreach(warning, &run->loaded.sites.warnings)
		report_miss(run, 0, NULL, *warning);
	run->loaded.sites.warnings.count = 0;
}

static struct error *enable_new_probes(struct script_run *run)
{
	struct error *err = attach_probes(&run->loaded);
	report_warnings(run);
	return err;
}

static void enable_late_probes(struct script_run *run)
{
	AUTO(error_free) struct error *err = enable_new_probes(run);
	if (err)
		report_miss(run, 0, NULL, err->message);
}

static void follow_new_targets(struct script_run *run)
{
	if (run->seen_target_count == run->loaded.state->new_target_count)
		return;
	run->seen_target_count = run->loaded.state->new_target_count;
	tail_calls_follow_new(&run->loaded);
	enable_late_probes(run);
}

/* Each process is taken off the list first, so one that maps more meanwhile is listed again. */
static void probe_new_code(struct script_run *run)
{
	volatile struct script_state *state = run->loaded.state;
	if (run->seen_code_count == state->new_code_count)
		return;
	run->seen_code_count = state->new_code_count;
	int map = probes_map_fd(run->loaded.probes, "new_code");
	for (pid_t pid; bpf_map_get_next_key(map, NULL, &pid) == 0;) {
		bpf_map_delete_elem(map, &pid);
		if (!run->is_stopped) {
			match_process_probes(run->script, pid);
			enable_late_probes(run);
		}
		if (state->holds_processes)
			kill(pid, SIGCONT);
	}
}

/* Has BPF report new code. We stop only our own child for it, since another parent would notice. */
static void watch_code(struct script_run *run)
{
	const struct run_settings *settings = &run->settings;
	volatile struct script_state *state = run->loaded.state;
	pid_t only = -1;
	vector_foreach(clause, &run->script->clauses)
		vector_foreach(description, &(*clause)->descriptions)
			if (description->is_of_processes)
				only = only < 0 || only == description->pid ? description->pid : 0;
	pid_t child = settings->awaits_exec ? settings->tree : settings->child;
	state->watches_code = only >= 0;
	state->watched_pid = only;
	state->holds_processes = child && (only == child || settings->tree == child);
}

static void set_active(struct script_run *run, bool is_active)
{
	__atomic_store_n(&probes_control(run->loaded.probes)->is_active, is_active,
			 __ATOMIC_SEQ_CST);
}

struct error *script_run_start(struct script *script, const struct run_settings *settings,
			       struct script_run **out)
{
	TRY(script_find_probes(script, settings->tree ?: script->target));
	if (script_probes_processes(script)) {
		TRY(instruction_decoder_open());
		script->hooks |= HOOK_BIT(HOOK_NEW_LIBRARY);
	}
	if (script_probes_processes(script) || settings->awaits_exec)
		script->hooks |= HOOK_BIT(HOOK_NEW_PROGRAM);
	if (script->hooks & HOOK_BIT(HOOK_WAKEUP))
		script->hooks |= HOOK_BIT(HOOK_WAKEUP_AUDIT);

	AUTO(script_run_close) struct script_run *run = NEW(struct script_run);
	run->script = script;
	run->settings = *settings;
	TRY(script_load(script, settings->tree, &run->loaded));
	record_queue_init(&run->queue, &run->loaded);
	interpreter_init(&run->interpreter, &run->loaded, &run->settings);
	run->reported_drops = xcalloc(run->loaded.cpu_count, sizeof(*run->reported_drops));
	watch_code(run);
	TRY(attach_hooks(&run->loaded));
	TRY(enable_new_probes(run));

	loaded_fire(&run->loaded, HOOK_BEGIN, 0);
	if (settings->awaits_exec)
		run->loaded.state->awaits_exec = true;
	else
		set_active(run, !run->loaded.state->has_exited);
	uint64_t now_ns = monotonic_ns();
	vector_foreach(probe, &script->probes)
		if ((*probe)->hook == HOOK_TICK)
			vector_push(&run->tickers,
				    (struct ticker){ *probe, now_ns + (*probe)->number });
	*out = TAKE(run);
	return NULL;
}

/*
 * Returns when the next tick is due. We fire ticks ourselves, since the kernel would skip a timer's
 * program while we read a map.
 */
static uint64_t fire_ticks(struct script_run *run, uint64_t now_ns)
{
	for (int count = 0;; count++) {
		struct ticker *next = NULL;
		vector_foreach(ticker, &run->tickers)
			if (!next || ticker->due_ns < next->due_ns)
				next = ticker;
		if (!next || next->due_ns > now_ns || count == TICKS_PER_POLL)
			return next ? next->due_ns : UINT64_MAX;
		loaded_fire(&run->loaded, HOOK_TICK, next->probe->entry.index);
		next->due_ns += next->probe->number;
	}
}

static void report_unseen_io(struct script_run *run)
{
	AUTO_VECTOR unseen_io_vector found = { 0 };
	unseen_io_take(run->loaded.probes, &found);
	vector_foreach(io, &found) {
		if (map_add(&run->reported_unseen_io, &io->key, sizeof(io->key)))
			report_miss(run, io->key.pid, io->program, io->reason);
	}
}

static void report_drops(struct script_run *run)
{
	const struct loaded_script *loaded = &run->loaded;
	AUTO_FREE struct drop_counts *counts = xcalloc(loaded->cpu_count, sizeof(*counts));
	bpf_map_lookup_elem(probes_map_fd(loaded->probes, "drops"), &(uint32_t){ 0 }, counts);
	counts->of[DROP_RECORD] += probes_missed_runs(loaded->probes);
	for (uint32_t cpu = 0; cpu < loaded->cpu_count; cpu++) {
		counts[cpu].of[DROP_RECORD] += __atomic_load_n(
			&probes_ring(loaded->probes, cpu)->ring.lost, __ATOMIC_RELAXED);
		for (enum drop_kind kind = 0; kind < DROP_KIND_COUNT; kind++)
			if (counts[cpu].of[kind] > run->reported_drops[cpu].of[kind])
				run->settings.on_drops(run->settings.context, cpu, kind,
						       counts[cpu].of[kind] -
							       run->reported_drops[cpu].of[kind]);
		run->reported_drops[cpu] = counts[cpu];
	}
}

static bool take_record(void *context, const struct script_record *record)
{
	struct script_run *run = context;
	run->has_read = true;
	return interpret_record(&run->interpreter, record, run->queue.barrier_epoch);
}

/*
 * Merging aggregations now and then empties the kernel's maps, so they need hold only recent keys.
 */
static bool read_records(struct script_run *run, bool wants_merge)
{
	if (wants_merge && !run->queue.has_barrier)
		__atomic_fetch_add(&run->loaded.state->epoch, 1, __ATOMIC_SEQ_CST);
	if (record_queue_read(&run->queue, take_record, run) != QUEUE_DONE)
		return false;
	if (wants_merge)
		aggregation_reader_merge(&run->interpreter.aggregations,
					 run->queue.barrier_epoch - 1, run->queue.barrier_epoch);
	return true;
}

uint64_t script_run_poll(struct script_run *run)
{
	if (run->is_stopped)
		return IDLE_POLL_NS;
	uint64_t now_ns = monotonic_ns(), tick_ns = fire_ticks(run, now_ns);
	uint32_t seen_code_count = run->seen_code_count;
	probe_new_code(run);
	follow_new_targets(run);
	run->has_read = false;
	uint64_t aggregated_bytes = run->loaded.state->aggregated_bytes;
	bool is_filling = aggregated_bytes - run->merged_bytes >
			  run->script->options.aggsize / MERGES_PER_AGGSIZE;
	bool wants_merge = is_filling || now_ns >= run->merge_ns;
	bool is_done = read_records(run, wants_merge);
	if (wants_merge && is_done) {
		run->merge_ns = now_ns + MERGE_INTERVAL_NS;
		run->merged_bytes = aggregated_bytes;
	}
	if (now_ns >= run->drops_ns) {
		report_drops(run);
		report_unseen_io(run);
		run->drops_ns = now_ns + DROP_INTERVAL_NS;
	}
	bool is_busy =
		run->has_read || is_filling || !is_done || seen_code_count != run->seen_code_count;
	now_ns = monotonic_ns();
	uint64_t idle_ns =
		script_takes_stacks(run->script) ? IDLE_POLL_WITH_STACKS_NS : IDLE_POLL_NS;
	return MIN(is_busy ? BUSY_POLL_NS : idle_ns, tick_ns - MIN(tick_ns, now_ns));
}

void script_run_forget_stacks(struct script_run *run)
{
	interpreter_forget_stacks(&run->interpreter);
}

bool script_run_has_exited(const struct script_run *run, int *status)
{
	if (!run->loaded.state->has_exited)
		return false;
	*status = run->loaded.state->exit_status;
	return true;
}

/*
 * It takes three passes. The first may finish an earlier barrier, and a firing that is under way
 * may read the clock after the second barrier.
 */
static void read_all(struct script_run *run)
{
	for (int passes = 0; passes < 3;) {
		if (read_records(run, true))
			passes++;
		else
			usleep(SETTLE_WAIT_US);
	}
}

static void disable(struct script_run *run)
{
	run->is_stopped = true;
	run->loaded.state->awaits_exec = false;
	set_active(run, false);
}

void script_run_stop(struct script_run *run)
{
	if (run->is_stopped)
		return;
	disable(run);
	read_all(run);
	probe_new_code(run);
	loaded_fire(&run->loaded, HOOK_END, 0);
	read_all(run);
	report_drops(run);
	report_unseen_io(run);
	if (probes_may_have_lost_track(run->loaded.probes))
		report_miss(run, 0, NULL, LOST_TRACK_REASON);
	AUTO_FREE char *missed_switches = probes_missed_switches(run->loaded.probes);
	if (missed_switches)
		report_miss(run, 0, NULL, missed_switches);
	report_missed_wakeups(run);
	tail_calls_list_unseen(&run->loaded);
	report_warnings(run);
}

void script_run_report(struct script_run *run)
{
	interpret_unprinted(&run->interpreter);
}

void script_run_close(struct script_run *run)
{
	if (run->loaded.state) {
		disable(run);
		probe_new_code(run);
	}
	interpreter_fini(&run->interpreter);
	record_queue_fini(&run->queue);
	loaded_script_fini(&run->loaded);
	vector_fini(&run->tickers);
	free(run->reported_drops);
	map_fini(&run->reported_unseen_io);
	free(run);
}
