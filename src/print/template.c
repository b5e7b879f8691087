#include "print/template.h"

#include "base/format/number.h"

char *put_escaped_byte(char *out, uint8_t byte)
{
	static const char special[] = "\\\"'?\a\b\033\f\n\r\t\v", letters[] = "\\\"'?abefnrtv";
	const char *found = memchr(special, byte, sizeof(special) - 1);
	if (found)
		return mempcpy(out, (char[]){ '\\', letters[found - special] }, 2);
	if (byte < ' ' || byte == 0x7f)
		return put_hex_byte(mempcpy(out, "\\x", 2), byte);
	*out = (char)byte;
	return out + 1;
}

void template_add(struct template_builder *builder, const char *literal)
{
	text_append(&builder->literal, literal, strlen(literal));
}

static struct text_step *push_step(struct template_builder *builder, enum step_kind kind,
				   const char *literal, size_t length)
{
	if ((builder->steps.count + 1) % STEPS_BETWEEN_RENEWALS == 0)
		vector_push(&builder->steps, (struct text_step){ .kind = STEP_RENEW });
	struct text_step step = { .literal_length = length, .kind = kind };
	memcpy(step.literal, literal, length);
	vector_push(&builder->steps, step);
	return &builder->steps.items[builder->steps.count - 1];
}

struct text_step *template_add_step(struct template_builder *builder, enum step_kind kind,
				    const struct ctf_field *field)
{
	template_add(builder, "");
	const char *literal = builder->literal.bytes;
	size_t left = builder->literal.length;
	// The short piece goes first, so that the last one is whole.
	for (size_t length; left > MAX_LITERAL_BYTES; literal += length, left -= length) {
		length = left % MAX_LITERAL_BYTES ?: MAX_LITERAL_BYTES;
		push_step(builder, STEP_RENEW, literal, length);
	}
	struct text_step *step = push_step(builder, kind, literal, left);
	step->field = field;
	step->slot = field ? field->slot : 0;
	builder->literal.length = 0;
	return step;
}

const struct text_step *template_finish(struct template_builder *builder)
{
	template_add_step(builder, STEP_END, NULL);
	const struct text_step *steps = arena_copy(builder->arena, builder->steps.items,
						   builder->steps.count * sizeof(*steps));
	vector_fini(&builder->steps);
	text_fini(&builder->literal);
	return steps;
}
