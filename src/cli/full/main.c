/* The second program: see cli/second_program.h. */
#include "analysis/pack/unpack.h"
#include "cli/dispatch.h"
#include "cli/full/serving.h"
#include "cli/read/fleet_access.h"
#include "cli/second_program.h"
#include "trace/pack_file.h"

#include <string.h>

int main(int argc, char **argv)
{
	second_program_begin(argv);
	if (argc == 4 && strcmp(argv[1], UNPACKER_VERB) == 0) {
		unpacker_run(argv[2], argv[3]);
		return EXIT_SUCCESS;
	}
	fleet_access = &clickhouse_access;
	if (argc > 1 && strcmp(argv[1], "record") == 0)
		return command_main(&show_recording_command, argc - 1, argv + 1);
	return program_main(argc, argv);
}
