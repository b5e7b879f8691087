/* The list of instruments, for people and for programs. */
#pragma once

#include "base/format/sink.h"
#include "record/collectors/library.h"

void instrument_list_print(struct sink *sink, const library_entry_vector *entries);

/** An array of objects: name, title, description, path, built_in, available and reason. */
void instrument_list_print_json(struct sink *sink, const library_entry_vector *entries);
