#include "trace/selection.h"

#include "base/pattern.h"
#include "ctf/metadata/handle.h"
#include "inprocess/filter/filter.h"

#include <string.h>

/* The fields that the filter's operands start from, in one event class. */
struct binding {
	bool is_admitted;
	const struct ctf_field *roots[FILTER_MAX_OPERANDS];
};

struct selection {
	const string_vector *patterns;
	bool has_filter;
	struct filter filter;
	VECTOR(struct binding) bindings; /* by class index */
};

struct error *selection_new(const string_vector *patterns, const char *filter,
			    struct selection **out)
{
	AUTO(selection_free) struct selection *selection = NEW(struct selection);
	selection->patterns = patterns;
	selection->has_filter = filter;
	struct error *err = filter ? filter_compile(filter, &selection->filter) : NULL;
	if (err)
		return error_wrap(err, "filter '%.200s'", filter);
	*out = TAKE(selection);
	return NULL;
}

void selection_free(struct selection *selection)
{
	vector_fini(&selection->bindings);
	free(selection);
}

static bool name_matches(const struct selection *selection, const struct ctf_event_class *class)
{
	const char *name = ctf_event_class_name(class);
	vector_foreach(pattern, selection->patterns)
		if (pattern_matches(*pattern, name, strlen(name)))
			return true;
	return !selection->patterns->count;
}

/* Whether the operand's path can lead, from its part `part` on, to a number or a text. */
static bool can_follow(const struct filter *filter, const struct filter_operand *operand,
		       unsigned part, const struct ctf_field *field)
{
	if (!field)
		return false;
	if (field->kind == CTF_VARIANT || field->kind == CTF_OPTIONAL) {
		for (uint32_t i = 0; i < field->member_count; i++)
			if (can_follow(filter, operand, part, &field->members[i]))
				return true;
		return false;
	}
	if (part == operand->part_count)
		return field->kind <= CTF_FLOAT || field->kind == CTF_TEXT;
	if (operand->is_index[part])
		return field->kind == CTF_ARRAY &&
		       can_follow(filter, operand, part + 1, field->members);
	return can_follow(filter, operand, part + 1,
			  ctf_field_member(field, filter_part_name(filter, operand, part)));
}

static const struct ctf_field *find_root(const struct filter *filter, uint32_t index,
					 const struct ctf_event_class *class)
{
	const struct filter_operand *operand = &filter->operands[index];
	const char *name = filter_part_name(filter, operand, 0);
	const struct ctf_field *root;
	if (operand->scope == FILTER_APP_CONTEXT) {
		AUTO_FREE char *recorded_as = xasprintf("app_%s", name);
		for (char *colon; (colon = strchr(recorded_as, ':'));)
			*colon = '_';
		root = ctf_context_field(class, recorded_as);
	} else {
		root = (operand->scope == FILTER_PAYLOAD ? ctf_payload_field
							 : ctf_context_field)(class, name);
	}
	return can_follow(filter, operand, 1, root) ? root : NULL;
}

static bool bind(const struct selection *selection, const struct ctf_event_class *class,
		 struct binding *binding)
{
	if (!name_matches(selection, class))
		return false;
	for (uint32_t i = 0; i < selection->filter.operand_count; i++) {
		binding->roots[i] = find_root(&selection->filter, i, class);
		if (!binding->roots[i])
			return false;
	}
	return true;
}

bool selection_admits(const struct selection *selection, const struct ctf_event_class *class)
{
	return bind(selection, class, &(struct binding){ 0 });
}

bool selection_meet_class(struct selection *selection, const struct ctf_event_class *class)
{
	vector_reserve(&selection->bindings, class->index + 1);
	struct binding *binding = &selection->bindings.items[class->index];
	binding->is_admitted = bind(selection, class, binding);
	return binding->is_admitted;
}

struct fetch_context {
	const struct filter *filter;
	const struct binding *binding;
	const struct ctf_value *values;
};

static bool to_filter_value(const struct ctf_field *field, const struct ctf_value *value,
			    struct filter_value *out)
{
	if (field->kind == CTF_TEXT)
		*out = (struct filter_value){ FILTER_TEXT, .text = value->text,
					      .length = value->length };
	else if (field->kind == CTF_FLOAT)
		*out = (struct filter_value){ FILTER_FLOAT, .real = value->f };
	else if (field->kind < CTF_FLOAT)
		*out = (struct filter_value){ FILTER_INTEGER, .integer = field->kind == CTF_BOOLEAN
										 ? !!value->u
										 : value->i };
	return field->kind == CTF_TEXT || field->kind <= CTF_FLOAT;
}

static bool fetch(void *opaque, uint32_t index, struct filter_value *out)
{
	const struct fetch_context *context = opaque;
	const struct filter_operand *operand = &context->filter->operands[index];
	const struct ctf_field *field = context->binding->roots[index];
	const struct ctf_value *values = context->values;
	for (unsigned part = 1; field;) {
		const struct ctf_value *value = &values[field->slot];
		if (field->kind == CTF_VARIANT || field->kind == CTF_OPTIONAL) {
			field = ctf_chosen(field, value);
		} else if (part == operand->part_count) {
			return to_filter_value(field, value, out);
		} else if (!operand->is_index[part]) {
			field = ctf_field_member(
				field, filter_part_name(context->filter, operand, part++));
		} else if (field->kind == CTF_ARRAY && operand->parts[part] < value->length) {
			values = ctf_element(field, value, operand->parts[part++]);
			field = field->members;
		} else {
			break;
		}
	}
	return false;
}

bool selection_matches(const struct selection *selection, const struct ctf_event *event)
{
	const struct binding *binding = &selection->bindings.items[event->class->index];
	if (!binding->is_admitted || !selection->has_filter)
		return binding->is_admitted;
	struct fetch_context context = { &selection->filter, binding, event->values };
	return filter_run(&selection->filter, fetch, &context);
}

char *selection_explain_empty(const struct selection *selection, const struct ctf_reader *reader)
{
	const struct filter *filter = &selection->filter;
	uint64_t found_operands = 0;
	bool has_name = false;
	const struct ctf_trace *trace;
	for (size_t i = 0; (trace = ctf_reader_trace(reader, i)); i++) {
		vector_foreach(stream_class, &trace->metadata->stream_classes) {
			vector_foreach(class, &(*stream_class)->events) {
				if (selection_admits(selection, *class))
					return NULL;
				if (!name_matches(selection, *class))
					continue;
				has_name = true;
				for (uint32_t j = 0; j < filter->operand_count; j++)
					found_operands |= (uint64_t) !!find_root(filter, j, *class)
							  << j;
			}
		}
	}
	if (!has_name)
		return selection->patterns->count ? xstrdup("no event has such a name") : NULL;

	uint32_t missing = __builtin_ctzll(~found_operands);
	if (missing >= filter->operand_count)
		return xstrdup("no one event has all the fields that the filter uses");
	const struct filter_operand *operand = &filter->operands[missing];
	bool is_payload = operand->scope == FILTER_PAYLOAD;
	return xasprintf("no event has a number or text in a %s '%s'%s",
			 is_payload ? "payload field" : "context",
			 filter_part_name(filter, operand, 0),
			 is_payload ? " (a context is written $ctx.NAME)" : "");
}
