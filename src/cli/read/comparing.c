#include "cli/read/comparing.h"

#include "cli/command.h"
#include "cli/read/scoped_reading.h"
#include "print/reports/summary_output.h"

#include <pthread.h>

struct side_reader {
	const struct comparing *comparing;
	struct side *side;
	struct error *err;
};

static void side_fini(struct side *side)
{
	vector_fini(&side->paths);
	runs_fini(&side->runs);
}

void comparing_fini(struct comparing *comparing)
{
	side_fini(&comparing->base);
	side_fini(&comparing->new);
	vector_fini(&comparing->span_rules);
	vector_fini(&comparing->metrics);
}

static struct error *read_run(const struct comparing *comparing, const struct side *side,
			      struct measured_run *run)
{
	AUTO_FINI(scoped_reading) input = {
		.traces = { .paths = &run->path, .path_count = 1 },
		.reading = { .label = run->path, .has_no_bar = side == &comparing->base },
		.begin = side->begin,
		.end = side->end,
	};
	vector_foreach(rule, &comparing->span_rules)
		TRY(reading_add_rule(&input.reading, *rule));
	TRY(scoped_reading_open_facts(&input));
	AUTO(measurer_free)
	struct measurer *measurer =
		measurer_new(&comparing->metrics, &input.scope, &input.reading.traces);
	struct error *err = measurer_read(measurer);
	reading_finish(&input.reading);
	TRY(err);
	run->coverage = TAKE(input.reading.traces.coverage);
	vector_foreach(rule, &input.reading.rules)
		vector_push(&run->rule_names, arena_strdup(run->arena, rule->name));
	run->begin_ns = input.scope.begin_ns;
	run->end_ns = input.scope.end_ns;
	measurer_finish(measurer, run);
	run->loss = input.reading.traces.loss;
	vector_foreach(warning, &input.reading.traces.warnings)
		run_take_warning(run, *warning);
	return NULL;
}

static void *read_side(void *context)
{
	struct side_reader *reader = context;
	struct side *side = reader->side;
	for (size_t i = 0; i < side->paths.count && !reader->err; i++) {
		struct measured_run run = { .path = side->paths.items[i], .arena = arena_new() };
		reader->err = read_run(reader->comparing, side, &run);
		if (reader->err && reader->err->kind != ERROR_USAGE &&
		    !strstr(reader->err->message, run.path))
			reader->err = error_wrap(reader->err, "%s", run.path);
		vector_push(&side->runs, run);
	}
	return NULL;
}

static void tell_loss(struct comparing *comparing, const struct side *side)
{
	vector_foreach(run, &side->runs) {
		AUTO_FREE char *loss = loss_totals_text(&run->loss);
		if (loss)
			notice("warning: %s: events were lost, so its figures may be too low (%s)",
			       run->path, loss);
		comparing->is_damaged |= run->loss.damage > 0;
	}
}

struct error *comparing_read(struct comparing *comparing)
{
	struct side_reader base = { .comparing = comparing, .side = &comparing->base };
	struct side_reader new = { .comparing = comparing, .side = &comparing->new };
	pthread_t thread;
	int failure = pthread_create(&thread, NULL, read_side, &base);
	if (failure)
		return error_os(failure, "starting a thread");
	read_side(&new);
	pthread_join(thread, NULL);
	TRY(error_first(base.err, new.err));
	tell_loss(comparing, &comparing->base);
	tell_loss(comparing, &comparing->new);
	return NULL;
}
