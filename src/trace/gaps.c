#include "trace/gaps.h"

#include "base/format/units.h"
#include "base/map.h"
#include "base/pattern.h"
#include "base/text.h"

#include <string.h>

#define NAMES_SHOWN 6
#define PROCESSES_SHOWN 4
#define REASONS_SHOWN 12

static const struct topic_row {
	struct topic_words words;
	const char *sources[2];
	const char *event; /* the one event of the source that the topic needs; NULL for any */
} topics[TOPIC_COUNT] = {
	[TOPIC_EVENTS] = { { "events", "-i default" }, { NULL }, NULL },
	[TOPIC_CPU] = { { "CPU samples", "-i clock-profiler" },
			{ "clock-profiler", "java-ticker" },
			NULL },
	[TOPIC_SPANS] = { { "spans", "-e '*'" }, { SOURCE_TRACEPOINTS }, NULL },
	[TOPIC_SYSCALLS] = { { "system calls", "--syscalls" }, { SOURCE_SYSCALLS }, NULL },
	[TOPIC_SCHED] = { { "context switches", "-i default" }, { SOURCE_KERNEL }, "sched_switch" },
	[TOPIC_IO] = { { "reads, writes or syncs", "-i read-write" },
		       { "read-write", SOURCE_SYSCALLS },
		       NULL },
	[TOPIC_HEAP] = { { "allocations", "-i heap" }, { "heap" }, NULL },
	[TOPIC_LOCKS] = { { "lock events", "-i locks" }, { "locks" }, NULL },
	[TOPIC_SLEEPS] = { { "stacks of sleeps", "-i off-cpu" }, { "off-cpu" }, NULL },
};

const struct topic_words *topic_words(enum topic topic)
{
	return &topics[topic].words;
}

struct search {
	const struct coverage_question *question;
	const struct topic_row *topic;
	const char *name;		  /* the event that is asked about; NULL for any */
	const struct trace_coverage *all; /* set if instruments' spans are among what is asked */
	struct arena *arena;
	unsigned wanted, found;
	string_vector *texts;
};

static PRINTF_LIKE(3, 4) void add_gap(struct search *search, enum coverage_gap_kind kind,
				      const char *format, ...)
{
	search->found |= search->wanted & kind;
	if (!(search->wanted & kind) || !search->texts)
		return;
	AUTO_FREE char *text = FORMAT_VARARGS(format);
	strings_add_once(search->texts, arena_strdup(search->arena, text));
}

static const char *list_some(struct arena *arena, const string_vector *names, size_t shown)
{
	AUTO_TEXT struct text list = { 0 };
	shown = names->count > shown + 1 ? shown : names->count;
	for (size_t i = 0; i < shown; i++) {
		const char *joint = i + 1 == names->count ? " and " : ", ";
		text_printf(&list, "%s%s", i ? joint : "", names->items[i]);
	}
	if (shown < names->count)
		text_printf(&list, " and %s more", format_count(names->count - shown).text);
	return arena_strdup(arena, list.bytes ?: "none");
}

const char *coverage_list_names(struct arena *arena, const string_vector *names)
{
	return list_some(arena, names, NAMES_SHOWN);
}

static bool is_about(const struct search *search, const char *source)
{
	const char *const *sources = search->topic->sources;
	if (search->question->instrument)
		return strcmp(source, search->question->instrument) == 0;
	for (size_t i = 0; search->all && i < search->all->span_sources.count; i++)
		if (strcmp(source, search->all->span_sources.items[i].instrument) == 0)
			return true;
	return !sources[0] || strcmp(source, sources[0]) == 0 ||
	       (sources[1] && strcmp(source, sources[1]) == 0);
}

static const char *source_title(const char *source)
{
	return strcmp(source, SOURCE_SYSCALLS) == 0 ? "the tracing of system calls"
	       : strcmp(source, SOURCE_KERNEL) == 0 ? "the tracing of kernel events"
						    : source;
}

/* Misses */

static bool is_in_scope(const struct search *search, const struct coverage_miss *miss)
{
	const struct coverage_question *question = search->question;
	bool is_chosen = !question->pid_count || !miss->pid;
	for (size_t i = 0; i < question->pid_count; i++)
		is_chosen |= question->pids[i] == miss->pid;
	return is_chosen && !miss->is_left_out && is_about(search, miss->source);
}

/* The processes that one source missed for one reason. */
struct miss_group {
	const struct coverage_miss *first;
	string_vector processes;
};

typedef VECTOR(struct miss_group *) miss_group_vector;

static void group_misses(const struct search *search, const struct coverage *coverage,
			 struct map *by_cause, miss_group_vector *groups)
{
	vector_foreach(miss, &coverage->misses) {
		if (!is_in_scope(search, miss))
			continue;
		AUTO_FREE char *cause = xasprintf("%s\n%s", miss->source, miss->reason);
		struct miss_group *group = map_get(by_cause, cause, strlen(cause));
		if (!group) {
			group = ARENA_NEW(search->arena, struct miss_group);
			group->first = miss;
			map_put(by_cause, cause, strlen(cause), group);
			vector_push(groups, group);
		}
		// Each chunk of a session repeats the misses of those before it.
		AUTO_FREE char *process = xasprintf("%s\n%d\n%s", cause, miss->pid, miss->program);
		if ((!miss->pid && !*miss->program) || !map_add(by_cause, process, strlen(process)))
			continue;
		const char *program = *miss->program ? miss->program : "a process";
		vector_push(&group->processes,
			    miss->pid
				    ? arena_printf(search->arena, "%s (pid %d)", program, miss->pid)
				    : program);
	}
}

static void tell_groups(struct search *search, miss_group_vector *groups)
{
	for (size_t i = 0; i < groups->count; i++) {
		struct miss_group *group = groups->items[i];
		const char *source = source_title(group->first->source);
		size_t count = group->processes.count;
		if (i >= REASONS_SHOWN)
			add_gap(search, COVERAGE_PARTIAL,
				"more processes are not fully covered; SQL's table coverage has all");
		else if (count)
			add_gap(search, COVERAGE_PARTIAL, "%s %s not fully covered by %s: %s",
				list_some(search->arena, &group->processes, PROCESSES_SHOWN),
				count == 1 ? "is" : "are", source, group->first->reason);
		else
			add_gap(search, COVERAGE_PARTIAL, "not everything is covered by %s: %s",
				source, group->first->reason);
		vector_fini(&group->processes);
	}
}

static void find_misses(struct search *search, const struct recording_coverage *recordings,
			size_t count)
{
	AUTO_FINI(map) by_cause = { 0 };
	AUTO_VECTOR miss_group_vector groups = { 0 };
	for (size_t i = 0; i < count; i++)
		group_misses(search, &recordings[i].coverage, &by_cause, &groups);
	tell_groups(search, &groups);
}

void coverage_describe_misses(const struct coverage *coverage, struct arena *arena,
			      string_vector *texts)
{
	struct search search = { .question = WHOLE_TRACE_QUESTION(TOPIC_EVENTS),
				 .topic = &topics[TOPIC_EVENTS],
				 .arena = arena,
				 .wanted = COVERAGE_PARTIAL,
				 .texts = texts };
	find_misses(&search, &(struct recording_coverage){ .coverage = *coverage }, 1);
}

/* What was on */

static bool any_matches(const string_vector *patterns, const char *name)
{
	vector_foreach(pattern, patterns)
		if (pattern_matches(*pattern, name, strlen(name)))
			return true;
	return false;
}

bool coverage_period_has_all(const struct coverage_period *period, const char *source,
			     const char *name)
{
	vector_foreach(rule, &period->rules)
		if (strcmp(rule->source, source) == 0 && !rule->filter &&
		    any_matches(&rule->names, name) && !any_matches(&rule->exclusions, name))
			return true;
	return false;
}

static bool rule_takes(const struct search *search, const struct coverage_rule *rule)
{
	return is_about(search, rule->source) &&
	       (!search->name || (any_matches(&rule->names, search->name) &&
				  !any_matches(&rule->exclusions, search->name)));
}

/* A name that no event has is matched only by a pattern that matches every name. */
static bool rule_takes_all(const struct coverage_rule *rule)
{
	return any_matches(&rule->names, "");
}

static const char *what_is_asked(const struct search *search)
{
	return search->question->name
		       ? arena_printf(search->arena, "events of %s", search->question->name)
		       : search->topic->words.noun;
}

/* Adds the ways in which the period narrows the topic. False if it has none of it. */
static bool search_period(struct search *search, const struct coverage_period *period)
{
	AUTO_VECTOR string_vector names = { 0 };
	bool is_on = false, has_all = false, is_unfiltered = false;
	vector_foreach(rule, &period->rules) {
		if (!rule_takes(search, rule))
			continue;
		is_on = true;
		has_all |= rule_takes_all(rule);
		is_unfiltered |= !rule->filter && (search->name || rule_takes_all(rule));
		vector_append(&names, rule->names.items, rule->names.count);
	}
	if (search->question->topic == TOPIC_EVENTS)
		return true;
	vector_foreach(rule, &period->rules) {
		if (rule->bias && rule_takes(search, rule))
			add_gap(search, COVERAGE_CAUTION, "%s is biased: %s", rule->source,
				rule->bias);
		if (rule->filter && !is_unfiltered && rule_takes(search, rule))
			add_gap(search, COVERAGE_FILTERED,
				"only the events that passed this filter were recorded: %s",
				rule->filter);
		if (rule->is_tracked && rule_takes(search, rule))
			add_gap(search, COVERAGE_FILTERED,
				"only the processes that the session tracked were recorded");
	}
	if (is_on && !has_all && !search->name && is_about(search, SOURCE_SYSCALLS))
		add_gap(search, COVERAGE_SOME_NAMES, "only these system calls were recorded: %s",
			coverage_list_names(search->arena, &names));
	return is_on;
}

/* Of the periods in the range in which anything was recorded. */
struct tally {
	size_t with_topic, without_topic;
};

static struct tally search_recording(struct search *search, const struct coverage *coverage)
{
	const struct coverage_question *question = search->question;
	struct tally tally = { 0 };
	uint64_t stopped_ns = 0;
	vector_foreach(period, &coverage->periods) {
		// The first events come a moment before the recorder has noted that all is on.
		int64_t begin_ns = period == coverage->periods.items ? INT64_MIN : period->begin_ns;
		int64_t end_ns = coverage_period_end_ns(coverage, period);
		if (begin_ns > question->end_ns || end_ns <= question->begin_ns)
			continue;
		if (period->rules.count)
			++*(search_period(search, period) ? &tally.with_topic
							  : &tally.without_topic);
		else if (begin_ns != INT64_MIN && end_ns != INT64_MAX && begin_ns < end_ns)
			stopped_ns += (uint64_t)MIN(end_ns, question->end_ns) -
				      (uint64_t)MAX(begin_ns, question->begin_ns);
	}
	if (stopped_ns && question->topic != TOPIC_EVENTS)
		add_gap(search, COVERAGE_CAUTION, "recording was stopped for %s of this time",
			format_duration(stopped_ns).text);
	return tally;
}

static const char *why_left_out(const struct search *search, const struct trace_coverage *all)
{
	vector_foreach(recording, &all->recordings)
		vector_foreach(miss, &recording->coverage.misses)
			if (miss->is_left_out && is_about(search, miss->source))
				return arena_printf(search->arena, ": %s", miss->reason);
	return "";
}

static void find_absence(struct search *search, const struct trace_coverage *all)
{
	AUTO_VECTOR string_vector lacking = { 0 };
	bool is_ever_on = false, is_interrupted = false, is_stated = true;
	vector_foreach(recording, &all->recordings) {
		struct tally tally = search_recording(search, &recording->coverage);
		is_ever_on |= tally.with_topic;
		is_interrupted |= tally.with_topic && tally.without_topic;
		is_stated &= recording->is_stated;
		if (tally.without_topic && !tally.with_topic)
			vector_push(&lacking, recording->path);
		if (recording->damage)
			add_gap(search, COVERAGE_PARTIAL,
				"what was recorded is not fully known: %s", recording->damage);
	}
	if (!is_stated)
		add_gap(search, COVERAGE_UNSTATED, "the trace does not say which %s were recorded",
			search->topic->words.noun);
	else if (!is_ever_on)
		add_gap(search, COVERAGE_ABSENT, "no %s were recorded%s", what_is_asked(search),
			why_left_out(search, all));
	if (is_interrupted)
		add_gap(search, COVERAGE_PARTIAL, "%s were recorded for only a part of the time",
			what_is_asked(search));
	if (is_ever_on && lacking.count)
		add_gap(search, COVERAGE_PARTIAL, "no %s were recorded in %s",
			what_is_asked(search), list_some(search->arena, &lacking, 2));
}

unsigned coverage_find_gaps(struct trace_coverage *all, const struct coverage_question *question,
			    unsigned kinds, string_vector *texts)
{
	if (!all)
		return 0;
	const struct topic_row *topic = &topics[question->topic];
	struct search search = { .question = question,
				 .topic = topic,
				 .name = question->name ?: topic->event,
				 .arena = all->arena,
				 .wanted = kinds,
				 .texts = texts };
	if (question->topic == TOPIC_SPANS && !question->name) {
		coverage_read_span_sources(all);
		search.all = all;
	}
	find_absence(&search, all);
	find_misses(&search, all->recordings.items, all->recordings.count);
	return search.found;
}
