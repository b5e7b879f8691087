/*
 * What the tables say, in two forms: --help for people, and JSON for the program that writes the
 * manual pages and shell completion (packaging/manual) and for the tests.
 */
#pragma once

#include "base/format/json.h"
#include "cli/options/table.h"

/** `parent` is NULL unless the command is a verb. The program itself is a command with no name. */
void help_print(FILE *out, const struct command *parent, const struct command *command);

/** Only the rows of a table. They are flushed, so that other output can follow in order. */
void help_print_rows(FILE *out, const struct option_row *table);

/** The same facts as JSON, with those of all its verbs. packaging/manual/tables.py reads it. */
void help_describe(const struct command *parent, const struct command *command, json_object *out);
