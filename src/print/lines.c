#include "print/lines.h"

#include "arch/byte_block.h"
#include "print/csv.h"
#include "print/fields_text.h"
#include "print/json.h"

#include <math.h>

/* A text up to this long is copied by blocks if it has nothing to escape. */
#define MAX_QUICK_TEXT_BYTES (SINK_ROOM / 2)

/* So much of the text of contexts is copied without a look at its length. */
#define USUAL_CONTEXT_BYTES 96

struct class_template {
	const struct text_step *steps; /* NULL until needed */
	const char *trace_name;	       /* that it was made with; a followed trace's may change */
};

/* The latest text of a stream's contexts, and the values that it shows. */
struct context_memo {
	byte_block text_value;
	uint64_t words[MAX_CONTEXT_WORDS];
	size_t length; /* 0 if there is none */
	char text[256];
};

struct lines {
	struct sink *sink;
	VECTOR(struct class_template) templates; /* by class index */
	VECTOR(struct context_memo) contexts;	 /* by stream index */
	struct scratch scratch;
	const struct ctf_event *event;
	struct time_writer time;
	bool has_previous; /* in this part */
	uint64_t previous; /* the last line's time, in ns or cycles */

	/* Both are NULL unless it writes parts. */
	struct lines *whole;
	struct part_writer *writer;

	bool has_heading;
	struct line_format format;
	const void *given_context;
	void *context; /* a copy, which the format may change */
	size_t context_size;
	struct arena *arena;
};

/* A step that depends on the lines before its part. */
struct deferred_step {
	struct lines *whole;
	struct ctf_event event; /* without its values */
};

static char *fill_branch(struct lines *lines, char *out, const struct text_step *step,
			 const struct ctf_value *values);

struct lines *lines_new(const struct line_format *format, const void *context, size_t context_size,
			struct sink *sink)
{
	struct lines *lines = NEW(struct lines);
	lines->sink = sink;
	lines->format = *format;
	lines->time.style = format->time;
	lines->arena = arena_new();
	if (context) {
		lines->given_context = arena_copy(lines->arena, context, context_size);
		lines->context = arena_copy(lines->arena, context, context_size);
		lines->context_size = context_size;
	}
	return lines;
}

struct lines *lines_for_parts(struct lines *whole, struct part_writer *writer)
{
	struct lines *lines = lines_new(&whole->format, whole->given_context, whole->context_size,
					part_writer_sink(writer));
	lines->whole = whole;
	lines->writer = writer;
	return lines;
}

void lines_free(struct lines *lines)
{
	vector_fini(&lines->templates);
	vector_fini(&lines->contexts);
	scratch_fini(&lines->scratch);
	arena_free(lines->arena);
	free(lines);
}

/* Leave what comes at `out` to `call`, in this part's turn. Gives where the line goes on. */
static COLD char *defer(struct lines *lines, char *out, void (*call)(void *),
			const struct ctf_event *event)
{
	struct deferred_step *step = NEW(struct deferred_step);
	*step = (struct deferred_step){ lines->whole, *event };
	sink_commit(lines->sink, out);
	part_defer(lines->writer, call, step);
	return sink_room(lines->sink);
}

/* Copy a block, and give a bit for each of its bytes that needs an escape. */
static ALWAYS_INLINE uint64_t copy_block(char *out, const uint8_t *text)
{
	byte_block block = byte_block_load(text);
	memcpy(out, &block, sizeof(block));
	// One comparison finds both '?' and DEL, which differ in a bit.
	return byte_block_bits((byte_block)((block < ' ') | (block == '"') | (block == '\'') |
					    (block == '\\') | ((block | 0x40) == 0x7f)));
}

/* Two blocks at a time, so that the length of most texts decides no branch. */
static ALWAYS_INLINE char *put_text(struct sink *sink, char *out, const uint8_t *text, size_t left)
{
	const size_t half = sizeof(byte_block);
	for (;; out = sink_renew(sink, out)) {
		size_t count = (unsigned)__builtin_ctzll(
			copy_block(out, text) | copy_block(out + half, text + half) << half |
			1ULL << 2 * half);
		if (likely(count >= left))
			return out + left;
		out += count;
		if (count < 2 * half)
			out = put_escaped_byte(out, text[count++]);
		text += count;
		left -= count;
	}
}

/* Whether the text is printable ASCII with no `"` or `\`. It is copied to `out` in any case. */
static ALWAYS_INLINE bool copy_if_plain(char *out, const uint8_t *text, size_t left)
{
	for (;; out += sizeof(byte_block), text += sizeof(byte_block), left -= sizeof(byte_block)) {
		byte_block block = byte_block_load(text);
		memcpy(out, &block, sizeof(block));
		byte_block is_special = (byte_block)(((byte_block)(block - ' ') > '~' - ' ') |
						     (block == '"') | (block == '\\'));
		size_t count =
			(unsigned)__builtin_ctz(byte_block_bits(is_special) | 1U << sizeof(block));
		if (likely(count >= left))
			return true;
		if (count < sizeof(block))
			return false;
	}
}

/* Text with nothing to escape is the same in JSON and CSV. NULL for any other. */
static ALWAYS_INLINE char *put_quoted_if_plain(struct sink *sink, char **out,
					       const struct text_step *step,
					       const struct ctf_value *value)
{
	size_t quote_bytes = 1 + step->doubles_quotes;
	char *at = *out = sink_renew(sink, *out);
	memset(at, '"', 2);
	at += quote_bytes;
	if (unlikely(value->length > MAX_QUICK_TEXT_BYTES ||
		     !copy_if_plain(at, value->bytes, value->length)))
		return NULL;
	at += value->length;
	memset(at, '"', 2);
	return sink_renew(sink, at + quote_bytes);
}

static NOINLINE char *put_json(struct sink *sink, char *out, const struct text_step *step,
			       const struct ctf_value *values)
{
	sink_commit(sink, out);
	json_put_field(
		&(struct json_writer){ .sink = sink, .doubles_quotes = step->doubles_quotes }, NULL,
		step->field, values);
	return sink_room(sink);
}

static ALWAYS_INLINE char *put_csv_text(struct sink *sink, char *out, const struct text_step *step,
					const struct ctf_value *value)
{
	char *end = csv_is_formula(value->text, value->length)
			    ? NULL
			    : put_quoted_if_plain(sink, &out, step, value);
	if (likely(end))
		return end;
	sink_commit(sink, out);
	csv_put_text(sink, value->text, value->length);
	return sink_room(sink);
}

static void put_deferred_time(void *argument)
{
	struct deferred_step *step = argument;
	struct lines *whole = step->whole;
	sink_commit(whole->sink, put_time(sink_room(whole->sink), &whole->time, step->event.time_ns,
					  step->event.cycles));
}

static ALWAYS_INLINE char *put_event_time(struct lines *lines, char *out)
{
	const struct ctf_event *event = lines->event;
	// The first negative time of all has a form of its own.
	if (unlikely(event->time_ns < 0) && lines->whole && !lines->time.has_shown_negative) {
		lines->time.has_shown_negative = true;
		return defer(lines, out, put_deferred_time, event);
	}
	return put_time(out, &lines->time, event->time_ns, event->cycles);
}

static void put_deferred_delta(void *argument);

static ALWAYS_INLINE char *put_delta(struct lines *lines, char *out)
{
	bool in_cycles = lines->time.style.cycles;
	uint64_t now = in_cycles ? lines->event->cycles : (uint64_t)lines->event->time_ns;
	uint64_t delta = now - lines->previous;
	lines->previous = now;
	// To babeltrace2, a step back of one cycle looks like its mark for "no previous line".
	if (unlikely(!lines->has_previous || (delta == UINT64_MAX && in_cycles))) {
		bool begins_part = lines->whole && !lines->has_previous;
		lines->has_previous = true;
		return begins_part ? defer(lines, out, put_deferred_delta, lines->event)
				   : stpcpy(out, in_cycles ? "+????????????" : "+?.?????????");
	}
	*out++ = '+';
	if (unlikely(in_cycles))
		return put_padded(out, delta, 12);
	// When time steps back, babeltrace2 2.0 stops, and 2.1 lets the delta wrap around.
	if (unlikely(delta > INT64_MAX) && lines->event->class->trace->metadata->major == 1) {
		out[-1] = '-';
		delta = -delta;
	}
	return put_seconds(out, delta);
}

static void put_deferred_delta(void *argument)
{
	struct deferred_step *step = argument;
	struct lines *whole = step->whole;
	whole->event = &step->event;
	sink_commit(whole->sink, put_delta(whole, sink_room(whole->sink)));
}

static char *put_labels(struct lines *lines, char *out, const struct text_step *step,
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
	out = fill_branch(lines, out, step->branches[first], value);
	for (uint32_t i = first + 1; count > 1 && i < field->label_count; i++)
		if (ctf_label_applies(field, &field->labels[i], value->u))
			out = fill_branch(lines, stpcpy(out, ", "), step->branches[i], value);
	return has_braces ? stpcpy(out, " }") : out;
}

static char *put_array(struct lines *lines, char *out, const struct text_step *step,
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
		out = fill_branch(lines, out, step->branches[0],
				  ctf_element(step->field, value, i));
	}
	return out;
}

static ALWAYS_INLINE uint64_t key_word(const struct context_key *key, uint32_t index,
				       const struct ctf_value *values)
{
	return *(const uint64_t *)((const char *)values + key->word_offsets[index]);
}

static NOINLINE char *put_new_context(struct lines *lines, char *out, const struct text_step *step,
				      const struct ctf_value *values)
{
	struct sink *sink = lines->sink;
	lines->sink = scratch_begin(&lines->scratch);
	sink_commit(lines->sink, fill_branch(lines, lines->sink->at, step->branches[0], values));
	lines->sink = sink;
	struct text text = scratch_text(&lines->scratch);

	const struct context_key *key = step->key;
	struct context_memo *memo = vector_slot(&lines->contexts, lines->event->stream->index);
	if (text.length <= sizeof(memo->text) &&
	    (!key->text || values[key->text->slot].length <= sizeof(byte_block))) {
		for (uint32_t i = 0; i < key->word_count; i++)
			memo->words[i] = key_word(key, i, values);
		if (key->text)
			memo->text_value = byte_block_load(values[key->text->slot].bytes);
		memo->length = text.length;
		memcpy(memo->text, text.bytes, text.length);
	}
	sink_commit(sink, out);
	sink_write(sink, text.bytes, text.length);
	return sink_room(sink);
}

static ALWAYS_INLINE char *put_context(struct lines *lines, char *out, const struct text_step *step,
				       const struct ctf_value *values)
{
	uint32_t index = lines->event->stream->index;
	if (unlikely(index >= lines->contexts.count))
		return put_new_context(lines, out, step, values);
	const struct context_key *key = step->key;
	const struct context_memo *memo = &lines->contexts.items[index];
	uint64_t difference = !memo->length;
	for (uint32_t i = 0; i < key->word_count; i++)
		difference |= memo->words[i] ^ key_word(key, i, values);
	if (likely(key->text && !difference)) {
		const struct ctf_value *value = &values[key->text->slot];
		uint32_t same = byte_block_bits(
			(byte_block)(byte_block_load(value->bytes) == memo->text_value));
		difference = (unsigned)__builtin_ctz(~same) < value->length;
	}
	if (unlikely(difference))
		return put_new_context(lines, out, step, values);

	out = sink_renew(lines->sink, out);
	size_t length = memo->length;
	memcpy(out, memo->text, USUAL_CONTEXT_BYTES);
	if (unlikely(length > USUAL_CONTEXT_BYTES))
		memcpy(out, memo->text, length);
	return sink_renew(lines->sink, out + length);
}

static NOINLINE char *put_other(struct lines *lines, char *out, const struct text_step *step,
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
		return put_labels(lines, out, step, value);
	case STEP_BLOB:
		for (uint64_t i = 0; i < value->length; i++)
			out = put_hex_byte(stpcpy(sink_renew(lines->sink, out), " "),
					   value->bytes[i]);
		return out;
	case STEP_ARRAY:
		return put_array(lines, out, step, value);
	case STEP_JSON:
		return put_json(lines->sink, out, step, values);
	case STEP_CHOICE:
		return fill_branch(lines, out, step->branches[value->u], values);
	default:
		return out;
	}
}

static ALWAYS_INLINE char *fill(struct lines *lines, char *out, const struct text_step *step,
				const struct ctf_value *values)
{
	struct sink *sink = lines->sink;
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
			out = put_event_time(lines, out);
			break;
		case STEP_DELTA:
			out = put_delta(lines, out);
			break;
		case STEP_TIME_NS:
			out = put_signed(out, lines->event->time_ns);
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
		case STEP_JSON_FLOAT:
			out = likely(isfinite(values[step->slot].f))
				      ? put_exact(out, values[step->slot].f)
				      : put_json(sink, out, step, values);
			break;
		case STEP_JSON_TEXT: {
			char *end = put_quoted_if_plain(sink, &out, step, &values[step->slot]);
			out = end ?: put_json(sink, out, step, values);
			break;
		}
		case STEP_CSV_TEXT:
			out = put_csv_text(sink, out, step, &values[step->slot]);
			break;
		case STEP_CONTEXT:
			out = put_context(lines, out, step, values);
			break;
		case STEP_OCTAL ... STEP_CHOICE:
			out = sink_renew(sink,
					 put_other(lines, sink_renew(sink, out), step, values));
			break;
		default:
			__builtin_unreachable();
		}
	}
}

static char *fill_branch(struct lines *lines, char *out, const struct text_step *step,
			 const struct ctf_value *values)
{
	return fill(lines, out, step, values);
}

void lines_finish(struct lines *lines)
{
	if (!lines->has_heading && lines->format.put_heading)
		lines->format.put_heading(lines->context, lines->arena, lines->sink);
	lines->has_heading = true;
}

static void put_deferred_heading(void *argument)
{
	lines_finish(((struct deferred_step *)argument)->whole);
}

static COLD void prepare(struct lines *lines, const struct ctf_event *event)
{
	if (!lines->whole)
		lines_finish(lines);
	else if (!lines->templates.count)
		defer(lines, lines->sink->at, put_deferred_heading, event);

	const struct ctf_event_class *class = event->class;
	struct class_template *template = vector_slot(&lines->templates, class->index);
	if (!template->steps || strcmp(template->trace_name, class->trace->name) != 0)
		template->steps = lines->format.compile(lines->context, lines->arena, class);
	template->trace_name = class->trace->name;
}

void lines_print(struct lines *lines, const struct ctf_event *event)
{
	uint32_t index = event->class->index;
	if (unlikely(index >= lines->templates.count ||
		     lines->templates.items[index].trace_name != event->class->trace->name))
		prepare(lines, event);
	lines->event = event;
	sink_commit(lines->sink, fill(lines, lines->sink->at, lines->templates.items[index].steps,
				      event->values));
}

static void set_previous(void *argument)
{
	struct deferred_step *step = argument;
	step->whole->previous = step->event.cycles;
}

void lines_end_part(struct lines *lines)
{
	if (lines->has_previous)
		defer(lines, lines->sink->at, set_previous,
		      &(struct ctf_event){ .cycles = lines->previous });
	lines->has_previous = false;
}
