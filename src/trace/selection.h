/* Which events a command is about: those whose name matches a pattern and that pass a filter. */
#pragma once

#include "ctf/read/reader.h"

struct selection;

/**
 * With no patterns, any name will do. `filter` may be NULL. The strings must outlive the
 * selection.
 */
struct error *selection_new(const string_vector *patterns, const char *filter,
			    struct selection **out);
void selection_free(struct selection *selection);
DEFINE_AUTO(selection_free, struct selection *)

/**
 * Whether events of this class can match: it has the name, and every field that the filter uses.
 */
bool selection_admits(const struct selection *selection, const struct ctf_event_class *class);

/** The same, for the reader's meet_class. It readies selection_matches() for the class. */
bool selection_meet_class(struct selection *selection, const struct ctf_event_class *class);

/** For an event of a class that was met. If that was admitted, it must have its fields. */
bool selection_matches(const struct selection *selection, const struct ctf_event *event);

/** If no class of these traces is admitted, why not, to be freed; otherwise NULL. */
char *selection_explain_empty(const struct selection *selection, const struct ctf_reader *reader);
