#include "trace/coverage.h"

#include "base/format/json.h"
#include "base/map.h"

#include <ctype.h>
#include <string.h>

void coverage_period_fini(struct coverage_period *period)
{
	vector_foreach(rule, &period->rules) {
		vector_fini(&rule->names);
		vector_fini(&rule->exclusions);
	}
	vector_fini(&period->rules);
}

void coverage_fini(struct coverage *coverage)
{
	vector_foreach(period, &coverage->periods)
		coverage_period_fini(period);
	vector_fini(&coverage->periods);
	vector_fini(&coverage->misses);
}

struct coverage_rule *coverage_period_add(struct coverage_period *period, const char *source)
{
	vector_push(&period->rules, (struct coverage_rule){ .source = source });
	return &period->rules.items[period->rules.count - 1];
}

static char *rule_key(const struct coverage_rule *rule, const char *name)
{
	return xasprintf("%s\n%s\n%s", rule->source, name, rule->filter ?: "");
}

bool coverage_period_drops_any(const struct coverage_period *before,
			       const struct coverage_period *after)
{
	AUTO_FINI(map) kept = { 0 };
	vector_foreach(rule, &after->rules) {
		vector_foreach(name, &rule->names) {
			AUTO_FREE char *key = rule_key(rule, *name);
			map_put(&kept, key, strlen(key), &kept);
		}
	}
	vector_foreach(rule, &before->rules) {
		vector_foreach(name, &rule->names) {
			AUTO_FREE char *key = rule_key(rule, *name);
			if (!map_get(&kept, key, strlen(key)))
				return true;
		}
	}
	return false;
}

char *coverage_period_line(const struct coverage_period *period)
{
	AUTO_JSON json_object *line = json_object_new_object();
	member_set_number(line, "time_ns", period->begin_ns);
	json_object *rules = member_list(line, "on");
	vector_foreach(rule, &period->rules) {
		json_object *object = list_add_object(rules);
		member_set_text(object, "source", rule->source);
		member_set_texts(object, "names", &rule->names);
		if (rule->exclusions.count)
			member_set_texts(object, "except", &rule->exclusions);
		member_set_text(object, "filter", rule->filter);
		member_set_text(object, "bias", rule->bias);
		if (rule->is_tracked)
			member_set_flag(object, "tracked", true);
	}
	return xasprintf("%s\n", message_text(line));
}

char *coverage_miss_line(const struct coverage_miss *miss)
{
	AUTO_JSON json_object *line = json_object_new_object();
	member_set_text(line, "missed_by", miss->source);
	member_set_number(line, "pid", miss->pid);
	member_set_text(line, "program", miss->program);
	member_set_text(line, "reason", miss->reason);
	if (miss->is_left_out)
		member_set_flag(line, "left_out", true);
	return xasprintf("%s\n", message_text(line));
}

/* These texts end up in one-line messages on a terminal, and a program chooses its own name. */
static const char *copy_text(struct arena *arena, json_object *text)
{
	if (!text)
		return NULL;
	char *copy = arena_strdup(arena, json_object_get_string(text));
	for (char *at = copy; *at; at++)
		if (iscntrl((unsigned char)*at))
			*at = ' ';
	return copy;
}

/* A later version may add members, so only those that we know are checked. */
static struct error *check_members(json_object *object, const char *keys, const char *shape)
{
	AUTO_JSON json_object *known = json_object_new_object();
	members_copy(known, object, keys);
	return shape_check(known, shape);
}

static struct error *parse_period(struct coverage *coverage, struct arena *arena, json_object *line)
{
	TRY(check_members(line, "time_ns on", "time_ns:n! on:O!"));
	list_foreach(object, member(line, "on"))
		TRY(check_members(object, "source names except filter bias tracked",
				  "source:t! names:T! except:T filter:t bias:t tracked:b"));

	struct coverage_period period = { .begin_ns =
						  json_object_get_int64(member(line, "time_ns")) };
	list_foreach(object, member(line, "on")) {
		struct coverage_rule *rule =
			coverage_period_add(&period, copy_text(arena, member(object, "source")));
		list_foreach(name, member(object, "names"))
			vector_push(&rule->names, copy_text(arena, name));
		list_foreach(name, member(object, "except"))
			vector_push(&rule->exclusions, copy_text(arena, name));
		rule->filter = copy_text(arena, member(object, "filter"));
		rule->bias = copy_text(arena, member(object, "bias"));
		rule->is_tracked = member_flag(object, "tracked");
	}
	vector_push(&coverage->periods, period);
	return NULL;
}

static struct error *parse_miss(struct coverage *coverage, struct arena *arena, json_object *line)
{
	TRY(check_members(line, "missed_by pid program reason left_out",
			  "missed_by:t! pid:n! program:t! reason:t! left_out:b"));
	vector_push(&coverage->misses,
		    (struct coverage_miss){ .source = copy_text(arena, member(line, "missed_by")),
					    .pid = json_object_get_int(member(line, "pid")),
					    .program = copy_text(arena, member(line, "program")),
					    .reason = copy_text(arena, member(line, "reason")),
					    .is_left_out = member_flag(line, "left_out") });
	return NULL;
}

static struct error *parse_line(struct coverage *coverage, struct arena *arena, const char *text,
				size_t length)
{
	AUTO_JSON json_object *line = NULL;
	TRY(message_parse(text, length, &line));
	if (member(line, "on"))
		return parse_period(coverage, arena, line);
	if (member(line, "missed_by"))
		return parse_miss(coverage, arena, line);
	return error_new(ERROR_CORRUPT, "it is of a kind that this Tracelight does not know");
}

struct error *coverage_parse(struct coverage *coverage, struct arena *arena, const char *text,
			     size_t length)
{
	struct error *first = NULL;
	const char *end = text + length;
	for (size_t number = 1; text < end; number++) {
		const char *line_end = memchr(text, '\n', end - text) ?: end;
		struct error *err =
			line_end > text ? parse_line(coverage, arena, text, line_end - text) : NULL;
		if (err)
			first = error_first(first, error_wrap(err, "line %zu", number));
		text = line_end + (line_end < end);
	}
	return first;
}
