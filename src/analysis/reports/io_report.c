#include "analysis/reports/io_report.h"

#include <string.h>

static void count(struct io_totals *totals, const struct io *io, uint64_t duration_ns)
{
	totals->counts[io->operation]++;
	totals->read_bytes += io->operation == IO_READ ? io->bytes : 0;
	totals->written_bytes += io->operation == IO_WRITE ? io->bytes : 0;
	totals->errors += io->has_failed;
	totals->total_ns += duration_ns;
	totals->max_ns = MAX(totals->max_ns, duration_ns);
}

static struct io_row *file_row(struct io_report *report, const char *file)
{
	const char *key = file ?: "";
	struct io_row *row = map_get(&report->by_file, key, strlen(key));
	if (!row && report->files.count >= MAX_IO_FILES && strcmp(key, OTHER_IO_FILES) != 0)
		return file_row(report, OTHER_IO_FILES);
	if (!row) {
		row = ARENA_NEW(report->arena, struct io_row);
		row->file = file ? arena_strdup(report->arena, file) : NULL;
		map_put(&report->by_file, key, strlen(key), row);
		vector_push(&report->files, row);
	}
	return row;
}

static void count_by_stack(struct io_report *report, const struct io *io, uint64_t duration_ns,
			   const char *file)
{
	struct io_row *row = id_map_get(&report->by_stack, (uintptr_t)io->stack);
	if (!row) {
		row = ARENA_NEW(report->arena, struct io_row);
		*row = (struct io_row){ .stack = io->stack, .file = file };
		id_map_put(&report->by_stack, (uintptr_t)io->stack, row);
		vector_push(&report->stacks, row);
	}
	row->has_other_files |= file != row->file;
	if (duration_ns > row->totals.max_ns)
		row->file = file;
	count(&row->totals, io, duration_ns);
}

static void take_io(void *context, const struct io *io)
{
	struct io_report *report = context;
	int64_t begin_ns = io->begin_ns, end_ns = io->end_ns;
	if (!report_scope_cut(report->scope, &begin_ns, &end_ns) ||
	    !report_scope_has_thread(report->scope, io->thread))
		return;
	report->arena = report->arena ?: arena_new();
	report->is_from_instrument |= io->is_from_instrument;
	report->lacks_bytes |= io->lacks_bytes;
	struct io_row *row = file_row(report, io->file);
	uint64_t duration_ns = elapsed_ns(begin_ns, end_ns);
	count(&row->totals, io, duration_ns);
	if (io->stack)
		count_by_stack(report, io, duration_ns, row->file);
}

struct model_observer io_report_observer(struct io_report *report)
{
	return (struct model_observer){ .io = take_io, .context = report };
}

static int compare_rows(const void *left, const void *right)
{
	const struct io_row *a = *(struct io_row *const *)left, *b = *(struct io_row *const *)right;
	return DESCENDING(a->totals.total_ns, b->totals.total_ns)
		       ?: strcmp(a->file ?: "", b->file ?: "");
}

void io_report_finish(struct io_report *report)
{
	vector_sort(&report->files, compare_rows);
	vector_sort(&report->stacks, compare_rows);
}

void io_report_fini(struct io_report *report)
{
	vector_fini(&report->files);
	vector_fini(&report->stacks);
	map_fini(&report->by_file);
	id_map_fini(&report->by_stack);
	auto_arena_free(&report->arena);
}
