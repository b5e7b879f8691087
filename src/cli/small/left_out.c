/* A small build has this in place of the page, SQL, the exporters, packing and ClickHouse. */
#include "cli/command.h"
#include "cli/full/fleet.h"
#include "cli/full/serving.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

static struct error *left_out(const char *what)
{
	return error_new(
		ERROR_FAILED,
		"this small build has no %s: use a full one on another machine, with --host or 'tracelight host fetch'",
		what);
}

struct error *cmd_ui(int argc, char **argv, int *status)
{
	return left_out("UI");
}

struct error *serving_parse_port(struct serving *serving, const char *text)
{
	return left_out("UI");
}

struct error *serve_recording(const struct serving *serving, const char *path, bool *is_recorder,
			      int *status)
{
	return left_out("UI");
}

struct error *cmd_sql(int argc, char **argv, int *status)
{
	return left_out("SQL");
}

struct error *cmd_export(int argc, char **argv, int *status)
{
	return left_out("exporters");
}

struct error *cmd_pack(int argc, char **argv, int *status)
{
	return left_out("packing");
}

struct error *fleet_reading_open(const char *url, struct scoped_reading *input,
				 struct clickhouse **out)
{
	return left_out("ClickHouse");
}

struct error *fleet_report_calls(struct clickhouse *server, struct arena *arena,
				 struct span_report *report)
{
	return left_out("ClickHouse");
}

struct error *fleet_report_cpu(struct clickhouse *server, struct arena *arena,
			       struct cpu_report *report)
{
	return left_out("ClickHouse");
}

void clickhouse_close(struct clickhouse *server)
{
}
// NOLINTEND(misc-unused-parameters)
