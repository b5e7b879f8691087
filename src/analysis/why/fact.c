#include "analysis/why/fact.h"

#include "ctf/metadata/handle.h"

#include <inttypes.h>

static struct id_text number_text(uint64_t number, enum id_style style)
{
	struct id_text id;
	snprintf(id.text, sizeof(id.text), style == ID_SIGNED ? "%" PRId64 : "%" PRIu64, number);
	return id;
}

struct id_text id_text_of(const struct span *span)
{
	struct id_text id = number_text(span->id, span->id_style);
	if (span->id_style != ID_TEXT)
		return id;
	AUTO_FINI(kept_event) begin = { 0 };
	kept_event_copy(&begin, span->begin);
	const struct ctf_field *field =
		begin.class ? ctf_payload_field(begin.class, span->id_field) : NULL;
	if (field)
		snprintf(id.text, sizeof(id.text), "%.*s",
			 (int)MIN(begin.values[field->slot].length, FACT_TEXT_BYTES),
			 begin.values[field->slot].text);
	return id;
}

struct id_text span_id_text(const struct fact *span)
{
	struct id_text id = number_text(span->key, span->other);
	if (span->text)
		snprintf(id.text, sizeof(id.text), "%s", span->text);
	return id;
}

struct fact fact_of_span(const struct fact_span_kind *kind, const struct span *span,
			 struct arena *arena)
{
	return (struct fact){
		.kind = FACT_SPAN,
		.begin_ns = span->begin_ns,
		.end_ns = span->end_ns,
		.key = span->id,
		.name = kind->name,
		.text = span->id_style == ID_TEXT ? arena_strdup(arena, id_text_of(span).text)
						  : NULL,
		.end_thread = span->end_thread,
		.thread = span->thread->serial,
		.other = span->id_style,
		.detail = span->outcome,
	};
}

struct search {
	struct span_summary *summary;
	const char *typed;
	struct arena *arena;
	string_vector names;
};

/* Of the names that could be meant, one that is typed in full wins. Any other choice is an error.
 */
static void take_total(void *context, const struct span_total *total)
{
	struct search *search = context;
	struct span_summary *summary = search->summary;
	if (!total->has_begun)
		return;
	const char *name = arena_strdup(search->arena, total->kind->name);
	vector_push(&search->names, name);
	if (!name_is_called(name, search->typed) ||
	    (summary->kind.name && strcmp(name, search->typed) != 0))
		return;
	span_summary_fini(summary);
	*summary = (struct span_summary){
		.kind = { .name = name,
			  .field = total->id_field ? arena_strdup(search->arena, total->id_field)
						   : NULL,
			  .index = total->kind->index,
			  .is_from_rule = total->kind->is_from_rule },
		.has_text_ids = total->has_text_ids,
	};
	span_total_durations(total, &summary->durations);
	vector_append(&summary->id_ranges, (const struct id_range *)total->id_ranges->bytes,
		      total->id_ranges->size / sizeof(struct id_range));
}

static void search_fini(struct search *search)
{
	vector_fini(&search->names);
}

struct error *span_summary_read(struct span_summary *summary, struct trace_set *traces,
				const char *name, struct arena *arena)
{
	AUTO_FINI(search) search = { .summary = summary, .typed = name, .arena = arena };
	const struct model_observer observer = { .span_total = take_total, .context = &search };
	TRY(facts_read(traces, &WHOLE_QUERY(&observer)));
	if (!search.names.count)
		return error_new(
			ERROR_FAILED,
			"the trace %s spans; to capture them:\n"
			"  tracelight record -i default -i locks -- COMMAND\n" SPAN_RULE_ADVICE,
			traces->totals.events ? "has no" : "is empty, so it has no");
	const char *found;
	TRY(name_resolve(name, "span", &search.names, &found));
	// It may have been found in another way, such as by another letter case.
	return found == summary->kind.name ? NULL
					   : span_summary_read(summary, traces, found, arena);
}

void span_summary_fini(struct span_summary *summary)
{
	distribution_fini(&summary->durations);
	vector_fini(&summary->id_ranges);
}
