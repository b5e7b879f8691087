#include "analysis/facts/final_threads.h"

#include "analysis/facts/store/table_cursor.h"

struct final_thread {
	struct task_id id, pid;
	bool is_known, is_bystander;
};

struct final_threads {
	VECTOR(struct final_thread) by_serial;
};

struct error *final_threads_read(struct trace_set *set, struct final_threads **out)
{
	const struct table_filter filter = { .begin_ns = INT64_MIN,
					     .end_ns = INT64_MAX,
					     .members = MEMBER_BIT(thread_end, thread) |
							MEMBER_BIT(thread_end, is_bystander) };
	AUTO(table_cursor_free) struct table_cursor *cursor = NULL;
	TRY(facts_need_tables(set, FACT_BIT(FACT_THREAD)));
	TRY(table_cursor_new(set, facts_find_table(set, FACT_THREAD), &filter, &cursor));
	AUTO(final_threads_free) struct final_threads *threads = NEW(struct final_threads);
	for (struct fact_batch batch; table_cursor_next(cursor, &batch);) {
		for (size_t i = 0; i < batch.count; i++) {
			const struct thread_end *end = fact_batch_at(&batch, i);
			*vector_slot(&threads->by_serial, end->thread->serial) =
				(struct final_thread){ end->thread->id, end->thread->process->id,
						       true, end->is_bystander };
		}
	}
	TRY(table_cursor_check(cursor));
	*out = TAKE(threads);
	return NULL;
}

void final_threads_free(struct final_threads *threads)
{
	vector_fini(&threads->by_serial);
	free(threads);
}

void final_threads_correct(const struct final_threads *threads, struct thread_record *record)
{
	if (record->serial >= threads->by_serial.count)
		return;
	const struct final_thread *final = &threads->by_serial.items[record->serial];
	if (!final->is_known)
		return;
	record->id = final->id;
	record->pid = final->pid;
	record->is_bystander = final->is_bystander;
}
