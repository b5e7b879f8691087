#include "analysis/facts/pass.h"

#include "analysis/facts/store/fact_store.h"
#include "analysis/facts/store/store_writer.h"
#include "base/os/paths.h"
#include "ctf/metadata/handle.h"
#include "trace/open.h"
#include "trace/side_files.h"

static void on_warning(void *context, fact_set kinds, const char *message)
{
	struct pass *pass = context;
	if (pass->warnings.count < MAX_WARNINGS_KEPT)
		vector_push(&pass->warnings, (struct pass_warning){ kinds, xstrdup(message) });
	trace_set_warn(pass->set, message);
}

static void hand_on(const struct pass *pass, const struct ctf_notice *notice)
{
	if (pass->model)
		model_notice(pass->model, notice);
	if (pass->notify)
		pass->notify(pass->context, notice);
}

static void on_notice(void *context, const struct ctf_notice *notice)
{
	struct pass *pass = context;
	loss_totals_add(&pass->loss, notice);
	trace_set_add(pass->set, &pass->loss, NULL);
	if (pass->is_open) {
		hand_on(pass, notice);
	} else if (pass->early_notices.count < MAX_WARNINGS_KEPT) {
		struct ctf_notice copy = *notice;
		copy.message = copy.message ? xstrdup(copy.message) : NULL;
		vector_push(&pass->early_notices, copy);
	}
	if (notice->message)
		on_warning(pass, ALL_FACTS, notice->message);
}

static enum ctf_want on_class(void *context, const struct ctf_event_class *class)
{
	struct pass *pass = context;
	pass->is_used = true;
	enum ctf_want for_model =
		pass->model ? model_meet_class(pass->model, class) : CTF_WANT_NOTHING;
	enum ctf_want want = pass->meet_class ? pass->meet_class(pass->context, class) : for_model;
	return MIN(want, for_model);
}

static void on_tick(void *context)
{
	struct pass *pass = context;
	if (pass->reader && pass->set->options.proceed)
		trace_set_proceed(pass->set, ctf_reader_progress(pass->reader));
}

struct pass *pass_new(struct trace_set *set)
{
	struct pass *pass = TAKE(set->spare) ?: NEW(struct pass);
	pass->set = set;
	return pass;
}

void pass_close(struct pass *pass)
{
	auto_store_writer_free(&pass->writer);
	auto_model_free(&pass->model);
	auto_ctf_reader_close(&pass->reader);
	vector_foreach(warning, &pass->warnings)
		free(warning->text);
	vector_fini(&pass->warnings);
	vector_foreach(notice, &pass->early_notices)
		free((char *)notice->message);
	vector_fini(&pass->early_notices);
	free(pass);
}

void pass_put_back(struct pass *pass)
{
	if (pass->is_used || pass->writer || !pass->reader || pass->set->spare) {
		pass_close(pass);
		return;
	}
	if (pass->model)
		model_free(TAKE(pass->model));
	// What the model said is its own, and the next may have no reason to say it.
	size_t kept = 0;
	vector_foreach(warning, &pass->warnings) {
		if (warning->kinds == ALL_FACTS)
			pass->warnings.items[kept++] = *warning;
		else
			free(warning->text);
	}
	pass->warnings.count = kept;
	pass->is_open = false;
	pass->set->spare = pass;
}

struct model *pass_add_model(struct pass *pass)
{
	return pass->model = model_new(&(struct model_options){
		       .rules = pass->set->options.rules, .warn = on_warning, .context = pass });
}

void pass_store(struct pass *pass, fact_set kinds, enum store_need need)
{
	pass->writer =
		store_writer_new(pass, fact_store_find_cached(pass->set->store, kinds), need);
}

static struct error *open_reader(struct pass *pass)
{
	struct trace_set *set = pass->set;
	struct ctf_reader_options options = set->options.traces;
	if (!options.path_count)
		return error_new(ERROR_USAGE, "name a trace's folder");
	options.notify = on_notice;
	options.meet_class = on_class;
	options.tick = on_tick;
	options.context = pass;
	pass->failed_reads = ctf_failed_reads();
	TRY(trace_open(&options, &pass->reader));
	if (set->coverage)
		return NULL;
	set->coverage = trace_coverage_read(pass->reader);
	foreach_declared_class(class, pass->reader)
		set->has_own_ids = set->has_own_ids || ctf_context_field(*class, "vtid") ||
				   ctf_context_field(*class, "vpid");
	return NULL;
}

struct error *pass_open(struct pass *pass)
{
	if (!pass->reader)
		TRY(open_reader(pass));
	pass->is_open = true;
	if (pass->model)
		model_read_coverage(pass->model, pass->reader);
	if (pass->model && !pass->copies_bytes)
		ctf_reader_read_ahead(pass->reader, 0);
	vector_foreach(notice, &pass->early_notices)
		hand_on(pass, notice);
	// A trace that is still being written may declare a rule's events later.
	return !pass->model || pass->set->options.traces.follow
		       ? NULL
		       : model_check_rules(pass->model, pass->reader);
}

struct error *pass_need_clocks(const struct pass *pass)
{
	const struct ctf_stream *stream;
	for (size_t i = 0; (stream = ctf_reader_stream(pass->reader, i)); i++)
		if (!stream->class->clock)
			return error_new(ERROR_FAILED, "%s has no clock, so it has no times",
					 stream->path);
	return NULL;
}

bool pass_refresh(struct pass *pass)
{
	if (!ctf_reader_refresh(pass->reader))
		return false;
	if (pass->model)
		model_pair_new_classes(pass->model);
	// A coverage file only grows, and so does the list of traces.
	uint64_t bytes = 0;
	const struct ctf_trace *trace;
	for (size_t i = 0; pass->model && (trace = ctf_reader_trace(pass->reader, i)); i++)
		bytes += 1 + path_status("%s/" COVERAGE_FILE, trace->recording_path ?: "").st_size;
	if (bytes != pass->coverage_bytes)
		model_read_coverage(pass->model, pass->reader);
	pass->coverage_bytes = bytes;
	return true;
}

bool pass_finish_some(struct pass *pass)
{
	if (model_finish_some(pass->model))
		return true;
	trace_set_add(pass->set, &pass->loss, model_totals(pass->model));
	AUTO(store_writer_free) struct store_writer *writer = TAKE(pass->writer);
	if (writer && !pass->set->is_cancelled)
		store_writer_finish(writer);
	return false;
}

void pass_finish(struct pass *pass)
{
	while (pass_finish_some(pass))
		continue;
}

void pass_lend(struct pass *pass, struct trace_set *borrower, fact_set kinds)
{
	if (!pass->writer || !borrower->store->is_live)
		return;
	store_writer_lend(pass->writer, borrower, kinds);
	// The tables may have classes that were declared after the borrower's readers were opened.
	if (borrower->spare)
		pass_close(TAKE(borrower->spare));
}
