/* Reads a column for the block reader, which is its only user. */
#pragma once

#include "analysis/sql/columns/block_reader.h"

void read_column(struct block_reader *reader, int column, struct values *out, struct values *spare);

/** Get 1 for each chosen fact that is a row of the table, and 0 for others. False if all are. */
bool read_membership(struct block_reader *reader, struct values *out, struct values *spare);

/** Drop what was decoded, if that has grown large. No text may be in use. */
void trim_decodings(struct block_reader *reader);
