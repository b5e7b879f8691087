#include "analysis/sql/tables/pass.h"

#include "ctf/metadata/handle.h"
#include "trace/open.h"

#include <string.h>

void passes_fini(struct passes *passes)
{
	auto_pass_close(&passes->unused);
	map_fini(&passes->warnings);
	auto_trace_coverage_free(&passes->coverage);
}

static void warn_once(void *context, const char *message)
{
	struct passes *passes = context;
	if (!passes->options.warn || !map_add(&passes->warnings, message, strlen(message)))
		return;
	passes->options.warn(passes->options.context, message);
}

void passes_tell_gaps(struct passes *passes, enum topic topic, unsigned kinds)
{
	// A join scans a table many times, and each search keeps its text.
	kinds &= ~passes->gaps_told[topic];
	passes->gaps_told[topic] |= kinds;
	AUTO_VECTOR string_vector gaps = { 0 };
	if (kinds)
		coverage_find_gaps(passes->coverage, WHOLE_TRACE_QUESTION(topic), kinds, &gaps);
	vector_foreach(gap, &gaps)
		warn_once(passes, *gap);
}

static void publish_loss(const struct pass *pass)
{
	struct loss_totals *most = &pass->all->loss;
	most->events = MAX(most->events, pass->loss.events);
	most->packets = MAX(most->packets, pass->loss.packets);
	most->uncounted = MAX(most->uncounted, pass->loss.uncounted);
	most->damage = MAX(most->damage, pass->loss.damage);
}

static void on_notice(void *context, const struct ctf_notice *notice)
{
	struct pass *pass = context;
	loss_totals_add(&pass->loss, notice);
	publish_loss(pass);
	if (pass->model)
		model_notice(pass->model, notice);
	if (notice->message)
		warn_once(pass->all, notice->message);
}

static enum ctf_want on_class(void *context, const struct ctf_event_class *class)
{
	struct pass *pass = context;
	enum ctf_want want =
		pass->meet_class ? pass->meet_class(pass->context, class) : CTF_WANT_NOTHING;
	enum ctf_want for_model = pass->model ? model_meet_class(pass->model, class) : want;
	return MIN(want, for_model);
}

static void on_tick(void *context)
{
	struct pass *pass = context;
	const struct pass_options *options = &pass->all->options;
	if (pass->reader && options->proceed &&
	    !options->proceed(options->context, ctf_reader_progress(pass->reader)))
		pass->all->is_cancelled = true;
}

struct error *pass_open(struct passes *passes, struct pass **out)
{
	if (passes->unused) {
		*out = TAKE(passes->unused);
		publish_loss(*out);
		return NULL;
	}
	AUTO(pass_close) struct pass *pass = NEW(struct pass);
	pass->all = passes;
	const struct ctf_reader_options options = { .paths = passes->options.paths,
						    .path_count = passes->options.path_count,
						    .notify = on_notice,
						    .meet_class = on_class,
						    .tick = on_tick,
						    .context = pass };
	TRY(trace_open(&options, &pass->reader));
	passes->coverage = passes->coverage ?: trace_coverage_read(pass->reader);
	*out = TAKE(pass);
	return NULL;
}

void pass_close(struct pass *pass)
{
	auto_model_free(&pass->model);
	auto_ctf_reader_close(&pass->reader);
	free(pass);
}

void pass_put_back(struct pass *pass)
{
	auto_model_free(&pass->model);
	pass->model = NULL;
	pass->all->unused = pass;
}

void pass_add_model(struct pass *pass, bool attributes_events)
{
	foreach_declared_class(class, pass->reader)
		pass->has_own_ids |=
			ctf_context_field(*class, "vtid") || ctf_context_field(*class, "vpid");
	pass->model = model_new(&(struct model_options){ .rules = pass->all->options.rules,
							 .attributes_events = attributes_events,
							 .warn = warn_once,
							 .context = pass->all });
	model_read_coverage(pass->model, pass->reader);
}
