/* tracelight-query: see cli/second_program.h. */
#include "cli/second_program.h"

#include <string.h>

int main(int argc, char **argv)
{
	second_program_begin(argv);
	if (argc < 2)
		return EXIT_USAGE;
	return command_main(strcmp(argv[1], "sql") == 0 ? &sql_command : &export_command, argc - 1,
			    argv + 1);
}
