#include "print/reports/coverage_output.h"

#include "base/map.h"
#include "print/json.h"
#include "print/reports/report_parts.h"

#include <string.h>

#define TITLE_WIDTH 10

static void put_line(struct sink *sink, const char **title, const char *text)
{
	sink_printf(sink, "%-*s", TITLE_WIDTH, *title);
	sink_put_visible(sink, text);
	sink_put(sink, "\n");
	*title = "";
}

/* All that one source was ever asked for. */
struct source_names {
	const char *source;
	string_vector names;
	bool has_all, is_filtered, is_tracked;
};

typedef VECTOR(struct source_names) source_vector;

static struct source_names *source_called(source_vector *sources, const char *name)
{
	vector_foreach(source, sources)
		if (strcmp(source->source, name) == 0)
			return source;
	vector_push(sources, (struct source_names){ .source = name });
	return &sources->items[sources->count - 1];
}

static void add_rule(source_vector *sources, struct map *seen, const struct coverage_rule *rule)
{
	struct source_names *source = source_called(sources, rule->source);
	source->is_filtered |= rule->filter != NULL;
	source->is_tracked |= rule->is_tracked;
	vector_foreach(name, &rule->names) {
		AUTO_FREE char *key = xasprintf("%s\n%s", rule->source, *name);
		source->has_all |= strcmp(*name, "*") == 0;
		if (!map_get(seen, key, strlen(key)))
			vector_push(&source->names, *name);
		map_put(seen, key, strlen(key), seen);
	}
}

static void print_sources(struct sink *sink, struct trace_coverage *all)
{
	__attribute__((cleanup(map_fini))) struct map seen = { 0 };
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
	__attribute__((cleanup(map_fini))) struct map seen = { 0 };
	const char *title = "Left out";
	vector_foreach(recording, &all->recordings) {
		vector_foreach(miss, &recording->coverage.misses) {
			if (!miss->is_left_out ||
			    map_get(&seen, miss->source, strlen(miss->source)))
				continue;
			map_put(&seen, miss->source, strlen(miss->source), &seen);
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

static void put_texts(struct sink *sink, const char *key, const string_vector *texts)
{
	sink_printf(sink, ",\"%s\":[", key);
	vector_foreach(text, texts) {
		sink_put(sink, text == texts->items ? "" : ",");
		json_put_string(&(struct json_writer){ .sink = sink }, *text);
	}
	sink_put(sink, "]");
}

static void put_rules(struct sink *sink, const struct coverage *coverage)
{
	const char *before = "{";
	vector_foreach(period, &coverage->periods) {
		int64_t end_ns = coverage_period_end_ns(coverage, period);
		vector_foreach(rule, &period->rules) {
			json_add_text(sink, before, "source", rule->source);
			put_texts(sink, "names", &rule->names);
			put_texts(sink, "except", &rule->exclusions);
			json_add_text(sink, ",", "filter", rule->filter);
			json_add_text(sink, ",", "bias", rule->bias);
			sink_printf(sink, ",\"tracked\":%s", rule->is_tracked ? "true" : "false");
			json_add_number(sink, "begin_ns", true, period->begin_ns);
			json_add_number(sink, "end_ns", end_ns != INT64_MAX, end_ns);
			sink_put(sink, "}");
			before = ",{";
		}
	}
}

static void put_misses(struct sink *sink, const struct coverage *coverage, bool is_left_out)
{
	const char *before = "{";
	vector_foreach(miss, &coverage->misses) {
		if (miss->is_left_out != is_left_out)
			continue;
		json_add_text(sink, before, "source", miss->source);
		if (!is_left_out) {
			json_add_number(sink, "pid", miss->pid, miss->pid);
			json_add_text(sink, ",", "program", miss->program);
		}
		json_add_text(sink, ",", "reason", miss->reason);
		sink_put(sink, "}");
		before = ",{";
	}
}

void coverage_print_json(struct sink *sink, const struct trace_coverage *all)
{
	const char *before = "{";
	sink_put(sink, ",\"coverage\":[");
	vector_foreach(recording, &all->recordings) {
		if (!recording->is_stated && !recording->damage)
			continue;
		json_add_text(sink, before, "trace", recording->path);
		json_add_text(sink, ",", "damage", recording->damage);
		sink_put(sink, ",\"on\":[");
		put_rules(sink, &recording->coverage);
		sink_put(sink, "],\"left_out\":[");
		put_misses(sink, &recording->coverage, true);
		sink_put(sink, "],\"missed\":[");
		put_misses(sink, &recording->coverage, false);
		sink_put(sink, "]}");
		before = ",{";
	}
	sink_put(sink, "]");
}

void gaps_print(struct sink *sink, const char *label, const string_vector *gaps)
{
	vector_foreach(gap, gaps) {
		sink_put(sink, gap == gaps->items ? "\nNote: " : "Note: ");
		if (label) {
			sink_put_visible(sink, label);
			sink_put(sink, ": ");
		}
		sink_put_visible(sink, *gap);
		sink_put(sink, ".\n");
	}
}
