/*
 * The scheduling report says where each thread's time went, how long it waited for a CPU once
 * woken, and who woke it.
 */
#include "analysis/reports/report.h"

#include "analysis/reports/stack_output.h"
#include "base/format/units.h"
#include "base/id_map.h"

#define THREADS_SHOWN 50
#define PAIRS_SHOWN 15
#define STACKS_SHOWN 10

/* The off-cpu instrument's sleeps that began at one stack. */
struct sleep_stack {
	const struct stack *stack; /* may be NULL */
	uint64_t count, total_ns, max_ns;
};

struct sleep_stacks {
	VECTOR(struct sleep_stack *) rows;
	struct id_map by_stack;
	uint64_t total_ns;
};

enum {
	/* For each thread. Further wakers and causes are summed in one with no name. */
	MAX_WAKERS = 256,
	MAX_SLEEP_CAUSES = 256,
};

struct wake_count {
	struct waker waker;
	uint64_t count;
};

struct sleep_cause {
	const char *call; /* NULL if the trace shows no system call */
	char *file;	  /* may be NULL */
	uint64_t count, total_ns;
};

enum microstate_origin {
	MICROSTATES_UNKNOWN,
	MICROSTATES_SAMPLED,
	MICROSTATES_EXACT,
};

struct sched_row {
	struct thread_label thread;
	uint64_t serial;
	uint64_t time_ns[STATE_DEAD];		  /* by state */
	uint64_t missed_switches;		  /* in the whole trace */
	uint64_t runs;				  /* times that it was on a CPU */
	enum microstate_origin microstate_origin; /* once finished: the best that the trace has */
	uint64_t microstate_ns[MICROSTATE_COUNT], sampled_ns[MICROSTATE_COUNT];
	struct distribution wake_latency;
	VECTOR(struct wake_count) wakers;  /* once finished: the most frequent first */
	VECTOR(struct sleep_cause) sleeps; /* once finished: the longest first */
	struct sleep_stacks sleep_stacks;

	/* Only with a batcher. */
	struct batch_sums *batches;
	uint64_t batched_count;
};

struct sched_report {
	const struct report_scope *scope;
	struct batcher *batcher; /* may be NULL; its series is a state */
	bool has_switches;	 /* without them, the rows are from instruments alone */
	bool has_samples, has_page_faults;
	uint64_t bystanders;		  /* left out: see thread_is_bystander() */
	VECTOR(struct sched_row *) rows;  /* once finished: the longest running first */
	struct sleep_stacks sleep_stacks; /* once finished: those of all the rows */
	struct id_map live_rows;	  /* by serial */
};

static uint64_t microstates_total(const uint64_t time_ns[MICROSTATE_COUNT])
{
	uint64_t total_ns = 0;
	for (int state = 0; state < MICROSTATE_COUNT; state++)
		total_ns += time_ns[state];
	return total_ns;
}

static uint64_t id_of(const struct sleep_stack *row)
{
	return row->stack ? row->stack->id : 0;
}

static void sleep_stacks_add(struct sleep_stacks *stacks, const struct sleep_stack *sleeps)
{
	struct sleep_stack *row = id_map_get(&stacks->by_stack, id_of(sleeps));
	if (!row) {
		row = NEW(struct sleep_stack);
		row->stack = sleeps->stack;
		id_map_put(&stacks->by_stack, id_of(row), row);
		vector_push(&stacks->rows, row);
	}
	row->count += sleeps->count;
	row->total_ns += sleeps->total_ns;
	row->max_ns = MAX(row->max_ns, sleeps->max_ns);
	stacks->total_ns += sleeps->total_ns;
}

static int compare_stacks(const void *left, const void *right)
{
	const struct sleep_stack *a = *(struct sleep_stack *const *)left;
	const struct sleep_stack *b = *(struct sleep_stack *const *)right;
	return DESCENDING(a->total_ns, b->total_ns) ?: DESCENDING(id_of(b), id_of(a));
}

static void sleep_stacks_sort(struct sleep_stacks *stacks)
{
	vector_sort(&stacks->rows, compare_stacks);
}

static void sleep_stacks_fini(struct sleep_stacks *stacks)
{
	vector_free_items(&stacks->rows);
	id_map_fini(&stacks->by_stack);
}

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
static ALWAYS_INLINE struct sched_row *row_for(struct sched_report *report,
					       const struct thread *thread, int64_t *begin_ns,
					       int64_t *end_ns)
{
	if (task_id_shown(thread->id) <= 0) // idle, or a placeholder
		return NULL;
	*begin_ns = MAX(*begin_ns, report->scope->begin_ns);
	*end_ns = MIN(*end_ns, report->scope->end_ns);
	if (*begin_ns > *end_ns)
		return NULL;
	struct sched_row *row = id_map_get(&report->live_rows, thread->serial);
	if (unlikely(!row)) {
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
	if (report->batcher) {
		if (interval->state != report->batcher->series)
			return;
		batch_sums_add(&row->batches, report->batcher, end_ns,
			       elapsed_ns(begin_ns, end_ns));
		row->batched_count++;
		return;
	}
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
	free(row->batches);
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

static struct model_observer start(void *sums, const struct report_options *options)
{
	struct sched_report *report = sums;
	report->scope = options->scope;
	report->batcher = options->batcher;
	// Only the scheduler's events are exact enough to compare.
	return (struct model_observer){ .interval = add_interval,
					.microstate = report->batcher ? NULL : add_microstate,
					.sleep = report->batcher ? NULL : add_sleep,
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

static struct error *finish(void *sums)
{
	struct sched_report *report = sums;
	vector_sort(&report->rows, compare_rows);
	vector_foreach(row, &report->rows) {
		vector_sort(&(*row)->wakers, compare_wakers);
		vector_sort(&(*row)->sleeps, compare_sleeps);
		sleep_stacks_sort(&(*row)->sleep_stacks);
		vector_foreach(sleeps, &(*row)->sleep_stacks.rows)
			sleep_stacks_add(&report->sleep_stacks, *sleeps);
	}
	sleep_stacks_sort(&report->sleep_stacks);
	return NULL;
}

static void fini(void *sums)
{
	struct sched_report *report = sums;
	id_map_foreach(slot, &report->live_rows)
		row_free(slot->value);
	id_map_fini(&report->live_rows);
	vector_foreach(row, &report->rows)
		row_free(*row);
	vector_fini(&report->rows);
	sleep_stacks_fini(&report->sleep_stacks);
}

static bool is_empty(const void *sums)
{
	return !((const struct sched_report *)sums)->rows.count;
}

static void fill_latency(struct cells *out, const void *row)
{
	const struct distribution *latency = row;
	ADD_CELL(out, COUNT, "count", "Wake-ups", .number = latency->count);
	cells_add_durations(out, latency);
}

static void fill_microstates(struct cells *out, const void *source)
{
	static const char *const names[MICROSTATE_COUNT][2] = {
		{ "user_ns", "User" },
		{ "system_ns", "System" },
		{ "cpu_wait_ns", "CPU wait" },
		{ "page_fault_ns", "Page fault" },
		{ "io_ns", "I/O" },
		{ "lock_ns", "Lock" },
		{ "sleep_ns", "Sleep" },
	};
	const struct sched_row *row = source;
	bool is_sampled = row->microstate_origin == MICROSTATES_SAMPLED;
	if (out->is_for_text) {
		cells_add_task(out, "task", "Thread", row->thread.name, row->thread.tid);
		ADD_CELL(out, DURATION, "total_ns", "Total",
			 .number = microstates_total(row->microstate_ns));
	} else {
		ADD_CELL(out, TEXT, "source", "Source", .text = is_sampled ? "proc" : "kernel");
	}
	for (int state = 0; state < MICROSTATE_COUNT; state++)
		ADD_CELL(out, DURATION, names[state][0], names[state][1],
			 .number = row->microstate_ns[state]);
	cells_add_label(out, REPORT_TEXT, "mark", "", "%s", is_sampled ? "*" : "");
}

static bool has_microstates(const void *row)
{
	return ((const struct sched_row *)row)->microstate_origin != MICROSTATES_UNKNOWN;
}

static void fill_waker(struct cells *out, const void *row)
{
	const struct wake_count *wake = row;
	ADD_CELL(out, TEXT, "name", "Name", .text = wake->waker.name);
	cells_add_tid(out, wake->waker.name, wake->waker.id);
	ADD_CELL(out, COUNT, "count", "Times", .number = wake->count);
}

static void fill_cause(struct cells *out, const void *row)
{
	const struct sleep_cause *cause = row;
	ADD_CELL(out, TEXT, "call", "Call", .text = cause->call);
	ADD_CELL(out, TEXT, "file", "File", .text = cause->file);
	ADD_CELL(out, COUNT, "count", "Times", .number = cause->count);
	ADD_CELL(out, DURATION, "total_ns", "Blocked", .number = cause->total_ns);
	cells_add_label(out, REPORT_TEXT, "in", "In", "%s%s%s", cause->call ?: "",
			cause->file ? " on " : "", cause->file ?: "");
}

static void fill_sleep_stack(struct cells *out, const void *row)
{
	const struct sleep_stack *sleeps = row;
	ADD_CELL(out, COUNT, "count", "Count", .number = sleeps->count);
	ADD_CELL(out, DURATION, "total_ns", "Total", .number = sleeps->total_ns);
	ADD_CELL(out, DURATION, "max_ns", "Max", .number = sleeps->max_ns);
	ADD_CELL(out, STACK, "stack", "Stack", .stack = sleeps->stack);
}

static void fill_thread(struct cells *out, const void *source)
{
	const struct sched_row *row = source;
	const struct thread_label *thread = &row->thread;
	ADD_CELL(out, TEXT, "name", "Name", .text = thread->name);
	cells_add_pid(out, thread->pid);
	cells_add_tid(out, thread->name, thread->tid);
	ADD_CELL(out, ID, "pid_ns", NULL, .is_null = !thread->pid_ns, .number = thread->pid_ns);
	ADD_CELL(out, DURATION, "running_ns", "Running", .number = row->time_ns[STATE_RUNNING]);
	ADD_CELL(out, DURATION, "cpu_wait_ns", "CPU wait", .number = row->time_ns[STATE_RUNNABLE]);
	ADD_CELL(out, DURATION, "blocked_ns", "Blocked", .number = row->time_ns[STATE_BLOCKED]);
	ADD_CELL(out, DURATION, "unknown_ns", "Unknown", .number = row->time_ns[STATE_UNKNOWN]);
	ADD_CELL(out, COUNT, "runs", "Runs", .number = row->runs);
	ADD_CELL(out, COUNT, "missed_switches", "Missed switches", .number = row->missed_switches);
	cells_add_object(out, "wakeup_latency", "Wake-up latency", &row->wake_latency,
			 fill_latency);
	cells_add_object(out, "microstates", "Microstates", has_microstates(row) ? row : NULL,
			 fill_microstates);
	ADD_CELL(out, TABLE, "woken_by", "Woken by", .table = TABLE_OF(&row->wakers, fill_waker));
	ADD_CELL(out, TABLE, "blocked_in", "Blocked in",
		 .table = TABLE_OF(&row->sleeps, fill_cause));
	ADD_CELL(out, TABLE, "off_cpu", "Off the CPU",
		 .table = TABLE_OF(&row->sleep_stacks.rows, fill_sleep_stack));
}

static void fill(struct cells *out, const void *sums)
{
	const struct sched_report *report = sums;
	ADD_CELL(out, TABLE, NULL, NULL, .table = TABLE_OF(&report->rows, fill_thread));
}

static void print_threads(struct sink *sink, const struct sched_report *report)
{
	bool has_unknown = false;
	uint64_t missed = 0;
	vector_foreach(row, &report->rows) {
		has_unknown |= (*row)->time_ns[STATE_UNKNOWN] > 0;
		missed += (*row)->missed_switches;
	}
	AUTO_FREE char *keys = xasprintf(
		"task|process|running_ns|cpu_wait_ns|blocked_ns%s|runs|wakeup_latency.count|"
		"wakeup_latency.p50_ns=Latency p50|wakeup_latency.p99_ns|wakeup_latency.max_ns",
		has_unknown ? "|unknown_ns" : "");
	report_table_print(sink, report, TABLE_OF(&report->rows, fill_thread),
			   &(struct table_view){ keys, .limit = THREADS_SHOWN });
	if (has_unknown)
		sink_put(sink, "Unknown is time for which the scheduler's events are missing.\n");
	if (missed)
		sink_printf(
			sink,
			"The trace lacks at least %s context switch%s of these threads, beside any loss that it reports.\n",
			format_count(missed).text, missed == 1 ? "" : "es");
}

static void print_microstates(struct sink *sink, const struct sched_report *report)
{
	if (!report_table_print(sink, report, TABLE_OF(&report->rows, fill_microstates),
				&(struct table_view){ .before = report->has_switches ? "\n" : "",
						      .limit = THREADS_SHOWN,
						      .has_row = has_microstates }))
		return;
	bool has_sampled = false;
	for (size_t i = 0; i < MIN(report->rows.count, THREADS_SHOWN); i++)
		has_sampled |= report->rows.items[i]->microstate_origin == MICROSTATES_SAMPLED;
	if (has_sampled)
		sink_put(sink, "* Coarse: sampled from /proc. System includes page faults that did "
			       "not block.\n");
	else if (!report->has_page_faults)
		sink_put(sink, "User includes any page faults and calls that were not recorded; "
			       "-i microstates records all.\n");
}

/* A thread with one of its wakers, or one of the causes of its sleeps. */
struct pair {
	const struct sched_row *row;
	size_t index; /* among its wakers or sleeps */
	uint64_t weight;
};

typedef VECTOR(struct pair) pair_vector;

static int compare_pairs(const void *left, const void *right)
{
	const struct pair *a = left, *b = right;
	return DESCENDING(a->weight, b->weight) ?: DESCENDING(b->row->serial, a->row->serial)
						?: DESCENDING(b->index, a->index);
}

static void fill_waker_pair(struct cells *out, const void *source)
{
	const struct pair *pair = source;
	fill_waker(out, &pair->row->wakers.items[pair->index]);
	cells_add_task(out, "woke", "Woke", pair->row->thread.name, pair->row->thread.tid);
}

static void fill_cause_pair(struct cells *out, const void *source)
{
	const struct pair *pair = source;
	fill_cause(out, &pair->row->sleeps.items[pair->index]);
	cells_add_task(out, "task", "Thread", pair->row->thread.name, pair->row->thread.tid);
}

static void print_pairs(struct sink *sink, pair_vector *pairs, cells_fn *fill_pair,
			const char *keys)
{
	vector_sort(pairs, compare_pairs);
	report_table_print(sink, NULL, TABLE_OF(pairs, fill_pair),
			   &(struct table_view){ keys, "\n", .limit = PAIRS_SHOWN });
}

static void print_wakers(struct sink *sink, const struct sched_report *report)
{
	AUTO_VECTOR pair_vector pairs = { 0 };
	vector_foreach(row, &report->rows)
		for (size_t i = 0; i < (*row)->wakers.count; i++)
			vector_push(&pairs,
				    (struct pair){ *row, i, (*row)->wakers.items[i].count });
	print_pairs(sink, &pairs, fill_waker_pair, "task=Waker|woke|count");
}

static void print_sleeps(struct sink *sink, const struct sched_report *report)
{
	AUTO_VECTOR pair_vector pairs = { 0 };
	for (size_t i = 0; i < MIN(report->rows.count, THREADS_SHOWN); i++) {
		const struct sched_row *row = report->rows.items[i];
		for (size_t j = 0; j < row->sleeps.count; j++)
			if (row->sleeps.items[j].call)
				vector_push(&pairs,
					    (struct pair){ row, j, row->sleeps.items[j].total_ns });
	}
	print_pairs(sink, &pairs, fill_cause_pair, "task|total_ns|count|in");
}

static void print_sleep_stacks(struct sink *sink, const struct sleep_stacks *stacks)
{
	for (size_t i = 0; i < MIN(stacks->rows.count, STACKS_SHOWN); i++) {
		const struct sleep_stack *row = stacks->rows.items[i];
		sink_printf(sink, "\nOff the CPU for %s", format_duration(row->total_ns).text);
		if (row->count > 1)
			sink_printf(sink, " in %s sleeps, the longest %s",
				    format_count(row->count).text,
				    format_duration(row->max_ns).text);
		sink_put(sink, "\n");
		report_put_stack(sink, row->stack);
	}
	report_put_more(sink, "\n", stacks->rows.count, STACKS_SHOWN,
			"more stacks; --json has all");
}

static void print(struct sink *sink, void *sums)
{
	const struct sched_report *report = sums;
	if (report->has_switches)
		print_threads(sink, report);
	print_microstates(sink, report);
	if (report->has_switches || report->has_samples)
		report_put_more(sink, "", report->rows.count, THREADS_SHOWN,
				"that ran less; --pid narrows the list, --json has all");
	if (report->bystanders)
		sink_printf(sink,
			    "Left out: %s other threads, seen only next to the traced ones.\n",
			    format_count(report->bystanders).text);
	print_sleeps(sink, report);
	print_wakers(sink, report);
	print_sleep_stacks(sink, &report->sleep_stacks);
}

static const struct figure figures[] = {
	{ "running", "time running", UNIT_NS, FIGURE_OF_CPU_TIME, .series = STATE_RUNNING },
	{ "cpu_wait", "time waiting for a CPU", UNIT_NS, FIGURE_BY_CHANCE,
	  .series = STATE_RUNNABLE },
	{ "blocked", "time blocked", UNIT_NS, FIGURE_OF_DURATIONS, .series = STATE_BLOCKED },
	{ "runs", "times on a CPU", UNIT_COUNT, FIGURE_BY_CHANCE, .series = STATE_RUNNING },
	{ 0 },
};

static void list_amounts(const void *sums, const struct figure *figure, struct arena *arena,
			 amount_vector *out)
{
	(void)arena;
	bool is_count = figure->unit == UNIT_COUNT;
	vector_foreach(each, &((const struct sched_report *)sums)->rows) {
		const struct sched_row *row = *each;
		vector_push(out, (struct amount){
					 *row->thread.name ? row->thread.name : "[unknown]",
					 is_count ? row->runs : row->time_ns[figure->series],
					 row->batched_count, row->batches,
					 .unseen_ns = is_count ? 0 : row->time_ns[STATE_UNKNOWN] });
	}
}

const struct report_kind sched_kind = {
	.name = "sched",
	.title = "Scheduling",
	.topic = TOPIC_SCHED,
	.facts = FACT_BIT(FACT_STATE) | FACT_BIT(FACT_MICROSTATE) | FACT_BIT(FACT_SLEEP),
	.instruments = { "microstates", "off-cpu" },
	.size = sizeof(struct sched_report),
	.start = start,
	.finish = finish,
	.fini = fini,
	.is_empty = is_empty,
	.fill = fill,
	.print = print,
	.comparison = { figures, "Thread", "thread", "with the time whose state is unknown",
			FACT_BIT(FACT_STATE), .yields_to_spans = true,
			.list_amounts = list_amounts },
};
