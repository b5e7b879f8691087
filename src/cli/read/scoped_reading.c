#include "cli/read/scoped_reading.h"

#include "print/fields_text.h"

void scoped_reading_fini(struct scoped_reading *input)
{
	reading_fini(&input->reading);
	report_scope_fini(&input->scope);
}

static struct error *take_ids(const struct option_use *use)
{
	AUTO_FREE char *name = xasprintf("--%s", use->row->name);
	return id_list_parse(name, use->text, use->to);
}

#define OPTIONS_TYPE struct scoped_reading
const struct option_row scope_options[] = {
	{ "begin", 'b', "TIME", "From then on; " TIME_HELP, TO(begin) },
	{ "end", 'e', "TIME", "Until then", TO(end) },
	{ "pid", 0, "LIST", "Only these processes", TO_WITH(scope.pids, take_ids) },
	{ "tid", 0, "LIST", "Only these threads", TO_WITH(scope.tids, take_ids) },
	{ 0 },
};

static struct error *resolve_scope(struct scoped_reading *input)
{
	return reading_resolve_range(&input->reading, &input->begin, &input->end, false,
				     &input->scope.begin_ns, &input->scope.end_ns);
}

struct error *scoped_reading_open(struct scoped_reading *input)
{
	TRY(reading_open(&input->reading, &input->traces));
	return pass_need_clocks(input->reading.pass) ?: resolve_scope(input);
}

struct error *scoped_reading_open_facts(struct scoped_reading *input)
{
	TRY(reading_open_facts(&input->reading, &input->traces));
	return trace_set_need_clocks(&input->reading.traces) ?: resolve_scope(input);
}

struct error *scoped_reading_run(struct scoped_reading *input, struct model_observer observer)
{
	TRY(scoped_reading_open_facts(input));
	struct error *err = report_scope_read(&input->scope, &input->reading.traces, &observer, 1);
	reading_finish(&input->reading);
	return err;
}

void tell_notes(const note_vector *notes, struct sink *text)
{
	vector_foreach(note, notes) {
		bool has_footnote = text && note->footnote;
		if (!has_footnote || !isatty(text->fd))
			notice("%s", note->message);
		if (!has_footnote)
			continue;
		sink_put(text, note->is_paragraph ? "\n" : "");
		put_plain_string(text, note->footnote);
		sink_put(text, "\n");
	}
}
