#include "analysis/sql/columns/block_workers.h"

#include "base/os/cpus.h"

#include <stdatomic.h>

/* A worker takes so many blocks at a time. */
#define SHARE_BLOCKS 8

struct team {
	const struct block_job *job;
	/* These publish nothing else, so they need no ordering. */
	atomic_size_t next_share;
	atomic_bool is_stopped;
};

struct worker {
	struct team *team;
	struct block_reader *reader;
	pthread_t thread;
	unsigned number;
	bool has_thread;
};

unsigned block_workers_for(const struct source *source)
{
	size_t shares = stored_table_block_count(source->stored) / SHARE_BLOCKS + 1;
	size_t cpus = usable_cpu_count();
	return MIN(MIN(shares, cpus), MAX_WORKERS);
}

static bool visit_block(const struct worker *worker, size_t block)
{
	const struct block_job *job = worker->team->job;
	struct block_reader *reader = worker->reader;
	const struct index_entry *group =
		stored_table_group_at(job->source->stored, block - block % GROUP_BLOCKS);
	if (group && (!source_may_match(job->source, job->conditions, group) ||
		      (job->wants && !job->wants(job->context, worker->number, group))))
		return true;
	const struct index_entry *entry = table_cursor_entry(reader->cursor, block);
	if (!source_may_match(job->source, job->conditions, entry) ||
	    (job->wants && !job->wants(job->context, worker->number, entry)))
		return true;
	block_reader_open(reader, block);
	block_reader_choose(reader, job->conditions);
	return (!reader->count || job->visit(job->context, worker->number, reader)) &&
	       !reader->is_inexact;
}

/* The first worker is on the set's own thread, and so it is the one that asks whether to go on. */
static void *work(void *context)
{
	const struct worker *worker = context;
	struct team *team = worker->team;
	const struct block_job *job = team->job;
	size_t count = stored_table_block_count(job->source->stored);
	while (!atomic_load_explicit(&team->is_stopped, memory_order_relaxed)) {
		size_t first = SHARE_BLOCKS * atomic_fetch_add_explicit(&team->next_share, 1,
									memory_order_relaxed);
		if (first >= count)
			break;
		bool goes_on = worker->number ||
			       trace_set_proceed(job->source->set, (double)first / (double)count);
		for (size_t i = first; goes_on && i < MIN(first + SHARE_BLOCKS, count); i++)
			goes_on = visit_block(worker, job->goes_backwards ? count - 1 - i : i);
		if (!goes_on)
			atomic_store_explicit(&team->is_stopped, true, memory_order_relaxed);
	}
	return NULL;
}

struct error *block_job_run(const struct block_job *job, bool *is_whole)
{
	struct team team = { .job = job };
	struct worker workers[MAX_WORKERS] = { 0 };
	struct error *err = NULL;
	for (unsigned i = 0; i < job->workers && !err; i++) {
		workers[i] = (struct worker){ .team = &team, .number = i };
		err = block_reader_new(job->source, 0, false, &workers[i].reader);
		workers[i].has_thread =
			i && !err &&
			pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0;
	}
	if (workers->reader)
		work(workers);
	for (unsigned i = 0; i < job->workers && workers[i].reader; i++) {
		if (workers[i].has_thread)
			pthread_join(workers[i].thread, NULL);
		err = error_first(err, table_cursor_check(workers[i].reader->cursor));
		block_reader_free(workers[i].reader);
	}
	*is_whole = !team.is_stopped;
	return err;
}
