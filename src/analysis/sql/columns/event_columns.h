/*
 * Raw events stay in their trace, but to group one name's events means stepping over all others.
 * So the columns that such queries have used are kept, in a cache file for each table of events. A
 * query that needs another column writes the file anew, with the earlier ones if there is room.
 */
#pragma once

#include "analysis/sql/columns/source.h"

/** Whether it has one type, which is not that of blobs. */
bool event_column_can_be_stored(const struct sql_table *table, int column);

/** Fill in a source that has its set, table and arena. Its `stored` stays NULL if that fails. */
struct error *event_columns_open(struct source *source, column_set columns, bool may_store);

/**
 * Give the set the loss and warnings that storing them met. But if there are any, and the query may
 * not read all the events, it must meet its own: the source is then closed, and set to NULL.
 */
void event_columns_admit(struct source **source, bool is_for_a_part);

struct cell event_columns_cell(const struct source *source, int column, const void *row);
