/* Prints each event by filling its values into its class's template; see pretty_template.h. */
#include "print/pretty_template.h"

#include "arch/byte_block.h"
#include "base/os/paths.h"
#include "print/fields_text.h"

#include <inttypes.h>

struct pretty {
	struct sink *sink;
	VECTOR(const struct text_step *) templates; /* by class index; NULL until needed */
	const struct ctf_event *event;
	struct time_writer time;
	bool has_previous;
	uint64_t previous; /* the last line's time, in ns or cycles */
	struct pretty_options options;
	struct arena *arena;
};

static char *fill_branch(struct pretty *pretty, char *out, const struct text_step *step,
			 const struct ctf_value *values);

struct pretty *pretty_new(const struct pretty_options *options, struct sink *sink)
{
	struct pretty *pretty = NEW(struct pretty);
	pretty->sink = sink;
	pretty->options = *options;
	pretty->time.style = options->time;
	pretty->arena = arena_new();
	return pretty;
}

void pretty_free(struct pretty *pretty)
{
	vector_fini(&pretty->templates);
	arena_free(pretty->arena);
	free(pretty);
}

/* How many bytes at the start of the block need no escape. */
static ALWAYS_INLINE size_t plain_prefix(byte_block block)
{
	// One comparison finds both '?' and DEL, which differ in a bit.
	byte_block is_special = (byte_block)((block < ' ') | (block == '"') | (block == '\'') |
					     (block == '\\') | ((block | 0x40) == 0x7f));
	return (unsigned)__builtin_ctz(byte_block_bits(is_special) | 1U << sizeof(block));
}

static ALWAYS_INLINE char *put_text(struct sink *sink, char *out, const uint8_t *text, size_t left)
{
	for (;; out = sink_renew(sink, out)) {
		byte_block block = byte_block_load(text);
		memcpy(out, &block, sizeof(block));
		size_t count = plain_prefix(block);
		if (likely(count >= left))
			return out + left;
		out += count;
		if (count < sizeof(block))
			out = put_escaped_byte(out, text[count++]);
		text += count;
		left -= count;
	}
}

static ALWAYS_INLINE char *put_delta(struct pretty *pretty, char *out)
{
	bool in_cycles = pretty->options.time.cycles;
	uint64_t now = in_cycles ? pretty->event->cycles : (uint64_t)pretty->event->time_ns;
	uint64_t delta = now - pretty->previous;
	pretty->previous = now;
	// To babeltrace2, a step back of one cycle looks like its mark for "no previous line".
	if (unlikely(!pretty->has_previous || (delta == UINT64_MAX && in_cycles))) {
		pretty->has_previous = true;
		return stpcpy(out, in_cycles ? "+????????????" : "+?.?????????");
	}
	*out++ = '+';
	if (unlikely(in_cycles))
		return put_padded(out, delta, 12);
	// When time steps back, babeltrace2 2.0 stops, and 2.1 lets the delta wrap around.
	if (unlikely(delta > INT64_MAX) && pretty->event->class->trace->metadata->major == 1) {
		out[-1] = '-';
		delta = -delta;
	}
	return put_seconds(out, delta);
}

static char *put_labels(struct pretty *pretty, char *out, const struct text_step *step,
			const struct ctf_value *value)
{
	const struct ctf_field *field = step->field;
	uint32_t count = 0, first = field->label_count;
	for (uint32_t i = field->label_count; i-- > 0;) {
		if (ctf_label_applies(field, &field->labels[i], value->u)) {
			first = i;
			count++;
		}
	}
	bool has_braces = step->has_braces && count > field->is_enum;
	if (has_braces)
		out = stpcpy(out, field->is_enum ? "{ " : " { ");
	out = fill_branch(pretty, out, step->branches[first], value);
	for (uint32_t i = first + 1; count > 1 && i < field->label_count; i++)
		if (ctf_label_applies(field, &field->labels[i], value->u))
			out = fill_branch(pretty, stpcpy(out, ", "), step->branches[i], value);
	return has_braces ? stpcpy(out, " }") : out;
}

static char *put_array(struct pretty *pretty, char *out, const struct text_step *step,
		       const struct ctf_value *value)
{
	for (uint64_t i = 0; i < value->length; i++) {
		*out = ',';
		out += i > 0;
		*out++ = ' ';
		if (step->has_indexes) {
			*out++ = '[';
			out = mempcpy(put_unsigned(out, i), "] = ", 4);
		}
		out = fill_branch(pretty, out, step->branches[0],
				  ctf_element(step->field, value, i));
	}
	return out;
}

static NOINLINE char *put_other(struct pretty *pretty, char *out, const struct text_step *step,
				const struct ctf_value *values)
{
	const struct ctf_value *value = &values[step->slot];
	switch (step->kind) {
	case STEP_OCTAL:
		return put_power_of_two(out, value->u & step->mask, 3, 0);
	case STEP_BINARY:
		return put_power_of_two(out, value->u, 1, step->field->length);
	case STEP_WIDE:
		return put_wide(out, step->field, value, step->field->base);
	case STEP_BOOLEAN:
		return stpcpy(out, value->u ? "true" : "false");
	case STEP_LABELS:
		return put_labels(pretty, out, step, value);
	case STEP_BLOB:
		for (uint64_t i = 0; i < value->length; i++)
			out = put_hex_byte(stpcpy(sink_renew(pretty->sink, out), " "),
					   value->bytes[i]);
		return out;
	case STEP_ARRAY:
		return put_array(pretty, out, step, value);
	case STEP_CHOICE:
		return fill_branch(pretty, out, step->branches[value->u], values);
	default:
		return out;
	}
}

static ALWAYS_INLINE char *fill(struct pretty *pretty, char *out, const struct text_step *step,
				const struct ctf_value *values)
{
	struct sink *sink = pretty->sink;
	for (out = sink_renew(sink, out);; step++) {
		// A line is mostly stores, and most literals need only one.
		size_t half = sizeof(step->literal) / 2;
		memcpy(out, step->literal, half);
		if (unlikely(step->literal_length > half))
			memcpy(out + half, step->literal + half, half);
		out += step->literal_length;
		switch (step->kind) {
		case STEP_END:
			return out;
		case STEP_RENEW:
			out = sink_renew(sink, out);
			break;
		case STEP_TIME:
			out = put_time(out, &pretty->time, pretty->event->time_ns,
				       pretty->event->cycles);
			break;
		case STEP_DELTA:
			out = put_delta(pretty, out);
			break;
		case STEP_UNSIGNED:
			out = put_unsigned(out, values[step->slot].u);
			break;
		case STEP_SIGNED:
			out = put_signed(out, values[step->slot].i);
			break;
		case STEP_HEX:
			out = put_hex(out, values[step->slot].u & step->mask);
			break;
		case STEP_FLOAT:
			out = put_general(out, values[step->slot].f);
			break;
		case STEP_TEXT:
			out = put_text(sink, out, values[step->slot].bytes,
				       values[step->slot].length);
			break;
		case STEP_OCTAL ... STEP_CHOICE:
			out = sink_renew(sink,
					 put_other(pretty, sink_renew(sink, out), step, values));
			break;
		default:
			__builtin_unreachable();
		}
	}
}

static char *fill_branch(struct pretty *pretty, char *out, const struct text_step *step,
			 const struct ctf_value *values)
{
	return fill(pretty, out, step, values);
}

static COLD void add_template(struct pretty *pretty, const struct ctf_event_class *class)
{
	*vector_slot(&pretty->templates, class->index) =
		template_compile(pretty->arena, &pretty->options, class);
}

void pretty_print(struct pretty *pretty, const struct ctf_event *event)
{
	uint32_t index = event->class->index;
	if (unlikely(index >= pretty->templates.count || !pretty->templates.items[index]))
		add_template(pretty, event->class);
	pretty->event = event;
	sink_commit(pretty->sink,
		    fill(pretty, pretty->sink->at, pretty->templates.items[index], event->values));
}

void pretty_print_loss(struct sink *sink, const struct time_style *style,
		       const struct ctf_notice *loss)
{
	const char *what = loss->kind == CTF_LOST_EVENTS ? "event" : "packet";
	if (loss->count)
		sink_printf(sink, "WARNING: Tracer discarded %" PRIu64 " %s%s ", loss->count, what,
			    loss->count == 1 ? "" : "s");
	else
		sink_printf(sink, "WARNING: Tracer may have discarded %ss ", what);

	if (loss->has_times) {
		struct time_writer time = { .style = *style };
		time.style.cycles = false;
		char *out = stpcpy(sink_room(sink), "between [");
		out = stpcpy(put_time(out, &time, loss->begin_ns, 0), "] and [");
		sink_commit(sink, stpcpy(put_time(out, &time, loss->end_ns, 0), "]"));
	} else {
		sink_put(sink, "(unknown time range)");
	}

	const struct ctf_stream *stream = loss->stream;
	const struct ctf_metadata *metadata = stream->trace->metadata;
	const char *identity = metadata->major == 2 ? "UID" : "UUID";
	const char *uid = metadata->is_uid_implied ? NULL : metadata->uid;
	AUTO_FREE char *place = with_path_aliases(xasprintf(
		" in trace \"%s\" (%s%s%s) within stream \"%s\" (stream class ID: %" PRIu64
		", stream ID: %" PRIu64 ").",
		stream->trace->name, uid ? identity : "no", uid ? ": " : " ", uid ?: identity,
		stream->path, stream->class->id, stream->id));
	sink_put_visible(sink, place);
	sink_put(sink, "\n");
}
