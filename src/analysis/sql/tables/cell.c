#include "analysis/sql/tables/cell.h"

#include "base/format/number.h"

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

struct cell field_cell(struct scratch *scratch, const struct ctf_field *field,
		       const struct ctf_value *values)
{
	const struct ctf_value *value = &values[field->slot];
	struct sink *sink;
	switch (field->kind) {
	case CTF_INTEGER:
		// SQL has no unsigned numbers. An address or a mask is of more use with its bits.
		if (likely(value->i >= 0 || field->is_signed || field->base != 10))
			return integer_cell(value->i);
		sink = scratch_begin(scratch);
		sink_commit(sink, put_unsigned(sink_room(sink), value->u));
		return scratch_cell(scratch);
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
		json_put_field(&(struct json_writer){ .sink = scratch_begin(scratch) }, NULL, field,
			       values);
		return scratch_cell(scratch);
	}
}
