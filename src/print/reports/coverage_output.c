#include "print/reports/coverage_output.h"

#include "base/map.h"

#include <string.h>

#define TITLE_WIDTH 10

static void put_line(struct sink *sink, const char **title, const char *text)
{
	sink_printf(sink, "%-*s", TITLE_WIDTH, *title);
	sink_put_visible(sink, text);
	sink_put(sink, "\n");
	*title = "";
}

/* Every event name that a source was asked to record, at any time in the trace. */
struct source_names {
	const char *source;
	string_vector names;
	bool has_all, is_filtered, is_tracked;
};

typedef VECTOR(struct source_names) source_vector;

static struct source_names *find_or_add_source(source_vector *sources, const char *name)
{
	vector_foreach(source, sources)
		if (strcmp(source->source, name) == 0)
			return source;
	vector_push(sources, (struct source_names){ .source = name });
	return &sources->items[sources->count - 1];
}

static void add_rule(source_vector *sources, struct map *seen, const struct coverage_rule *rule)
{
	struct source_names *source = find_or_add_source(sources, rule->source);
	source->is_filtered |= rule->filter != NULL;
	source->is_tracked |= rule->is_tracked;
	vector_foreach(name, &rule->names) {
		AUTO_FREE char *key = xasprintf("%s\n%s", rule->source, *name);
		source->has_all |= strcmp(*name, "*") == 0;
		if (map_add(seen, key, strlen(key)))
			vector_push(&source->names, *name);
	}
}

static void print_sources(struct sink *sink, struct trace_coverage *all)
{
	AUTO_FINI(map) seen = { 0 };
	AUTO_VECTOR source_vector sources = { 0 };
	vector_foreach(recording, &all->recordings)
		vector_foreach(period, &recording->coverage.periods)
			vector_foreach(rule, &period->rules)
				add_rule(&sources, &seen, rule);
	const char *title = "Recorded";
	vector_foreach(source, &sources) {
		const char *names = coverage_list_names(all->arena, &source->names);
		put_line(sink, &title,
			 arena_printf(all->arena, "%s%s%s%s%s", source->source,
				      source->has_all ? "" : ": ", source->has_all ? "" : names,
				      source->is_filtered ? ", with a filter" : "",
				      source->is_tracked ? ", in tracked processes" : ""));
		vector_fini(&source->names);
	}
}

static void print_left_out(struct sink *sink, struct trace_coverage *all)
{
	AUTO_FINI(map) seen = { 0 };
	const char *title = "Left out";
	vector_foreach(recording, &all->recordings) {
		vector_foreach(miss, &recording->coverage.misses) {
			if (!miss->is_left_out ||
			    !map_add(&seen, miss->source, strlen(miss->source)))
				continue;
			put_line(sink, &title,
				 arena_printf(all->arena, "%s: %s", miss->source, miss->reason));
		}
	}
}

void coverage_print(struct sink *sink, struct trace_coverage *all)
{
	print_sources(sink, all);
	print_left_out(sink, all);
	AUTO_VECTOR string_vector gaps = { 0 };
	coverage_find_gaps(all, WHOLE_TRACE_QUESTION(TOPIC_EVENTS), COVERAGE_QUALIFIES, &gaps);
	const char *title = "Missed";
	vector_foreach(gap, &gaps)
		put_line(sink, &title, *gap);
}

static void put_rules(struct json_writer *json, const struct coverage *coverage)
{
	vector_foreach(period, &coverage->periods) {
		int64_t end_ns = coverage_period_end_ns(coverage, period);
		vector_foreach(rule, &period->rules) {
			json_begin_object(json, NULL);
			json_put_string_or_null(json, "source", rule->source);
			json_put_strings(json, "names", &rule->names);
			json_put_strings(json, "except", &rule->exclusions);
			json_put_string_or_null(json, "filter", rule->filter);
			json_put_string_or_null(json, "bias", rule->bias);
			json_put_bool(json, "tracked", rule->is_tracked);
			json_put_int(json, "begin_ns", period->begin_ns);
			json_put_int_or_null(json, "end_ns", end_ns != INT64_MAX, end_ns);
			json_end_object(json);
		}
	}
}

static void put_misses(struct json_writer *json, const struct coverage *coverage, bool is_left_out)
{
	vector_foreach(miss, &coverage->misses) {
		if (miss->is_left_out != is_left_out)
			continue;
		json_begin_object(json, NULL);
		json_put_string_or_null(json, "source", miss->source);
		if (!is_left_out) {
			json_put_int_or_null(json, "pid", miss->pid, miss->pid);
			json_put_string_or_null(json, "program", miss->program);
		}
		json_put_string_or_null(json, "reason", miss->reason);
		json_end_object(json);
	}
}

void json_put_coverage(struct json_writer *json, const struct trace_coverage *all)
{
	json_begin_array(json, "coverage");
	vector_foreach(recording, &all->recordings) {
		if (!recording->is_stated && !recording->damage)
			continue;
		json_begin_object(json, NULL);
		json_put_string_or_null(json, "trace", recording->path);
		json_put_string_or_null(json, "damage", recording->damage);
		json_begin_array(json, "on");
		put_rules(json, &recording->coverage);
		json_end_array(json);
		json_begin_array(json, "left_out");
		put_misses(json, &recording->coverage, true);
		json_end_array(json);
		json_begin_array(json, "missed");
		put_misses(json, &recording->coverage, false);
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}
