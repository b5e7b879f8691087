/*
 * The one way to open traces. The CTF reader knows nothing of side files, so this tells it what
 * they say: whether a recording is still growing, how far it is complete, how its clock relates to
 * another host's, and what its readers must be warned of.
 */
#pragma once

#include "ctf/read/reader.h"

/**
 * As ctf_reader_open(), but a path may also be a pack (pack_file.h). A folder in LTTng's format
 * from before CTF gets an error that says so.
 */
struct error *trace_open(const struct ctf_reader_options *options, struct ctf_reader **out);
