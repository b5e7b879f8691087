#include "cli/read/reading.h"

#include "print/pretty.h"
#include "trace/pack_file.h"

#include <signal.h>
#include <time.h>

static bool show_progress(void *context, double done)
{
	struct reading *reading = context;
	if (done >= 0 && progress_bar_is_due(&reading->bar))
		progress_bar_show(&reading->bar, done);
	return true;
}

static void make_way_for_warning(struct reading *reading)
{
	progress_bar_hide(&reading->bar);
	if (reading->out)
		sink_flush(reading->out);
}

static void on_warning(void *context, const char *message)
{
	struct reading *reading = context;
	make_way_for_warning(reading);
	notice("warning: %s%s%s", reading->label ?: "", reading->label ? ": " : "", message);
}

static void on_notice(void *context, const struct ctf_notice *told)
{
	struct reading *reading = context;
	if (reading->notify)
		reading->notify(reading->context, told);
	if (told->message || !reading->loss_style)
		return;
	make_way_for_warning(reading);
	AUTO_SINK struct sink errors = sink_over(STDERR_FILENO);
	pretty_print_loss(&errors, reading->loss_style, told);
	sink_flush(&errors);
}

static enum ctf_want on_class(void *context, const struct ctf_event_class *class)
{
	struct reading *reading = context;
	return reading->meet_class ? reading->meet_class(reading->context, class)
				   : CTF_WANT_NOTHING;
}

struct error *reading_add_rule(struct reading *reading, const char *spec)
{
	if (reading->rules.count == SPAN_RULES_MAX)
		return error_new(ERROR_USAGE, "--span can be given at most %d times",
				 SPAN_RULES_MAX);
	reading->arena = reading->arena ?: arena_new();
	struct span_rule rule;
	TRY(span_rule_parse(reading->arena, spec, &rule));
	vector_push(&reading->rules, rule);
	return NULL;
}

struct error *take_span_rule(const struct option_use *use)
{
	return reading_add_rule(use->to, use->text);
}

void reading_add_model(struct reading *reading)
{
	reading->traces.options.rules = &reading->rules;
	reading->pass = pass_new(&reading->traces);
	reading->model = pass_add_model(reading->pass);
}

static void begin(struct reading *reading, const struct ctf_reader_options *options)
{
	signal(SIGPIPE, SIG_IGN);
	// A bar would garble lines that go to the same terminal.
	bool shares_terminal = reading->out && isatty(reading->out->fd);
	if (!shares_terminal && !reading->has_no_bar && !options->follow)
		progress_bar_start(&reading->bar);
	reading->traces.options = (struct trace_set_options){ .traces = *options,
							      .rules = &reading->rules,
							      .warn = on_warning,
							      .proceed = show_progress,
							      .context = reading };
}

struct error *reading_open(struct reading *reading, const struct ctf_reader_options *options)
{
	begin(reading, options);
	struct pass *pass = reading->pass = reading->pass ?: pass_new(&reading->traces);
	pass->meet_class = on_class;
	pass->notify = on_notice;
	pass->context = reading;
	TRY(pass_open(pass));
	reading->reader = pass->reader;
	return NULL;
}

struct error *reading_open_facts(struct reading *reading, const struct ctf_reader_options *options)
{
	begin(reading, options);
	return trace_set_open(&reading->traces);
}

struct error *reading_resolve_range(struct reading *reading, const struct time_point *begin,
				    const struct time_point *end, bool is_utc, int64_t *begin_ns,
				    int64_t *end_ns)
{
	if (reading->reader && (begin->is_set || end->is_set))
		TRY(pass_need_clocks(reading->pass));
	// The present date serves for a followed trace that is still empty, and for a fleet.
	int64_t start_ns = time(NULL) * (int64_t)NS_PER_SEC;
	bool needs_date = begin->needs_date || end->needs_date;
	if (needs_date && reading->reader)
		ctf_reader_start_time(reading->reader, &start_ns);
	else if (needs_date && reading->traces.coverage)
		trace_set_times(&reading->traces, &start_ns, NULL);
	*begin_ns = begin->is_set ? time_point_resolve(begin, start_ns, is_utc) : INT64_MIN;
	*end_ns = end->is_set ? time_point_resolve(end, start_ns, is_utc) : INT64_MAX;
	if (*begin_ns > *end_ns)
		return error_new(ERROR_USAGE, "the time range ends before it begins");
	return NULL;
}

struct trace_coverage *reading_coverage(struct reading *reading)
{
	struct trace_set *traces = &reading->traces;
	if (reading->reader && traces->options.traces.follow) {
		trace_coverage_free(traces->coverage);
		traces->coverage = trace_coverage_read(reading->reader);
	}
	return traces->coverage;
}

void reading_tell_misses(struct reading *reading)
{
	AUTO_VECTOR string_vector gaps = { 0 };
	coverage_find_gaps(reading_coverage(reading), WHOLE_TRACE_QUESTION(TOPIC_EVENTS),
			   COVERAGE_QUALIFIES, &gaps);
	vector_foreach(gap, &gaps)
		notice("warning: %s", *gap);
}

struct error *reading_open_output(const char *path, struct draft **out)
{
	AUTO_FREE char *folder = realpath(path, NULL) ?: xstrdup(path);
	char *slash = strrchr(folder, '/');
	if (S_ISREG(path_status("%.*smetadata", slash ? (int)(slash + 1 - folder) : 0, folder)
			    .st_mode))
		return error_new(ERROR_FAILED, "%s is in a trace's folder; write it somewhere else",
				 path);
	if (begins_as_pack(path))
		return error_new(ERROR_FAILED, "%s is a pack; write to another file", path);
	return draft_open(AT_FDCWD, path, FILE_REPLACE | FILE_OUTPUT, out);
}

int reading_finish(struct reading *reading)
{
	progress_bar_hide(&reading->bar);
	return reading->traces.loss.damage ? EXIT_READ_IN_PART : 0;
}

void reading_fini(struct reading *reading)
{
	auto_pass_close(&reading->pass);
	trace_set_fini(&reading->traces);
	auto_arena_free(&reading->arena);
	vector_fini(&reading->rules);
}
