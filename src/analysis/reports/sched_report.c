#include "analysis/reports/sched_report.h"

#include <string.h>

static void count_waker(struct sched_row *row, const struct waker *waker)
{
	static const struct waker others = { .id = { NO_ID, NO_ID } };
	vector_foreach(known, &row->wakers) {
		if (known->waker.serial == waker->serial &&
		    (waker->serial || strcmp(known->waker.name, waker->name) == 0)) {
			known->waker = *waker; // for its latest name
			known->count++;
			return;
		}
	}
	if (row->wakers.count < MAX_WAKERS || (!waker->serial && !*waker->name))
		vector_push(&row->wakers, (struct wake_count){ *waker, 1 });
	else
		count_waker(row, &others);
}

static void count_sleep(struct sched_row *row, const char *call, const char *file,
			uint64_t duration_ns)
{
	vector_foreach(known, &row->sleeps) {
		if (known->call == call && strcmp(known->file ?: "", file ?: "") == 0) {
			known->count++;
			known->total_ns += duration_ns;
			return;
		}
	}
	if (row->sleeps.count < MAX_SLEEP_CAUSES || !file)
		vector_push(&row->sleeps, (struct sleep_cause){ call, file ? xstrdup(file) : NULL,
								1, duration_ns });
	else
		count_sleep(row, call, NULL, duration_ns);
}

/* Clip a range of time to the scope, and return the thread's row; or NULL if nothing is left. */
static struct sched_row *row_for(struct sched_report *report, const struct thread *thread,
				 int64_t *begin_ns, int64_t *end_ns)
{
	if (task_id_shown(thread->id) <= 0) // idle, or a placeholder
		return NULL;
	*begin_ns = MAX(*begin_ns, report->scope->begin_ns);
	*end_ns = MIN(*end_ns, report->scope->end_ns);
	if (*begin_ns > *end_ns)
		return NULL;
	struct sched_row *row = id_map_get(&report->live_rows, thread->serial);
	if (!row) {
		row = NEW(struct sched_row);
		id_map_put(&report->live_rows, thread->serial, row);
	}
	return row;
}

static void add_microstate(void *context, const struct microstate_stretch *stretch)
{
	struct sched_report *report = context;
	int64_t begin_ns = stretch->begin_ns, end_ns = stretch->end_ns;
	struct sched_row *row = row_for(report, stretch->thread, &begin_ns, &end_ns);
	if (!row)
		return;
	uint64_t *time_ns = stretch->is_sampled ? row->sampled_ns : row->microstate_ns;
	time_ns[stretch->state] += elapsed_ns(begin_ns, end_ns);
	report->has_samples |= stretch->is_sampled;
	report->has_page_faults |= stretch->is_in_page_fault;
}

static void add_interval(void *context, const struct interval *interval)
{
	struct sched_report *report = context;
	int64_t begin_ns = interval->begin_ns, end_ns = interval->end_ns;
	struct sched_row *row = row_for(report, interval->thread, &begin_ns, &end_ns);
	if (!row)
		return;

	report->has_switches = true;
	row->time_ns[interval->state] += elapsed_ns(begin_ns, end_ns);
	row->runs += interval->state == STATE_RUNNING;
	if (interval->state == STATE_BLOCKED)
		count_sleep(row, interval->call, interval->file, elapsed_ns(begin_ns, end_ns));
	if (interval->waker && interval->begin_ns == begin_ns) {
		count_waker(row, interval->waker);
		if (!interval->is_cut)
			distribution_add(&row->wake_latency,
					 elapsed_ns(begin_ns, interval->end_ns));
	}
}

static void add_sleep(void *context, const struct sleep *sleep)
{
	int64_t begin_ns = sleep->begin_ns, end_ns = sleep->end_ns;
	struct sched_row *row = row_for(context, sleep->thread, &begin_ns, &end_ns);
	uint64_t time_ns = elapsed_ns(begin_ns, end_ns);
	if (row)
		sleep_stacks_add(&row->sleep_stacks,
				 &(struct sleep_stack){ sleep->stack, 1, time_ns, time_ns });
}

static void row_free(struct sched_row *row)
{
	vector_foreach(sleep, &row->sleeps)
		free(sleep->file);
	vector_fini(&row->sleeps);
	vector_fini(&row->wakers);
	sleep_stacks_fini(&row->sleep_stacks);
	distribution_fini(&row->wake_latency);
	free(row);
}

/*
 * Prefer the exact microstates, unless they cover under 90% of the sampled time. They have gaps
 * after a loss, and before the first event of a thread that was already there.
 */
static void choose_microstates(struct sched_row *row)
{
	uint64_t exact_ns = microstates_total(row->microstate_ns);
	row->microstate_origin = exact_ns ? MICROSTATES_EXACT : MICROSTATES_UNKNOWN;
	uint64_t sampled_ns = microstates_total(row->sampled_ns);
	if (exact_ns >= sampled_ns - sampled_ns / 10)
		return;
	row->microstate_origin = MICROSTATES_SAMPLED;
	memcpy(row->microstate_ns, row->sampled_ns, sizeof(row->microstate_ns));
}

static void take_times_from_samples(struct sched_row *row)
{
	const uint64_t *time_ns = row->microstate_ns;
	row->time_ns[STATE_RUNNING] = time_ns[MICROSTATE_USER] + time_ns[MICROSTATE_SYSTEM];
	row->time_ns[STATE_RUNNABLE] = time_ns[MICROSTATE_CPU_WAIT];
	for (int state = MICROSTATE_PAGE_FAULT; state < MICROSTATE_COUNT; state++)
		row->time_ns[STATE_BLOCKED] += time_ns[state];
	if (row->microstate_origin == MICROSTATES_UNKNOWN)
		row->time_ns[STATE_BLOCKED] = row->sleep_stacks.total_ns;
}

/* Only now is it sure which process a thread belongs to. */
static void end_thread(void *context, const struct thread_end *end)
{
	struct sched_report *report = context;
	const struct thread *thread = end->thread;
	struct sched_row *row = id_map_get(&report->live_rows, thread->serial);
	if (!row)
		return;
	id_map_put(&report->live_rows, thread->serial, NULL);
	bool is_in_scope = report_scope_has_thread(report->scope, thread);
	if (!is_in_scope || end->is_bystander) {
		report->bystanders += is_in_scope;
		row_free(row);
		return;
	}
	choose_microstates(row);
	if (!end->has_state)
		take_times_from_samples(row);
	row->thread = thread_label_of(thread);
	row->serial = thread->serial;
	row->missed_switches = end->missed_switches;
	vector_push(&report->rows, row);
}

struct model_observer sched_report_observer(struct sched_report *report)
{
	return (struct model_observer){ .interval = add_interval,
					.microstate = add_microstate,
					.sleep = add_sleep,
					.thread = end_thread,
					.context = report };
}

static int compare_rows(const void *left, const void *right)
{
	const struct sched_row *a = *(struct sched_row *const *)left;
	const struct sched_row *b = *(struct sched_row *const *)right;
	return DESCENDING(a->time_ns[STATE_RUNNING], b->time_ns[STATE_RUNNING])
		       ?: DESCENDING(b->serial, a->serial);
}

static int compare_wakers(const void *left, const void *right)
{
	const struct wake_count *a = left, *b = right;
	return DESCENDING(a->count, b->count) ?: strcmp(a->waker.name, b->waker.name);
}

static int compare_sleeps(const void *left, const void *right)
{
	const struct sleep_cause *a = left, *b = right;
	return DESCENDING(a->total_ns, b->total_ns);
}

void sched_report_finish(struct sched_report *report)
{
	vector_sort(&report->rows, compare_rows);
	vector_foreach(row, &report->rows) {
		vector_sort(&(*row)->wakers, compare_wakers);
		vector_sort(&(*row)->sleeps, compare_sleeps);
		sleep_stacks_sort(&(*row)->sleep_stacks);
		vector_foreach(sleeps, &(*row)->sleep_stacks.rows)
			sleep_stacks_add(&report->sleep_stacks, *sleeps);
	}
	sleep_stacks_sort(&report->sleep_stacks);
}

void sched_report_fini(struct sched_report *report)
{
	id_map_foreach(slot, &report->live_rows)
		row_free(slot->value);
	id_map_fini(&report->live_rows);
	vector_foreach(row, &report->rows)
		row_free(*row);
	vector_fini(&report->rows);
	sleep_stacks_fini(&report->sleep_stacks);
}
