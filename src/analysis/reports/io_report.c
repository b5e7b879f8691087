/*
 * The I/O report sums reads, writes and syncs by file and by stack. They come from the read-write
 * instrument or, in a trace without it, from system calls, which have no stacks.
 */
#include "analysis/reports/report.h"

#include "analysis/reports/stack_output.h"
#include "base/format/units.h"
#include "base/id_map.h"
#include "base/map.h"
#include "print/fields_text.h"

#include <stdio.h>

#define FILES_SHOWN 25
#define STACKS_SHOWN 10
#define SLOWEST_STACK_RATIO 100 /* leaves out start-up's few reads */

/* Past the limit, further files are summed in one row of that name. */
#define MAX_IO_FILES 100000
#define OTHER_IO_FILES "[other files]"

#define UNKNOWN_FILE "[unknown]"

struct io_totals {
	uint64_t counts[IO_OPERATION_COUNT];
	uint64_t read_bytes, written_bytes;
	uint64_t errors;
	uint64_t total_ns, max_ns;
};

struct io_row {
	struct io_totals totals;
	const struct stack *stack; /* in a row by stack */
	const char *file;	   /* NULL if unknown; by stack, that of the slowest call */
	bool has_other_files;
	struct batch_sums *batches; /* by file, and only with a batcher */
};

typedef VECTOR(struct io_row *) io_row_vector;

struct io_report {
	const struct report_scope *scope;
	struct batcher *batcher;     /* may be NULL */
	bool lacks_bytes;	     /* some calls that it counts have no byte count */
	io_row_vector files, stacks; /* once finished: the most time first */

	bool is_from_instrument;
	struct arena *arena;
	struct map by_file;
	struct id_map by_stack;
};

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

enum io_series {
	SERIES_TIME,
	SERIES_CALLS,
	SERIES_READS,
	SERIES_WRITES,
	SERIES_SYNCS,
	SERIES_READ_BYTES,
	SERIES_WRITTEN_BYTES,
};

static uint64_t amount_of(const struct io_totals *totals, enum io_series series)
{
	const uint64_t *counts = totals->counts;
	return (const uint64_t[]){
		[SERIES_TIME] = totals->total_ns,
		[SERIES_CALLS] = counts[IO_READ] + counts[IO_WRITE] + counts[IO_SYNC],
		[SERIES_READS] = counts[IO_READ],
		[SERIES_WRITES] = counts[IO_WRITE],
		[SERIES_SYNCS] = counts[IO_SYNC],
		[SERIES_READ_BYTES] = totals->read_bytes,
		[SERIES_WRITTEN_BYTES] = totals->written_bytes,
	}[series];
}

static NOINLINE void add_to_batch(struct batcher *batcher, struct io_row *row, const struct io *io,
				  uint64_t duration_ns)
{
	struct io_totals own = { 0 };
	count(&own, io, duration_ns);
	uint64_t amount = amount_of(&own, batcher->series);
	if (amount)
		batch_sums_add(&row->batches, batcher, io->end_ns, amount);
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
	if (report->batcher)
		add_to_batch(report->batcher, row, io, duration_ns);
	else if (io->stack)
		count_by_stack(report, io, duration_ns, row->file);
}

static struct model_observer start(void *sums, const struct report_options *options)
{
	struct io_report *report = sums;
	report->scope = options->scope;
	report->batcher = options->batcher;
	return (struct model_observer){ .io = take_io, .context = report };
}

static int compare_rows(const void *left, const void *right)
{
	const struct io_row *a = *(struct io_row *const *)left, *b = *(struct io_row *const *)right;
	return DESCENDING(a->totals.total_ns, b->totals.total_ns)
		       ?: strcmp(a->file ?: "", b->file ?: "");
}

static struct error *finish(void *sums)
{
	struct io_report *report = sums;
	vector_sort(&report->files, compare_rows);
	vector_sort(&report->stacks, compare_rows);
	return NULL;
}

static void fini(void *sums)
{
	struct io_report *report = sums;
	vector_foreach(row, &report->files)
		free((*row)->batches);
	vector_fini(&report->files);
	vector_fini(&report->stacks);
	map_fini(&report->by_file);
	id_map_fini(&report->by_stack);
	auto_arena_free(&report->arena);
}

static bool is_empty(const void *sums)
{
	return !((const struct io_report *)sums)->files.count;
}

static const char *warning(const void *sums, const struct figure *figure)
{
	bool is_of_bytes = !figure || figure->unit == UNIT_BYTES;
	return is_of_bytes && ((const struct io_report *)sums)->lacks_bytes
		       ? "the bytes of sendmmsg and recvmmsg are left out, since only -i read-write records them"
		       : NULL;
}

static void fill_row(struct cells *out, const void *source)
{
	const struct io_row *row = source;
	const struct io_totals *totals = &row->totals;
	const uint64_t *counts = totals->counts;
	ADD_CELL(out, TEXT, row->stack ? "slowest_file" : "name",
		 row->stack ? "Slowest file" : "File", .shown = row->file ?: UNKNOWN_FILE,
		 .text = row->file);
	ADD_CELL(out, DURATION, "total_ns", "Time", .number = totals->total_ns);
	ADD_CELL(out, DURATION, "max_ns", "Max", .number = totals->max_ns);
	ADD_CELL(out, COUNT, "reads", "Reads", .number = counts[IO_READ]);
	ADD_CELL(out, BYTES, "read_bytes", "Read", .shown = counts[IO_READ] ? NULL : "-",
		 .number = totals->read_bytes);
	ADD_CELL(out, COUNT, "writes", "Writes", .number = counts[IO_WRITE]);
	ADD_CELL(out, BYTES, "written_bytes", "Written", .shown = counts[IO_WRITE] ? NULL : "-",
		 .number = totals->written_bytes);
	ADD_CELL(out, COUNT, "syncs", "Syncs", .number = counts[IO_SYNC]);
	ADD_CELL(out, COUNT, "errors", "Errors", .number = totals->errors);
	if (row->stack)
		ADD_CELL(out, STACK, "stack", "Stack", .stack = row->stack);
}

static void fill(struct cells *out, const void *sums)
{
	const struct io_report *report = sums;
	ADD_CELL(out, TABLE, "files", "Files", .table = TABLE_OF(&report->files, fill_row));
	ADD_CELL(out, TABLE, "stacks", "Stacks", .table = TABLE_OF(&report->stacks, fill_row));
}

static void print_stack(struct sink *sink, const struct io_row *row)
{
	const struct io_totals *totals = &row->totals;
	sink_printf(sink, "\n%s in ", format_duration(totals->total_ns).text);
	for (int operation = 0; operation < IO_OPERATION_COUNT; operation++) {
		uint64_t count = totals->counts[operation];
		if (count)
			sink_printf(sink, "%s %s%s, ", format_count(count).text,
				    io_operation_names[operation], count == 1 ? "" : "s");
	}
	if (totals->read_bytes + totals->written_bytes)
		sink_printf(sink, "%s, ",
			    format_size(totals->read_bytes + totals->written_bytes).text);
	sink_put(sink, "on ");
	put_plain_string(sink, row->file ?: UNKNOWN_FILE);
	sink_put(sink, row->has_other_files ? " and others\n" : "\n");
	report_put_stack(sink, row->stack);
}

static void print(struct sink *sink, void *sums)
{
	static const struct table_view view = {
		.keys = "total_ns|max_ns|reads|read_bytes|writes|written_bytes|syncs|errors|name",
		.limit = FILES_SHOWN,
		.more = "more that took less time; --json has all",
	};
	const struct io_report *report = sums;
	report_table_print(sink, report, TABLE_OF(&report->files, fill_row), &view);
	struct io_row *const *stacks = report->stacks.items;
	size_t shown = 0;
	while (shown < MIN(report->stacks.count, STACKS_SHOWN) &&
	       stacks[shown]->totals.total_ns >= stacks[0]->totals.total_ns / SLOWEST_STACK_RATIO)
		print_stack(sink, stacks[shown++]);
	report_put_more(sink, "\n", report->stacks.count, shown, view.more);
	if (!report->is_from_instrument)
		sink_put(sink,
			 "\nThis is from system calls. For stacks, record with -i read-write.\n");
}

static const struct figure figures[] = {
	{ "time", "time", UNIT_NS, FIGURE_OF_DURATIONS, .series = SERIES_TIME },
	{ "calls", "calls", UNIT_COUNT, .series = SERIES_CALLS },
	{ "reads", "reads", UNIT_COUNT, .series = SERIES_READS },
	{ "writes", "writes", UNIT_COUNT, .series = SERIES_WRITES },
	{ "syncs", "syncs", UNIT_COUNT, .series = SERIES_SYNCS },
	{ "read_bytes", "bytes read", UNIT_BYTES, .series = SERIES_READ_BYTES },
	{ "written_bytes", "bytes written", UNIT_BYTES, .series = SERIES_WRITTEN_BYTES },
	{ 0 },
};

/* Without the numbers that differ in every run, as in "pipe:[4182]" and "/proc/327/stat". */
static const char *lasting_name(struct arena *arena, const char *file)
{
	int end = 0;
	if (*file != '/' && sscanf(file, "%*[^:]:[%*[0-9]]%n", &end) == 0 && end && !file[end])
		return arena_strndup(arena, file, strcspn(file, ":"));
	end = 0;
	if (sscanf(file, "/proc/%*[0-9]/task/%*[0-9]/%n", &end) == 0 && end)
		return arena_printf(arena, "/proc/PID/task/TID/%s", file + end);
	if (sscanf(file, "/proc/%*[0-9]/%n", &end) == 0 && end)
		return arena_printf(arena, "/proc/PID/%s", file + end);
	return file;
}

static void list_amounts(const void *sums, const struct figure *figure, struct arena *arena,
			 amount_vector *out)
{
	vector_foreach(each, &((const struct io_report *)sums)->files) {
		const struct io_row *row = *each;
		vector_push(out, (struct amount){ row->file ? lasting_name(arena, row->file)
							    : UNKNOWN_FILE,
						  amount_of(&row->totals, figure->series),
						  amount_of(&row->totals, SERIES_CALLS),
						  .batches = row->batches });
	}
}

const struct report_kind io_kind = {
	.name = "io",
	.title = "I/O",
	.topic = TOPIC_IO,
	.facts = FACT_BIT(FACT_IO),
	.instruments = { "read-write" },
	.size = sizeof(struct io_report),
	.start = start,
	.finish = finish,
	.fini = fini,
	.is_empty = is_empty,
	.warning = warning,
	.fill = fill,
	.print = print,
	.comparison = { figures, "File", "file", .has_paths = true, .yields_to_spans = true,
			.list_amounts = list_amounts },
};
