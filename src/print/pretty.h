/*
 * The default format of `print`, which babeltrace2 calls "pretty". It matches babeltrace2 byte for
 * byte: version 2.0 for CTF 1.8, and 2.1 for CTF 2.
 */
#pragma once

#include "print/lines.h"

/** What is introduced by "name = ". */
enum pretty_names {
	PRETTY_NAME_PAYLOAD = 1 << 0,
	PRETTY_NAME_CONTEXT = 1 << 1,
	PRETTY_NAME_SCOPE = 1 << 2,
	PRETTY_NAME_HEADER = 1 << 3,
	PRETTY_DEFAULT_NAMES = PRETTY_NAME_PAYLOAD | PRETTY_NAME_CONTEXT,
};

/** What comes between the time and the event's name. */
enum pretty_fields {
	PRETTY_TRACE = 1 << 0,
	PRETTY_HOSTNAME = 1 << 1,
	PRETTY_DOMAIN = 1 << 2,
	PRETTY_PROCNAME = 1 << 3,
	PRETTY_VPID = 1 << 4,
	PRETTY_LOG_LEVEL = 1 << 5,
	PRETTY_EMF = 1 << 6,
	PRETTY_DEFAULT_FIELDS = PRETTY_HOSTNAME | PRETTY_PROCNAME | PRETTY_VPID,
};

struct pretty_options {
	unsigned names;
	unsigned fields;
	struct time_style time;
	bool no_delta;
	bool color;
	bool is_terminal; /* control bytes in names, which babeltrace2 passes on, are escaped */
};

NEVER_NULL struct lines *pretty_new(const struct pretty_options *options, struct sink *sink);

/** babeltrace2's warning for a notice of lost events or packets, with its newline. */
void pretty_print_loss(struct sink *sink, const struct time_style *style,
		       const struct ctf_notice *loss);
