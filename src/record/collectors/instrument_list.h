/* Prints the list of instruments, as a table or as JSON. */
#pragma once

#include "base/format/sink.h"
#include "record/collectors/library.h"

void instrument_list_print(struct sink *sink, const library_entry_vector *entries);

/** An array of objects: name, title, description, path, built_in, available and reason. */
void instrument_list_print_json(struct sink *sink, const library_entry_vector *entries);
