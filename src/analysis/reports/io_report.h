/*
 * The I/O report sums reads, writes and syncs by file and by stack. They come from the read-write
 * instrument or, in a trace without it, from system calls, which have no stacks.
 */
#pragma once

#include "analysis/reports/report_scope.h"
#include "base/id_map.h"
#include "base/map.h"

/* Past the limit, further files are summed in one row of that name. */
#define MAX_IO_FILES 100000
#define OTHER_IO_FILES "[other files]"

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
};

typedef VECTOR(struct io_row *) io_row_vector;

/** Set `scope` and zero the rest. The rows must not outlive the model. */
struct io_report {
	const struct report_scope *scope;
	bool lacks_bytes;	     /* some calls that it counts have no byte count */
	io_row_vector files, stacks; /* once finished: the most time first */

	bool is_from_instrument;
	struct arena *arena;
	struct map by_file;
	struct id_map by_stack;
};

struct model_observer io_report_observer(struct io_report *report);

/** Call it after the last fact. */
void io_report_finish(struct io_report *report);
void io_report_fini(struct io_report *report);
