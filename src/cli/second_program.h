/*
 * Some commands need libraries that take milliseconds to load. They are in a second program, with
 * which the first replaces itself when it meets one. A small build is the first program alone.
 *
 * tracelight-full (cli/full) has every command, for the UI, packs and ClickHouse. It takes about
 * 10 ms to start, which is longer than many a query. So `sql` and `export` go to tracelight-query
 * (cli/query), which has only those two, and passes on what needs ClickHouse.
 */
#pragma once

#include "cli/command.h"

#include <stdbool.h>

bool second_program_is_installed(void);

/** Whether it is installed, and this is the first. */
bool second_program_can_take_over(void);

/** Fails if it is absent, saying that a small build has no `what`. */
struct error *second_program_need(const char *what);

/** Find the program that unpacks packs (trace/pack_file.h), or fail in the same way. */
struct error *second_program_find_unpacker(char **path);

/** Have tracelight-full run the command in argv[0]. Returns only on failure. */
struct error *second_program_exec(int argc, char **argv);

/** The same for a command that is being run, failing as second_program_need() does. */
struct error *second_program_run(struct command_line *line);

/** The same for one that only needs it to reach ClickHouse. */
struct error *clickhouse_program_run(struct command_line *line);

/** As second_program_run(), with tracelight-query. */
struct error *query_program_run(struct command_line *line);

/** For a second program, first of all. The first has put its own path in argv[0]. */
void second_program_begin(char **argv);
