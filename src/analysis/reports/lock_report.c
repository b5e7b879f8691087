#include "analysis/reports/lock_report.h"

#include "analysis/model/own_frame.h"

#include <inttypes.h>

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

struct model_observer lock_report_observer(struct lock_report *report)
{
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

void lock_report_finish(struct lock_report *report)
{
	map_foreach(entry, &report->rows) {
		struct lock_row *row = entry->value;
		vector_sort(&row->waiters.list, compare_users);
		vector_sort(&row->holders.list, compare_users);
		row->name = name_for(row);
	}
	vector_sort(&report->locks, compare_rows);
	vector_sort(&report->conditions, compare_rows);
}

static void users_fini(struct lock_users *users)
{
	vector_free_items(&users->list);
	id_map_fini(&users->by_stack);
}

void lock_report_fini(struct lock_report *report)
{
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
