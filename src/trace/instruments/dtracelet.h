/*
 * An instrument's definition: one XML file in the format of DLight's dtracelets.
 *
 * Loading checks that the parts agree with each other, and runs nothing. Everything lives in the
 * arena. A string that the file leaves out is NULL.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"
#include "ctf/write/schema.h"

#define DTRACELET_SIZE_LIMIT (1U << 20)
#define DTRACELET_PACKET_LIMIT 64
#define DTRACELET_FIELD_LIMIT 32

enum field_type {
	FIELD_INT32,
	FIELD_UINT32,
	FIELD_INT64,
	FIELD_UINT64,
	FIELD_DOUBLE,
	FIELD_STRING,
	FIELD_STACK, /* the id of one of the trace's stacks */
};

/* Either sign will do, as it would in C: D gives a failed call's result as -1 or as 2^64 - 1. */
static inline bool field_holds_integer(enum field_type type, uint64_t number)
{
	if (type == FIELD_INT32 || type == FIELD_UINT32)
		return number <= UINT32_MAX || (int64_t)number == (int32_t)number;
	return type == FIELD_INT64 || type == FIELD_UINT64;
}

struct dtracelet_field {
	const char *name;
	const char *title; /* its uname, or else its name */
	enum field_type type;
	bool is_hidden;
	const struct schema_label *states;
	size_t state_count;
};

/* A <profpckt>: one class of events. */
struct dtracelet_packet {
	uint32_t kind; /* the first number on the lines that a script prints for it */
	const char *name;
	const char *title;
	const char *event_name; /* ID:NAME, or NAME alone if that has a colon */
	const struct dtracelet_field *fields;
	size_t field_count;
	/* Its STKIDX, where DLight's idiom is used. Then a STACK field is added as its last. */
	const struct dtracelet_field *stack_index;
};

struct dtracelet_scale {
	bool is_set;
	double top; /* the value at full height; 0 for "auto" */
};

struct dtracelet_plot {
	const char *title;
	const char *field;
	const char *color; /* letters alone, or # and hex digits */
	struct dtracelet_scale scale;
};

/*
 * Fields are named as their packets spell them. Bars are drawn for the events of each packet that
 * has all of the graph's fields; a plot, for those of each packet that has the plot's and the key.
 */
struct dtracelet_graph {
	const char *title;
	const char *key; /* a lane for each of its values */
	const char *color, *height, *duration;
	bool is_stacked; /* its plots lie on top of each other, not over each other */
	struct dtracelet_scale scale;
	const struct dtracelet_plot *plots;
	size_t plot_count;
};

struct dtracelet_view {
	bool is_continuous;
	const char *timestamp; /* the field that repeats the event's time */
	const struct dtracelet_graph *graphs;
	size_t graph_count;
};

struct dtracelet {
	const char *id; /* what -i calls it: the file's name without .xml */
	const char *path;
	const char *bytes; /* the file as it was */
	size_t size;

	const char *name;
	const char *description;
	const char *icon;    /* a path, or a bare name */
	bool is_for_process; /* mode="pid" */
	const char *validation;
	const char *script;	   /* it has either this or a collector */
	unsigned long script_line; /* of the script's first line, in the file */
	const char *collector;
	const struct dtracelet_packet *packets;
	size_t packet_count;
	const struct dtracelet_packet *stack_map; /* STKIDXMAP, of DLight's idiom for stacks */
	const struct dtracelet_view *views;
	size_t view_count;
};

typedef VECTOR(const struct dtracelet *) dtracelet_vector;

/** Errors are ERROR_CORRUPT, and begin with the line. `path` only gives the id. */
struct error *dtracelet_parse(struct arena *arena, const char *path, const char *bytes, size_t size,
			      struct dtracelet **out);

/** Errors name the file. */
struct error *dtracelet_load(struct arena *arena, const char *path, struct dtracelet **out);

/** In any letter case. NULL if the packet has none. */
const struct dtracelet_field *dtracelet_find_field(const struct dtracelet_packet *packet,
						   const char *name);

/** The packet as a class of CTF events: the same fields in order, with states as labels. */
struct schema_event dtracelet_schema(struct arena *arena, const struct dtracelet_packet *packet);

/** What a packet of this name is called in the trace. */
const char *dtracelet_event_name(struct arena *arena, const char *id, const char *name);

/** The id that a file of this name has: letters, digits, `-` and `_`. */
const char *dtracelet_id(struct arena *arena, const char *path);

/** Add the paths of a folder's .xml files, in order of name. */
void dtracelet_files_in(struct arena *arena, const char *folder, string_vector *paths);
