/*
 * A span rule says which two events begin and end a span, for events whose names do not. The user
 * gives it as `--span 'NAME=BEGIN..END[/FIELD]'`. Without FIELD, the events nest within each
 * thread. With it, they are matched by that field's value, across threads.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"
#include "base/vector.h"

#include <stdbool.h>

enum {
	SPAN_RULE_MAX_BYTES = 1024,
	SPAN_RULES_MAX = 256,
};

#define SPAN_RULE_ADVICE \
	"if its events are not called X_begin and X_end, pair them with --span NAME=BEGIN..END[/FIELD]"

struct span_rule {
	const char *name;
	const char *begin, *end;
	const char *field; /* NULL if they nest by thread */
};

typedef VECTOR(struct span_rule) span_rule_vector;

/** The rule's strings go in the arena. Fails with ERROR_USAGE. */
struct error *span_rule_parse(struct arena *arena, const char *spec, struct span_rule *rule);

/** Append the rule as it would be typed. */
void span_rule_append(struct text *out, const struct span_rule *rule);

/** Add a rule for each of the specs. */
struct error *span_rules_parse(struct arena *arena, const string_vector *specs,
			       span_rule_vector *rules);

/** Find which of these distinct names `typed` means. `noun` says what they are, for the error. */
struct error *name_resolve(const char *typed, const char *noun, const string_vector *names,
			   const char **found);

/** Whether one of the rules has this name. */
bool span_rules_have(const span_rule_vector *rules, const char *name);
