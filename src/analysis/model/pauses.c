/*
 * When a session is stopped, or some of its events are switched off, an end may go unrecorded. To
 * the model that is a loss: what was open then must not be paired with an end that comes later.
 */
#include "analysis/model/state.h"
#include "trace/gaps.h"

static int compare_times(const void *left, const void *right)
{
	const struct pause *a = left, *b = right;
	return DESCENDING(a->time_ns, b->time_ns);
}

/*
 * Which hosts have context switches cannot wait until their classes are met, since a pack's state
 * dump is a trace of its own, which is read before the kernel's.
 */
static void read_for_inputs(struct model *model, const struct ctf_reader *reader,
			    const struct trace_coverage *all)
{
	const struct ctf_trace *trace;
	for (size_t i = 0; (trace = ctf_reader_trace(reader, i)); i++) {
		struct model_input *input = input_of(model, trace);
		input_look_for_sources(input);
		vector_foreach(recording, &all->recordings)
			if (strcmp(recording->folder, trace->recording_path ?: "") == 0)
				files_read_coverage(input, &recording->coverage);
	}
}

void model_read_coverage(struct model *model, const struct ctf_reader *reader)
{
	AUTO(trace_coverage_free) struct trace_coverage *all = trace_coverage_read(reader);
	read_for_inputs(model, reader, all);
	model->pauses.count = 0;
	const struct ctf_recording *recording;
	for (size_t i = 0; (recording = ctf_reader_recording(reader, i)); i++) {
		const struct coverage *coverage = &all->recordings.items[i].coverage;
		// Nothing follows the last stop but what instruments say as they close.
		for (size_t j = 1; recording->trace && j < coverage->periods.count; j++) {
			const struct coverage_period *period = &coverage->periods.items[j];
			bool is_last_stop =
				j + 1 == coverage->periods.count && !period->rules.count;
			if (!is_last_stop && coverage_period_drops_any(period - 1, period))
				vector_push(&model->pauses,
					    (struct pause){ period->begin_ns, recording->trace });
		}
	}
	vector_sort(&model->pauses, compare_times);
}

void pauses_apply_due(struct model *model)
{
	while (pause_is_due(model)) {
		const struct pause *pause = &model->pauses.items[--model->pauses.count];
		struct host *host = input_of(model, pause->trace)->host;
		for (int domain = 0; domain < DOMAIN_COUNT; domain++)
			host->lost_until_ns[domain] =
				MAX(host->lost_until_ns[domain], pause->time_ns);
	}
}
