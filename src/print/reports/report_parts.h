/* The cells and JSON members that several reports have. */
#pragma once

#include "analysis/reports/distribution.h"
#include "analysis/reports/report_scope.h"
#include "print/table.h"

/** "worker 7", or "worker 7 (4182)" where the kernel has another id for it. */
void table_add_thread(struct table *table, const char *name, struct task_id id);

/** Three cells: p50, p99 and the maximum. */
void table_add_percentiles(struct table *table, const struct distribution *distribution);

/** A few indented lines, from where the program's own code calls out. The stack may be NULL. */
void report_put_stack(struct sink *sink, const struct stack *stack);
void report_put_stack_at(struct sink *sink, const struct stack *stack, const char *indent);

/** After `before`, which is "{" or ",". Text that is NULL or empty is null. */
void json_add_text(struct sink *sink, const char *before, const char *key, const char *text);

/* These write a comma before their members. */
void json_add_count(struct sink *sink, const char *key, uint64_t count);
void json_add_number(struct sink *sink, const char *key, bool is_known, int64_t number);
void json_add_percentiles(struct sink *sink, const struct distribution *distribution);
void json_add_stack(struct sink *sink, const struct stack *stack);

/** `key` has the best id there is: the kernel's, where the trace has it. */
void json_add_ids(struct sink *sink, const char *key, const char *own_key, struct task_id id);
