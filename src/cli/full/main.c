/* The second program: see cli/second_program.h. */
#include "cli/dispatch.h"
#include "cli/full/fleet.h"
#include "cli/second_program.h"

static const struct command commands[] = {
	{ .name = "ui", .run = cmd_ui },
	{ .name = "sql", .run = cmd_sql },
	{ .name = "export", .run = cmd_export },
	{ .name = "pack", .run = cmd_pack },
	{ .name = "report", .run = cmd_report },
	{ .name = "record", .run = cmd_show_recording, .failure_status = EXIT_RECORD_FAILED },
};

int main(int argc, char **argv)
{
	second_program_begin(argv);
	fleet_reports = &clickhouse_reports;
	return commands_main(commands, ARRAY_SIZE(commands), argc, argv);
}
