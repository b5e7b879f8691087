#include "analysis/sql/tables/cell.h"

#include "base/format/number.h"

void cell_scratch_fini(struct cell_scratch *scratch)
{
	text_fini(&scratch->text);
	sink_fini(&scratch->sink);
}

struct sink *cell_scratch_begin(struct cell_scratch *scratch)
{
	if (unlikely(!scratch->sink.bytes))
		scratch->sink = sink_into(&scratch->text);
	scratch->text.length = 0;
	sink_commit(&scratch->sink, scratch->sink.bytes);
	return &scratch->sink;
}

struct cell cell_scratch_take(struct cell_scratch *scratch)
{
	struct sink *sink = &scratch->sink;
	if (likely(!scratch->text.length))
		return text_cell(sink->bytes, sink->at - sink->bytes);
	sink_flush(sink);
	return text_cell(scratch->text.bytes, scratch->text.length);
}

enum cell_type field_cell_type(const struct ctf_field *field)
{
	switch (field->kind) {
	case CTF_INTEGER:
	case CTF_BOOLEAN:
	case CTF_BITS:
		return CELL_INTEGER;
	case CTF_FLOAT:
		return CELL_REAL;
	case CTF_BLOB:
		return CELL_BLOB;
	case CTF_OPTIONAL:
		return field_cell_type(field->members);
	default:
		return CELL_TEXT;
	}
}

struct cell field_cell(struct cell_scratch *scratch, const struct ctf_field *field,
		       const struct ctf_value *values)
{
	const struct ctf_value *value = &values[field->slot];
	struct sink *sink;
	switch (field->kind) {
	case CTF_INTEGER:
		// SQL has no unsigned numbers. An address or a mask is of more use with its bits.
		if (likely(value->i >= 0 || field->is_signed || field->base != 10))
			return integer_cell(value->i);
		sink = cell_scratch_begin(scratch);
		sink_commit(sink, put_unsigned(sink_room(sink), value->u));
		return cell_scratch_take(scratch);
	case CTF_BITS:
		return integer_cell(value->i);
	case CTF_BOOLEAN:
		return integer_cell(value->u != 0);
	case CTF_FLOAT:
		return (struct cell){ CELL_REAL, .real = value->f };
	case CTF_TEXT:
		return text_cell(value->text, value->length);
	case CTF_BLOB:
		return (struct cell){ CELL_BLOB, value->length, .text = value->text };
	case CTF_OPTIONAL:
		return ctf_chosen(field, value) ? field_cell(scratch, field->members, values)
						: NULL_CELL;
	default:
		json_put_field(&(struct json_writer){ .sink = cell_scratch_begin(scratch) }, NULL,
			       field, values);
		return cell_scratch_take(scratch);
	}
}

struct cell kept_event_cell(struct cell_scratch *scratch, const struct kept_event *event)
{
	return event && event->values
		       ? field_cell(scratch, event->class->scopes[CTF_PAYLOAD], event->values)
		       : string_cell("{}");
}
