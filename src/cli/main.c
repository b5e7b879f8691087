/* The first program: see second_program.h. */
#include "cli/dispatch.h"
#include "cli/second_program.h"

const struct command ui_command = { .name = "ui", .run = second_program_run };
const struct command sql_command = { .name = "sql", .run = query_program_run };
const struct command export_command = { .name = "export", .run = query_program_run };
const struct command pack_command = { .name = "pack", .run = second_program_run };

int main(int argc, char **argv)
{
	return program_main(argc, argv);
}
