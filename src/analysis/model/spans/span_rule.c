#include "analysis/model/spans/span_rule.h"

#include "base/near_names.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

static const char *trimmed(struct arena *arena, const char *start, const char *end)
{
	return trim(arena_strndup(arena, start, end - start), " ");
}

static const char *split(struct arena *arena, const char *spec, struct span_rule *rule)
{
	for (const char *at = spec; *at; at++)
		if (iscntrl((unsigned char)*at))
			return "it holds a control character";
	const char *equals = strchr(spec, '=');
	if (!equals)
		return "there is no '=' after the name";
	const char *dots = strstr(equals, "..");
	if (!dots)
		return "there is no '..' between the two events";
	const char *slash = strchrnul(dots, '/');

	*rule = (struct span_rule){
		.name = trimmed(arena, spec, equals),
		.begin = trimmed(arena, equals + 1, dots),
		.end = trimmed(arena, dots + 2, slash),
		.field = *slash ? trimmed(arena, slash + 1, strchr(slash, '\0')) : NULL,
	};
	if (!*rule->name)
		return "the name is empty";
	if (!*rule->begin || !*rule->end)
		return "an event's name is empty";
	if (rule->end[0] == '.' || strstr(rule->end, ".."))
		return "it has too many dots";
	return rule->field && !*rule->field ? "no field follows the '/'" : NULL;
}

struct error *span_rule_parse(struct arena *arena, const char *spec, struct span_rule *rule)
{
	if (strlen(spec) > SPAN_RULE_MAX_BYTES)
		return error_new(ERROR_USAGE, "span '%.40s...' is longer than %d bytes", spec,
				 SPAN_RULE_MAX_BYTES);
	const char *fault = split(arena, spec, rule);
	return fault ? error_new(ERROR_USAGE, "span '%s': %s; the form is NAME=BEGIN..END[/FIELD]",
				 spec, fault)
		     : NULL;
}

struct error *span_rules_parse(struct arena *arena, const string_vector *specs,
			       span_rule_vector *rules)
{
	vector_foreach(spec, specs) {
		struct span_rule rule;
		TRY(span_rule_parse(arena, *spec, &rule));
		vector_push(rules, rule);
	}
	return NULL;
}

struct error *name_resolve(const char *typed, const char *noun, const string_vector *names,
			   const char **found)
{
	const char *other = NULL;
	*found = NULL;
	vector_foreach(name, names) {
		if (strcmp(*name, typed) == 0) {
			*found = *name;
			return NULL;
		}
		if (name_is_called(*name, typed)) {
			other = *found;
			*found = *name;
		}
	}
	if (other)
		return error_new(ERROR_FAILED, "'%s' could be %s or %s; give the whole name", typed,
				 other, *found);
	if (*found)
		return NULL;
	AUTO_FREE char *near = near_names(typed, names);
	return error_new(ERROR_FAILED, "the trace has no %s called '%s'%s%s", noun, typed,
			 near ? "; it has " : "", near ?: "");
}

bool span_rules_have(const span_rule_vector *rules, const char *name)
{
	vector_foreach(rule, rules)
		if (strcmp(rule->name, name) == 0)
			return true;
	return false;
}

void span_rule_append(struct text *out, const struct span_rule *rule)
{
	text_printf(out, "%s=%s..%s%s%s", rule->name, rule->begin, rule->end,
		    rule->field ? "/" : "", rule->field ?: "");
}
