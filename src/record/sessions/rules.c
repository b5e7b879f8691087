/* The rules that say which events a channel takes. */
#include "base/near_names.h"
#include "inprocess/filter/filter.h"
#include "record/sessions/state.h"

#include <string.h>

#define PATTERN_LIMIT 255

static const char *const kind_names[] = {
	[RULE_TRACEPOINT] = "tracepoint",  [RULE_SYSCALL] = "syscall",
	[RULE_KPROBE] = "probe",	   [RULE_FUNCTION] = "function",
	[RULE_UPROBE] = "userspace-probe",
};

static const char *const level_names[] = {
	"EMERG",	"ALERT",      "CRIT",		"ERR",		 "WARNING",
	"NOTICE",	"INFO",	      "DEBUG_SYSTEM",	"DEBUG_PROGRAM", "DEBUG_PROCESS",
	"DEBUG_MODULE", "DEBUG_UNIT", "DEBUG_FUNCTION", "DEBUG_LINE",	 "DEBUG",
};

const char *level_name(uint64_t level)
{
	return level < ARRAY_SIZE(level_names) ? level_names[level] : NULL;
}

struct error *level_parse(const char *text, int *level)
{
	static const char *const prefixes[] = { "", "TRACE_", "DEBUG_",
						"LTTNG_UST_TRACEPOINT_LOGLEVEL_" };
	for (*level = 0; level_name(*level); ++*level) {
		const char *name = level_name(*level);
		AUTO_FREE char *number = xasprintf("%d", *level);
		for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
			// A name may have LTTng's own prefixes, and may lack its DEBUG_.
			AUTO_FREE char *longer_name = xasprintf("%s%s", prefixes[i], name);
			AUTO_FREE char *longer_text = xasprintf("%s%s", prefixes[i], text);
			if (strcasecmp(longer_name, text) == 0 ||
			    strcasecmp(longer_text, name) == 0 || strcmp(number, text) == 0)
				return NULL;
		}
	}
	return error_new(ERROR_USAGE,
			 "'%s' is not a log level, such as ERR, WARNING, INFO or DEBUG", text);
}

static struct error *kind_parse(json_object *object, enum rule_kind *kind)
{
	const char *name = member_text(object, "kind") ?: kind_names[RULE_TRACEPOINT];
	int index = WORD_INDEX(kind_names, name);
	if (index < 0)
		return error_new(ERROR_USAGE, "no kind of rule is named '%s'", name);
	*kind = index;
	return NULL;
}

static struct error *pattern_check(const char *pattern)
{
	if (!*pattern || strlen(pattern) > PATTERN_LIMIT)
		return error_new(ERROR_USAGE, "an event's name or pattern must have 1 to %d bytes",
				 PATTERN_LIMIT);
	return NULL;
}

static struct error *filter_check(struct call *call, const char *expression)
{
	struct error *err = filter_compile(expression, ARENA_NEW(call->arena, struct filter));
	if (!err)
		return NULL;
	call->code = "bad-filter";
	return error_wrap(err, "filter '%.200s'", expression);
}

/* The rule borrows its texts from the description. */
static struct error *rule_parse(struct call *call, enum domain_kind domain,
				json_object *description, struct rule *rule)
{
	TRY(shape_check(
		description,
		"kind:t pattern:t! location:t filter:t exclusions:T level:n level_only:b enabled:b"));
	TRY(kind_parse(description, &rule->kind));
	rule->is_enabled = !member(description, "enabled") || member_flag(description, "enabled");
	rule->pattern = member_text(description, "pattern");
	rule->location = member_text(description, "location");
	rule->filter = member_text(description, "filter");
	TRY(pattern_check(rule->pattern));
	if (rule->filter)
		TRY(filter_check(call, rule->filter));

	bool is_probe = rule->kind != RULE_TRACEPOINT && rule->kind != RULE_SYSCALL;
	if (rule->kind != RULE_TRACEPOINT && domain != DOMAIN_KERNEL)
		return error_new(ERROR_USAGE, "a rule of kind %s belongs to the kernel domain",
				 kind_names[rule->kind]);
	if (is_probe != (rule->location != NULL))
		return error_new(ERROR_USAGE,
				 "a probe needs a location, and no other rule takes one");

	if (member(description, "level")) {
		if (domain != DOMAIN_USER)
			return error_new(ERROR_USAGE, "kernel events have no log level");
		if (!level_name(member_number(description, "level")))
			return error_new(ERROR_USAGE, "there is no log level %s",
					 member_text(description, "level"));
		rule->level = member_number(description, "level");
		rule->level_match =
			member_flag(description, "level_only") ? LEVEL_ONLY : LEVEL_OR_WORSE;
	}
	list_foreach(exclusion, member(description, "exclusions")) {
		if (!strchr(rule->pattern, '*'))
			return error_new(ERROR_USAGE,
					 "exclusions need a pattern with a *, and %s has none",
					 rule->pattern);
		TRY(pattern_check(json_object_get_string(exclusion)));
		vector_push(&rule->exclusions, json_object_get_string(exclusion));
	}
	return NULL;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_rule(const struct rule *a, const struct rule *b)
{
	if (a->kind != b->kind || !same_text(a->pattern, b->pattern) ||
	    !same_text(a->location, b->location) || !same_text(a->filter, b->filter) ||
	    a->level_match != b->level_match || a->level != b->level ||
	    a->exclusions.count != b->exclusions.count)
		return false;
	for (size_t i = 0; i < a->exclusions.count; i++)
		if (!same_text(a->exclusions.items[i], b->exclusions.items[i]))
			return false;
	return true;
}

static void keep(struct arena *arena, const char **text)
{
	if (*text)
		*text = arena_strdup(arena, *text);
}

static void rule_fini(struct rule *rule)
{
	vector_fini(&rule->exclusions);
}

struct error *rule_add(struct call *call, struct session_config *config, struct channel *channel,
		       json_object *description)
{
	AUTO_FINI(rule) rule = { 0 };
	TRY(rule_parse(call, channel->domain, description, &rule));
	vector_foreach(known, &channel->rules) {
		if (!same_rule(known, &rule))
			continue;
		if (known->is_enabled)
			return REFUSE(call, "exists", "event %s is already enabled in channel %s",
				      rule.pattern, channel->name);
		known->is_enabled = rule.is_enabled;
		return NULL;
	}
	if (channel->rules.count == RULE_LIMIT)
		return error_new(ERROR_FAILED, "a channel can have at most %d rules", RULE_LIMIT);

	keep(config->arena, &rule.pattern);
	keep(config->arena, &rule.location);
	keep(config->arena, &rule.filter);
	vector_foreach(exclusion, &rule.exclusions)
		keep(config->arena, exclusion);
	vector_push(&channel->rules, rule);
	rule.exclusions = (string_vector){ 0 };
	return NULL;
}

void rule_describe(const struct rule *rule, json_object *to)
{
	member_set_text(to, "kind", kind_names[rule->kind]);
	member_set_text(to, "pattern", rule->pattern);
	member_set_flag(to, "enabled", rule->is_enabled);
	member_set_text(to, "location", rule->location);
	member_set_text(to, "filter", rule->filter);
	member_set_texts(to, "exclusions", &rule->exclusions);
	if (rule->level_match != LEVEL_ANY) {
		member_set_number(to, "level", rule->level);
		member_set_flag(to, "level_only", rule->level_match == LEVEL_ONLY);
	}
}

struct error *verb_enable_event(struct call *call)
{
	struct channel *channel;
	TRY(channel_find_or_add(call, &channel));
	return rule_add(call, call->session->config, channel, member(call->request, "rule"));
}

struct error *verb_disable_event(struct call *call)
{
	const char *pattern = member_text(call->request, "pattern");
	struct channel *channel;
	enum rule_kind kind = RULE_TRACEPOINT;
	TRY(channel_find(call, &channel));
	TRY(kind_parse(call->request, &kind));

	AUTO_VECTOR string_vector others = { 0 };
	bool is_found = !pattern;
	vector_foreach(rule, &channel->rules) {
		if (member(call->request, "kind") && rule->kind != kind)
			continue;
		if (pattern && strcmp(rule->pattern, pattern) != 0) {
			vector_push(&others, rule->pattern);
			continue;
		}
		rule->is_enabled = false;
		is_found = true;
	}
	if (is_found)
		return NULL;
	AUTO_FREE char *near = near_names(pattern, &others);
	return REFUSE(
		call, "no-rule",
		"channel %s has no rule %s, and a rule is disabled by the name that enabled it%s%s",
		channel->name, pattern, near ? "; it has " : "", near ?: "");
}
