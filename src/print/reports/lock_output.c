#include "print/reports/lock_output.h"

#include "base/format/units.h"
#include "print/fields_text.h"
#include "print/reports/report_parts.h"

#include <inttypes.h>

#define ROWS_SHOWN 15
#define ROWS_EXPLAINED 5
#define USERS_SHOWN 3

static void print_rows(struct sink *sink, const lock_row_vector *rows, const char *title)
{
	AUTO_TABLE struct table table = { .layout = "lrrrrrrl" };
	table_add_titles(&table, title);
	table_add_titles(&table, "Process|Waits|Total|p50|p99|Max");
	table_add(&table, "%s", "");
	for (size_t i = 0; i < MIN(rows->count, ROWS_SHOWN); i++) {
		const struct lock_row *row = rows->items[i];
		table_add(&table, "%s", row->name);
		table_add_thread(&table, "", (struct task_id){ NO_ID, task_id_shown(row->pid) });
		table_add_count(&table, row->waits.count);
		table_add_duration(&table, row->waits.total);
		table_add_percentiles(&table, &row->waits);
		if (row->unfinished)
			table_add(&table, "%s never ended", format_count(row->unfinished).text);
		else
			table_add(&table, "%s", "");
	}
	table_print(sink, &table, NULL, NULL);
	if (rows->count > ROWS_SHOWN)
		sink_printf(sink, "... and %s with less waiting; --json has all\n",
			    format_count(rows->count - ROWS_SHOWN).text);
}

static void print_users(struct sink *sink, const struct lock_users *users, bool are_holders)
{
	for (size_t i = 0; i < MIN(users->list.count, USERS_SHOWN); i++) {
		const struct lock_user *user = users->list.items[i];
		sink_printf(sink, "  %s for %s ", are_holders ? "Held" : "Waited",
			    format_duration(user->total_ns).text);
		if (user->count > 1)
			sink_printf(sink, "in %s %s, the longest %s ",
				    format_count(user->count).text, are_holders ? "holds" : "waits",
				    format_duration(user->max_ns).text);
		sink_put(sink, "by ");
		put_plain_string(sink, *user->thread.name ? user->thread.name : "thread");
		sink_printf(sink, " %d", task_id_shown(user->thread.tid));
		if (are_holders)
			sink_printf(sink, ", while others waited %s",
				    format_duration(user->caused_ns).text);
		sink_put(sink, "\n");
		report_put_stack(sink, user->stack);
	}
	if (users->list.count > USERS_SHOWN)
		sink_printf(sink, "  ... and %s at %s more\n", are_holders ? "held" : "waited for",
			    format_count(users->list.count - USERS_SHOWN).text);
}

void lock_report_print(struct sink *sink, const struct lock_report *report)
{
	if (report->locks.count)
		print_rows(sink, &report->locks, "Lock");
	else
		sink_put(sink, "No thread had to wait for a lock.\n");
	for (size_t i = 0; i < MIN(report->locks.count, ROWS_EXPLAINED); i++) {
		const struct lock_row *row = report->locks.items[i];
		sink_put(sink, "\n");
		put_plain_string(sink, row->name);
		sink_printf(sink, " (%s 0x%" PRIx64 ")\n", lock_kind_names[row->kind],
			    row->address);
		print_users(sink, &row->holders, true);
		print_users(sink, &row->waiters, false);
	}
	if (report->conditions.count) {
		sink_put(sink, "\n");
		print_rows(sink, &report->conditions, "Idle on a condition");
	}
}

static void put_users(struct json_writer *json, const struct lock_users *users, bool are_holders)
{
	json_new_line(json);
	json_begin_array(json, are_holders ? "holders" : "waiters");
	for (size_t i = 0; i < users->list.count; i++) {
		const struct lock_user *user = users->list.items[i];
		json_begin_object(json, NULL);
		json_put_string_or_null(json, "thread", user->thread.name);
		json_put_ids(json, "tid", "vtid", user->thread.tid);
		json_put_uint(json, "count", user->count);
		json_put_uint(json, "total_ns", user->total_ns);
		json_put_uint(json, "max_ns", user->max_ns);
		if (are_holders)
			json_put_uint(json, "caused_wait_ns", user->caused_ns);
		json_put_stack(json, user->stack);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_rows(struct json_writer *json, const char *key, const lock_row_vector *rows)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < rows->count; i++) {
		const struct lock_row *row = rows->items[i];
		json_new_line(json);
		json_begin_object(json, NULL);
		json_put_string_or_null(json, "name", row->name);
		json_put_string_or_null(json, "kind", lock_kind_names[row->kind]);
		json_put_stringf(json, "address", "0x%" PRIx64, row->address);
		json_put_ids(json, "pid", "vpid", row->pid);
		json_put_uint(json, "count", row->waits.count);
		json_put_percentiles(json, &row->waits);
		json_put_uint(json, "unfinished", row->unfinished);
		if (row->kind != LOCK_CONDITION)
			put_users(json, &row->holders, true);
		put_users(json, &row->waiters, false);
		json_end_object(json);
	}
	json_end_array(json);
}

void lock_report_print_json(struct sink *sink, const struct lock_report *report)
{
	struct json_writer *json = &(struct json_writer){ .sink = sink };
	json_begin_object(json, NULL);
	put_rows(json, "locks", &report->locks);
	json_new_line(json);
	put_rows(json, "conditions", &report->conditions);
	json_end_object(json);
	json_end_document(json);
}
