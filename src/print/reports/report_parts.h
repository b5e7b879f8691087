/*
 * The table cells and JSON members that several reports share. Each report has a file NAME_output.c
 * beside this one, which prints it both as text and as JSON.
 */
#pragma once

#include "analysis/reports/report_scope.h"
#include "base/distribution.h"
#include "base/format/json_writer.h"
#include "print/reports/stack_output.h"
#include "print/table.h"

/** "worker 7", or "worker 7 (4182)" where the kernel has another id for it. */
void table_add_thread(struct table *table, const char *name, struct task_id id);

/** Three cells: p50, p99 and the maximum. */
void table_add_percentiles(struct table *table, const struct distribution *distribution);

/** A few indented lines, from where the program's own code calls out. The stack may be NULL. */
void report_put_stack(struct sink *sink, const struct stack *stack);
void report_put_stack_at(struct sink *sink, const struct stack *stack, const char *indent);

/** The members total_ns, p50_ns, p99_ns and max_ns. */
void json_put_percentiles(struct json_writer *json, const struct distribution *distribution);

/** `key` gets the kernel's id, or failing that the task's own. `own_key` gets only the latter. */
void json_put_ids(struct json_writer *json, const char *key, const char *own_key,
		  struct task_id id);

/** The members pid, vpid, tid and vtid. */
void json_put_thread_ids(struct json_writer *json, const struct thread_label *thread);
