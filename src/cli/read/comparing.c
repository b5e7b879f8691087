#include "cli/read/comparing.h"

#include "cli/command.h"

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

static struct error *read_run(const struct comparing *comparing, struct side *side,
			      const char *const *path)
{
	AUTO_FINI(scoped_reading) input = {
		.traces = { .paths = path, .path_count = 1 },
		.reading = { .label = *path, .has_no_bar = side == &comparing->base },
		.begin = side->begin,
		.end = side->end,
	};
	vector_foreach(rule, &comparing->span_rules)
		TRY(reading_add_rule(&input.reading, *rule));
	TRY(scoped_reading_open_facts(&input));
	struct error *err =
		measure_run(&comparing->metrics, &input.scope, &input.reading.traces, &side->runs);
	reading_finish(&input.reading);
	return err;
}

static void *read_side(void *context)
{
	struct side_reader *reader = context;
	struct side *side = reader->side;
	for (size_t i = 0; i < side->paths.count && !reader->err; i++) {
		const char *const *path = &side->paths.items[i];
		reader->err = run_failure(read_run(reader->comparing, side, path), *path);
	}
	return NULL;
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
	return error_first(base.err, new.err);
}
