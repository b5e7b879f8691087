/*
 * The tables whose rows come from the model, such as `syscalls` and `spans`. Each is an observer
 * that turns what the model emits into rows, and gives them to a row writer.
 */
#pragma once

#include "analysis/sql/tables/cell.h"
#include "analysis/sql/tables/pass.h"

/** Where a table's rows go. Set `used`, the times, `put` and `context`, and zero the rest. */
struct row_writer {
	column_set used;	  /* other columns may be left null */
	int64_t begin_ns, end_ns; /* rows at other times may be left out */
	/* `number` counts the rows of the table, with those that are left out. */
	void (*put)(void *context, uint64_t number, const struct cell *row);
	void *context;

	const struct pass *pass;
	uint64_t row_count;
	struct scratch scratch;
	void *state; /* the table's own */
};

struct model_table {
	const char *name;
	const struct column *columns;
	size_t column_count;
	bool attributes_events; /* it needs this option of the model */
	bool needs_no_events;
	enum topic topic;
	struct model_observer observer; /* its context is the row writer */

	/* Any of these may be NULL. */
	void *(*new_state)(void);
	void (*free_state)(void *state);
	/* Called after model_finish() to put the last rows, for as long as it returns true. */
	bool (*put_more)(struct row_writer *writer);
};

/** Ends with NULL. */
extern const struct model_table *const model_tables[];

extern const struct model_table syscalls_table, unmatched_exits_table, samples_table, stacks_table,
	allocations_table, coverage_table;

/** Call it before the model's first event. The writer must not move from then on. */
void row_writer_start(struct row_writer *writer, const struct model_table *table,
		      const struct pass *pass);
void row_writer_fini(struct row_writer *writer, const struct model_table *table);

/** For the tables: count a row, and say whether it is worth making. */
static inline bool row_writer_wants(struct row_writer *writer, int64_t time_ns)
{
	writer->row_count++;
	return time_ns >= writer->begin_ns && time_ns <= writer->end_ns;
}

static inline void row_writer_put(struct row_writer *writer, const struct cell *row)
{
	writer->put(writer->context, writer->row_count - 1, row);
}

static inline struct cell task_cell(const struct row_writer *writer, struct task_id id)
{
	return id_cell(pass_task_id(writer->pass, id));
}

/* Four columns that most tables have, and their cells. */
#define THREAD_COLUMNS                                                \
	{ "host", CELL_TEXT, false }, { "pid", CELL_INTEGER, false }, \
		{ "tid", CELL_INTEGER, false },                       \
	{                                                             \
		"thread", CELL_TEXT, false                            \
	}
#define THREAD_CELLS(writer, thread)                                                     \
	string_cell(thread_host_name(thread)), task_cell(writer, (thread)->process->id), \
		task_cell(writer, (thread)->id), string_cell((thread)->name)
