#include "inprocess/ring/channel.h"

#include "base/cursor.h"
#include "base/pattern.h"

static bool rule_takes(struct region_view view, uint32_t offset, const struct channel_rule *rule,
		       const char *name, int level)
{
	uint32_t size = rule->patterns_size;
	if (!__atomic_load_n(&rule->is_enabled, __ATOMIC_RELAXED) || level < rule->lowest_level ||
	    level > rule->highest_level || !region_at(view, offset, sizeof(*rule) + size))
		return false;
	struct cursor cursor = cursor_over(rule->patterns, size);
	const char *pattern = cursor_string(&cursor);
	if (!pattern || !pattern_matches(pattern, name, strlen(name)))
		return false;
	while ((pattern = cursor_string(&cursor)))
		if (pattern_matches(pattern, name, strlen(name)))
			return false;
	return true;
}

const struct channel_rule *channel_next_rule(struct region_view view,
					     const struct channel_rule *rule, const char *name,
					     int level)
{
	const struct channel_file *file = (const struct channel_file *)view.region;
	for (;;) {
		uint32_t previous = rule ? (const char *)rule - (const char *)file : 0;
		// Pairs with the release that links a rule in. Offsets rise, so the walk ends.
		uint32_t offset =
			__atomic_load_n(rule ? &rule->next : &file->first_rule, __ATOMIC_ACQUIRE);
		rule = offset > previous ? region_at(view, offset, sizeof(*rule)) : NULL;
		if (!rule || rule_takes(view, offset, rule, name, level))
			return rule;
	}
}

enum verdict channel_verdict(struct region_view view, const char *name, int level)
{
	const struct channel_file *file = (const struct channel_file *)view.region;
	enum verdict verdict = VERDICT_NEVER;
	if (!__atomic_load_n(&file->is_active, __ATOMIC_RELAXED))
		return verdict;
	for (const struct channel_rule *rule = NULL;
	     (rule = channel_next_rule(view, rule, name, level));) {
		if (!rule->filter)
			return VERDICT_ALWAYS;
		verdict = VERDICT_FILTERED;
	}
	return verdict;
}
