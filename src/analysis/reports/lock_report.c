/*
 * The lock report says, for each lock, which stacks waited for it and which held it meanwhile.
 * Waits are clipped to the scope's range of time.
 */
#include "analysis/reports/report.h"

#include "analysis/model/own_frame.h"
#include "analysis/reports/stack_output.h"
#include "base/format/units.h"
#include "base/id_map.h"
#include "base/map.h"
#include "print/fields_text.h"

#include <inttypes.h>

#define ROWS_SHOWN 15
#define ROWS_EXPLAINED 5
#define USERS_SHOWN 3

enum {
	/* Past this, the further locks of a kind are summed in one row with the address 0. */
	MAX_LOCK_ROWS = 10000
};

/* The waits, or the holds, at one stack. */
struct lock_user {
	const struct stack *stack;  /* may be NULL */
	struct thread_label thread; /* the thread of the longest; has no ids if unknown */
	uint64_t count, total_ns, max_ns;
	uint64_t caused_ns; /* of holds: the waiting that overlapped them */
};

struct lock_users {
	VECTOR(struct lock_user *) list; /* once finished: the most waiting first */
	struct id_map by_stack;
};

struct lock_row {
	char *name; /* once finished */
	enum lock_kind kind;
	uint64_t address;
	struct task_id pid;
	struct distribution waits;
	uint64_t unfinished; /* how many of the waits never ended */
	struct lock_users waiters, holders;
	struct batch_sums *batches; /* of the waits; only with a batcher */

	const struct lock_name *variable;
};

struct lock_identity {
	uint64_t process, address;
	struct task_id pid;
	enum lock_kind kind;
	const struct lock_name *name;
};

typedef VECTOR(struct lock_row *) lock_row_vector;

struct lock_report {
	const struct report_scope *scope;
	struct batcher *batcher;	   /* may be set, for a comparison */
	lock_row_vector locks, conditions; /* once finished: the most waited for first */

	struct map rows;

	/* These are of the hold whose waits are coming. */
	bool has_delayed;
	struct lock_identity delayed;
	uint64_t caused_ns;
};

static struct lock_identity identity_of(const struct thread *waiter, uint64_t address,
					enum lock_kind kind, const struct lock_name *name)
{
	return (struct lock_identity){ process_key(waiter), address, waiter->process->id, kind,
				       name };
}

static struct lock_row *row_of(struct lock_report *report, struct lock_identity lock)
{
	uint64_t key[] = { lock.process, lock.address, lock.kind };
	struct lock_row *row = map_get(&report->rows, key, sizeof(key));
	if (!row && report->rows.count >= MAX_LOCK_ROWS) {
		key[0] = key[1] = 0;
		row = map_get(&report->rows, key, sizeof(key));
	}
	if (!row) {
		row = NEW(struct lock_row);
		*row = (struct lock_row){ .kind = lock.kind,
					  .address = key[1],
					  .pid = key[1] ? lock.pid
							: (struct task_id){ NO_ID, NO_ID } };
		map_put(&report->rows, key, sizeof(key), row);
		vector_push(lock.kind == LOCK_CONDITION ? &report->conditions : &report->locks,
			    row);
	}
	if (row->address && lock.name)
		row->variable = lock.name;
	return row;
}

static struct lock_user *count_use(struct lock_users *users, const struct stack *stack,
				   struct thread_label thread, uint64_t duration_ns)
{
	struct lock_user *user = id_map_get(&users->by_stack, (uintptr_t)stack);
	if (!user) {
		user = NEW(struct lock_user);
		user->stack = stack;
		id_map_put(&users->by_stack, (uintptr_t)stack, user);
		vector_push(&users->list, user);
	}
	if (duration_ns >= user->max_ns) {
		user->max_ns = duration_ns;
		user->thread = thread;
	}
	user->count++;
	user->total_ns += duration_ns;
	return user;
}

/*
 * The holder left no hold event: it never unlocked, or did so just as the wait began. Charge it
 * with the whole wait.
 */
static void count_unreported_hold(struct lock_row *row, const struct lock_wait *wait,
				  uint64_t duration_ns)
{
	const struct thread *holder = wait->holder;
	struct thread_label label = { .tid = { NO_ID, wait->holder_id }, .pid = { NO_ID, NO_ID } };
	count_use(&row->holders, wait->holder_stack, holder ? thread_label_of(holder) : label,
		  duration_ns)
		->caused_ns += duration_ns;
}

static void take_wait(void *context, const struct lock_wait *wait)
{
	struct lock_report *report = context;
	int64_t begin_ns = wait->begin_ns, end_ns = wait->end_ns;
	if (!report_scope_cut(report->scope, &begin_ns, &end_ns) ||
	    !report_scope_has_thread(report->scope, wait->thread))
		return;
	struct lock_row *row =
		row_of(report, identity_of(wait->thread, wait->address, wait->kind, wait->name));
	uint64_t duration_ns = elapsed_ns(begin_ns, end_ns);
	distribution_add(&row->waits, duration_ns);
	if (report->batcher)
		batch_sums_add(&row->batches, report->batcher, end_ns, duration_ns);
	row->unfinished += wait->is_unfinished;
	count_use(&row->waiters, wait->stack, thread_label_of(wait->thread), duration_ns);
	if (!wait->has_met_hold && wait->holder_id != NO_ID)
		count_unreported_hold(row, wait, duration_ns);
}

static void take_hold(void *context, const struct lock_hold *hold)
{
	struct lock_report *report = context;
	int64_t begin_ns = MAX(hold->begin_ns, hold->wait_begin_ns), end_ns = hold->end_ns;
	if (report_scope_cut(report->scope, &begin_ns, &end_ns) &&
	    report_scope_has_thread(report->scope, hold->waiter)) {
		report->has_delayed = true;
		report->delayed = identity_of(hold->waiter, hold->address, hold->kind, hold->name);
		report->caused_ns += elapsed_ns(begin_ns, end_ns);
	}
	if (hold->waits_left || !report->has_delayed)
		return;
	count_use(&row_of(report, report->delayed)->holders, hold->stack,
		  thread_label_of(hold->thread), elapsed_ns(hold->begin_ns, hold->end_ns))
		->caused_ns += report->caused_ns;
	report->has_delayed = false;
	report->caused_ns = 0;
}

static struct model_observer start(void *sums, const struct report_options *options)
{
	struct lock_report *report = sums;
	report->scope = options->scope;
	report->batcher = options->batcher;
	return (struct model_observer){ .lock_wait = take_wait,
					.lock_hold = take_hold,
					.needs_order = true,
					.context = report };
}

static int compare_users(const void *left, const void *right)
{
	const struct lock_user *a = *(struct lock_user *const *)left;
	const struct lock_user *b = *(struct lock_user *const *)right;
	return DESCENDING(a->caused_ns, b->caused_ns) ?: DESCENDING(a->total_ns, b->total_ns);
}

static int compare_rows(const void *left, const void *right)
{
	const struct lock_row *a = *(struct lock_row *const *)left;
	const struct lock_row *b = *(struct lock_row *const *)right;
	return DESCENDING(a->waits.total, b->waits.total) ?: DESCENDING(b->address, a->address);
}

/*
 * A lock that is not a static variable is named for the function that waits for it most, since
 * unlike its address that is the same in every run.
 */
static char *name_for(const struct lock_row *row)
{
	const char *kind = lock_kind_names[row->kind];
	const struct stack *user =
		row->waiters.list.count ? stack_own_frame(row->waiters.list.items[0]->stack) : NULL;
	if (!row->address)
		return xasprintf("every other %s", kind);
	if (row->variable && row->variable->text)
		return xstrdup(row->variable->text);
	return user ? xasprintf("%s in %s", kind, user->frame->function)
		    : xasprintf("%s at 0x%" PRIx64, kind, row->address);
}

static struct error *finish(void *sums)
{
	struct lock_report *report = sums;
	map_foreach(entry, &report->rows) {
		struct lock_row *row = entry->value;
		vector_sort(&row->waiters.list, compare_users);
		vector_sort(&row->holders.list, compare_users);
		row->name = name_for(row);
	}
	vector_sort(&report->locks, compare_rows);
	vector_sort(&report->conditions, compare_rows);
	return NULL;
}

static void users_fini(struct lock_users *users)
{
	vector_free_items(&users->list);
	id_map_fini(&users->by_stack);
}

static void fini(void *sums)
{
	struct lock_report *report = sums;
	map_foreach(entry, &report->rows) {
		struct lock_row *row = entry->value;
		users_fini(&row->waiters);
		users_fini(&row->holders);
		distribution_fini(&row->waits);
		free(row->batches);
		free(row->name);
		free(row);
	}
	map_fini(&report->rows);
	vector_fini(&report->locks);
	vector_fini(&report->conditions);
}

static void fill_waiter(struct cells *out, const void *row)
{
	const struct lock_user *user = row;
	ADD_CELL(out, TEXT, "thread", "Thread", .text = user->thread.name);
	cells_add_tid(out, user->thread.name, user->thread.tid);
	ADD_CELL(out, COUNT, "count", "Count", .number = user->count);
	ADD_CELL(out, DURATION, "total_ns", "Total", .number = user->total_ns);
	ADD_CELL(out, DURATION, "max_ns", "Max", .number = user->max_ns);
	ADD_CELL(out, STACK, "stack", "Stack", .stack = user->stack);
}

static void fill_holder(struct cells *out, const void *row)
{
	fill_waiter(out, row);
	ADD_CELL(out, DURATION, "caused_wait_ns", "Others waited",
		 .number = ((const struct lock_user *)row)->caused_ns);
}

static void fill_lock(struct cells *out, const void *source)
{
	const struct lock_row *row = source;
	ADD_CELL(out, TEXT, "name", "Name", .text = row->name);
	ADD_CELL(out, TEXT, "kind", "Kind", .text = lock_kind_names[row->kind]);
	ADD_CELL(out, TEXT, "address", "Address",
		 .text = cells_printf(out, "0x%" PRIx64, row->address));
	cells_add_pid(out, row->pid);
	ADD_CELL(out, COUNT, "count", "Waits", .number = row->waits.count);
	cells_add_durations(out, &row->waits);
	ADD_CELL(out, COUNT, "unfinished", "Never ended", .number = row->unfinished);
	cells_add_label(out, REPORT_TEXT, "remark", "", row->unfinished ? "%s never ended" : "%.0s",
			format_count(row->unfinished).text);
	if (row->kind != LOCK_CONDITION)
		ADD_CELL(out, TABLE, "holders", "Holders",
			 .table = TABLE_OF(&row->holders.list, fill_holder));
	ADD_CELL(out, TABLE, "waiters", "Waiters",
		 .table = TABLE_OF(&row->waiters.list, fill_waiter));
}

static void fill(struct cells *out, const void *sums)
{
	const struct lock_report *report = sums;
	ADD_CELL(out, TABLE, "locks", "Locks", .table = TABLE_OF(&report->locks, fill_lock));
	ADD_CELL(out, TABLE, "conditions", "Conditions",
		 .table = TABLE_OF(&report->conditions, fill_lock));
}

static void print_users(struct sink *sink, const struct lock_users *users, bool are_holders)
{
	for (size_t i = 0; i < MIN(users->list.count, USERS_SHOWN); i++) {
		const struct lock_user *user = users->list.items[i];
		sink_printf(sink, "  %s for %s ", are_holders ? "Held" : "Waited",
			    format_duration(user->total_ns).text);
		if (user->count > 1)
			sink_printf(sink, "in %s %s, the longest %s ",
				    format_count(user->count).text, are_holders ? "holds" : "waits",
				    format_duration(user->max_ns).text);
		sink_put(sink, "by ");
		put_plain_string(sink, *user->thread.name ? user->thread.name : "thread");
		sink_printf(sink, " %d", task_id_shown(user->thread.tid));
		if (are_holders)
			sink_printf(sink, ", while others waited %s",
				    format_duration(user->caused_ns).text);
		sink_put(sink, "\n");
		report_put_stack(sink, user->stack);
	}
	if (users->list.count > USERS_SHOWN)
		sink_printf(sink, "  ... and %s at %s more\n", are_holders ? "held" : "waited for",
			    format_count(users->list.count - USERS_SHOWN).text);
}

#define LOCK_KEYS "|process|count|" DURATION_KEYS "|remark"

static void print(struct sink *sink, void *sums)
{
	const struct lock_report *report = sums;
	struct table_view view = { .keys = "name=Lock" LOCK_KEYS,
				   .limit = ROWS_SHOWN,
				   .more = "with less waiting; --json has all" };
	if (!report_table_print(sink, report, TABLE_OF(&report->locks, fill_lock), &view))
		sink_put(sink, "No thread had to wait for a lock.\n");
	for (size_t i = 0; i < MIN(report->locks.count, ROWS_EXPLAINED); i++) {
		const struct lock_row *row = report->locks.items[i];
		sink_put(sink, "\n");
		put_plain_string(sink, row->name);
		sink_printf(sink, " (%s 0x%" PRIx64 ")\n", lock_kind_names[row->kind],
			    row->address);
		print_users(sink, &row->holders, true);
		print_users(sink, &row->waiters, false);
	}
	view.keys = "name=Idle on a condition" LOCK_KEYS;
	view.before = "\n";
	report_table_print(sink, report, TABLE_OF(&report->conditions, fill_lock), &view);
}

static const struct figure figures[] = {
	{ "total", "total time", UNIT_NS, .traits = FIGURE_BY_CHANCE },
	{ "count", "count", UNIT_COUNT, .traits = FIGURE_BY_CHANCE },
	{ 0 },
};

static void list_amounts(const void *sums, const struct figure *figure, struct arena *arena,
			 amount_vector *out)
{
	(void)arena;
	vector_foreach(each, &((const struct lock_report *)sums)->locks) {
		const struct lock_row *row = *each;
		vector_push(out, (struct amount){ row->name,
						  figure->unit == UNIT_COUNT ? row->waits.count
									     : row->waits.total,
						  .batches = row->batches });
	}
}

const struct report_kind locks_kind = {
	.name = "locks",
	.title = "Locks",
	.topic = TOPIC_LOCKS,
	.facts = FACT_BIT(FACT_LOCK_WAIT) | FACT_BIT(FACT_LOCK_HOLD),
	.instruments = { "locks" },
	.size = sizeof(struct lock_report),
	.start = start,
	.finish = finish,
	.fini = fini,
	.fill = fill,
	.print = print,
	.comparison = { figures, "Lock", "contended lock", .list_amounts = list_amounts },
};
