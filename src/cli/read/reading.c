#include "cli/read/reading.h"

#include "print/pretty.h"
#include "trace/open.h"
#include "trace/pack_file.h"

#include <signal.h>
#include <time.h>

#define MAX_WARNINGS_KEPT 1000

static void on_tick(void *context)
{
	struct reading *reading = context;
	if (reading->reader && progress_bar_is_due(&reading->bar))
		progress_bar_show(&reading->bar, ctf_reader_progress(reading->reader));
}

static void on_notice(void *context, const struct ctf_notice *told)
{
	struct reading *reading = context;
	loss_totals_add(&reading->loss, told);
	if (reading->model)
		model_notice(reading->model, told);
	if (reading->notify)
		reading->notify(reading->context, told);
	if (!told->message && !reading->loss_style)
		return;

	progress_bar_hide(&reading->bar);
	if (reading->out)
		sink_flush(reading->out);
	if (told->message) {
		notice("warning: %s%s%s", reading->label ?: "", reading->label ? ": " : "",
		       told->message);
		if (reading->warnings.count < MAX_WARNINGS_KEPT)
			vector_push(&reading->warnings, xstrdup(told->message));
	} else {
		AUTO_SINK struct sink errors = sink_over(STDERR_FILENO);
		pretty_print_loss(&errors, reading->loss_style, told);
		sink_flush(&errors);
	}
}

static enum ctf_want on_class(void *context, const struct ctf_event_class *class)
{
	struct reading *reading = context;
	enum ctf_want want = reading->meet_class ? reading->meet_class(reading->context, class)
						 : CTF_WANT_NOTHING;
	enum ctf_want for_model = reading->model ? model_meet_class(reading->model, class) : want;
	return MIN(want, for_model);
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

static void on_warning(void *context, const char *message)
{
	on_notice(context, &(struct ctf_notice){ .kind = CTF_CAVEAT, .message = message });
}

void reading_add_model(struct reading *reading, bool attributes_events)
{
	reading->model = model_new(&(struct model_options){ .rules = &reading->rules,
							    .attributes_events = attributes_events,
							    .warn = on_warning,
							    .context = reading });
}

struct error *reading_open(struct reading *reading, const struct ctf_reader_options *options)
{
	if (!options->path_count)
		return error_new(ERROR_USAGE, "name a trace's folder");
	signal(SIGPIPE, SIG_IGN);
	// A bar would garble lines that go to the same terminal.
	bool shares_terminal = reading->out && isatty(reading->out->fd);
	if (!shares_terminal && !reading->has_no_bar && !options->follow)
		progress_bar_start(&reading->bar);

	struct ctf_reader_options with_callbacks = *options;
	with_callbacks.notify = on_notice;
	with_callbacks.meet_class = on_class;
	with_callbacks.tick = on_tick;
	with_callbacks.context = reading;
	AUTO(error_free) struct error *err = trace_open(&with_callbacks, &reading->reader);
	if (!err && reading->model)
		model_read_coverage(reading->model, reading->reader);
	// A trace that is still being written may declare a rule's events later.
	if (err || !reading->model || options->follow)
		return TAKE(err);
	return model_check_rules(reading->model, reading->reader);
}

struct error *reading_need_clocks(const struct reading *reading)
{
	const struct ctf_stream *stream;
	for (size_t i = 0; (stream = ctf_reader_stream(reading->reader, i)); i++)
		if (!stream->class->clock)
			return error_new(ERROR_FAILED, "%s has no clock, so it has no times",
					 stream->path);
	return NULL;
}

struct error *reading_resolve_range(struct reading *reading, const struct time_point *begin,
				    const struct time_point *end, bool is_utc, int64_t *begin_ns,
				    int64_t *end_ns)
{
	if (reading->reader && (begin->is_set || end->is_set))
		TRY(reading_need_clocks(reading));
	// The present date serves for a followed trace that is still empty, and for a fleet.
	int64_t start_ns = time(NULL) * (int64_t)NS_PER_SEC;
	if (reading->reader && (begin->needs_date || end->needs_date))
		ctf_reader_start_time(reading->reader, &start_ns);
	*begin_ns = begin->is_set ? time_point_resolve(begin, start_ns, is_utc) : INT64_MIN;
	*end_ns = end->is_set ? time_point_resolve(end, start_ns, is_utc) : INT64_MAX;
	if (*begin_ns > *end_ns)
		return error_new(ERROR_USAGE, "the time range ends before it begins");
	return NULL;
}

struct trace_coverage *reading_coverage(struct reading *reading)
{
	if (!reading->coverage && reading->reader)
		reading->coverage = trace_coverage_read(reading->reader);
	return reading->coverage;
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
	if (is_pack_file(path))
		return error_new(ERROR_FAILED, "%s is a pack; write to another file", path);
	return draft_open(AT_FDCWD, path, FILE_REPLACE | FILE_OUTPUT, out);
}

int reading_finish(struct reading *reading)
{
	progress_bar_hide(&reading->bar);
	return reading->loss.damage ? EXIT_READ_IN_PART : 0;
}

void reading_fini(struct reading *reading)
{
	auto_model_free(&reading->model);
	auto_ctf_reader_close(&reading->reader);
	auto_arena_free(&reading->arena);
	auto_trace_coverage_free(&reading->coverage);
	vector_fini(&reading->rules);
	vector_free_items(&reading->warnings);
}
