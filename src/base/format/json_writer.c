#include "base/format/json_writer.h"

#include "base/format/number.h"
#include "base/format/utf8.h"

#include <float.h>
#include <math.h>

/* The bytes that stand for themselves in a string: printable ASCII, but for `"` and `\`. */
static const bool is_plain[256] = {
	[' ' ... '!'] = true,
	['#' ... '['] = true,
	[']' ... '~'] = true,
};

/* So many bytes of a string are copied with no check for room. A key and its value share it. */
#define UNCHECKED_BYTES (SINK_ROOM / 8)

static ALWAYS_INLINE char *put_quote(const struct json_writer *json, char *out)
{
	out[0] = out[1] = '"';
	return out + 1 + json->doubles_quotes;
}

/* Writes the rest of a string, from its first byte that needs care, and renews the room. */
static NOINLINE char *put_escaped(const struct json_writer *json, char *out, const uint8_t *at,
				  size_t length)
{
	const uint8_t *end = at + length;
	for (size_t count; at < end; at += count ?: 1) {
		out = sink_renew(json->sink, out);
		count = 1;
		if (is_plain[*at]) {
			*out++ = (char)*at;
		} else if (*at == '"') {
			out = put_quote(json, stpcpy(out, "\\"));
		} else if (*at == '\\' || *at == '\n' || *at == '\t') {
			out = stpcpy(out, *at == '\\' ? "\\\\" : *at == '\n' ? "\\n" : "\\t");
		} else {
			count = utf8_length(at, end - at);
			if (printable_length(at, end - at))
				out = mempcpy(out, at, count);
			else if (count) // the last byte of a control character is its code
				out = put_hex_byte(stpcpy(out, "\\u00"), at[count - 1]);
			else
				out = stpcpy(out, "\\ufffd");
		}
	}
	return sink_renew(json->sink, out);
}

/* A NUL is not plain, so a string that needs no escapes is copied without being measured. */
static ALWAYS_INLINE char *put_string(const struct json_writer *json, char *out, const char *string)
{
	const uint8_t *bytes = (const uint8_t *)string;
	size_t done = 0;
	out = put_quote(json, out);
	for (uint8_t byte; done < UNCHECKED_BYTES && is_plain[byte = bytes[done]]; done++)
		out[done] = (char)byte;
	out += done;
	if (unlikely(bytes[done]))
		out = put_escaped(json, out, bytes + done, strlen(string + done));
	return put_quote(json, out);
}

static ALWAYS_INLINE char *put_comma(const struct json_writer *json)
{
	char *out = sink_room(json->sink);
	*out = ',';
	return out + json->needs_comma;
}

static ALWAYS_INLINE char *begin_value(struct json_writer *json, const char *key)
{
	char *out = put_comma(json);
	json->needs_comma = true;
	if (key) {
		out = put_string(json, out, key);
		*out++ = ':';
	}
	return out;
}

char *json_value_room(struct json_writer *json, const char *key)
{
	return sink_renew(json->sink, begin_value(json, key));
}

static ALWAYS_INLINE void end_with(struct json_writer *json, char *out, char last, bool needs_comma)
{
	*out = last;
	sink_commit(json->sink, out + 1);
	json->needs_comma = needs_comma;
}

void json_begin_object(struct json_writer *json, const char *key)
{
	end_with(json, begin_value(json, key), '{', false);
}

void json_end_object(struct json_writer *json)
{
	end_with(json, sink_room(json->sink), '}', true);
}

void json_begin_array(struct json_writer *json, const char *key)
{
	end_with(json, begin_value(json, key), '[', false);
}

void json_end_array(struct json_writer *json)
{
	end_with(json, sink_room(json->sink), ']', true);
}

void json_new_line(struct json_writer *json)
{
	end_with(json, put_comma(json), '\n', false);
}

void json_end_document(struct json_writer *json)
{
	end_with(json, sink_room(json->sink), '\n', false);
}

void json_put_null(struct json_writer *json, const char *key)
{
	sink_commit(json->sink, stpcpy(json_value_room(json, key), "null"));
}

void json_put_bool(struct json_writer *json, const char *key, bool flag)
{
	sink_commit(json->sink, stpcpy(json_value_room(json, key), flag ? "true" : "false"));
}

void json_put_int(struct json_writer *json, const char *key, int64_t number)
{
	sink_commit(json->sink, put_signed(begin_value(json, key), number));
}

void json_put_uint(struct json_writer *json, const char *key, uint64_t number)
{
	sink_commit(json->sink, put_unsigned(begin_value(json, key), number));
}

void json_put_int_or_null(struct json_writer *json, const char *key, bool is_known, int64_t number)
{
	if (is_known)
		json_put_int(json, key, number);
	else
		json_put_null(json, key);
}

void json_put_double(struct json_writer *json, const char *key, double number)
{
	if (isfinite(number))
		sink_commit(json->sink, put_exact(begin_value(json, key), number));
	else
		json_put_string(json, key,
				isnan(number) ? "NaN"
				: number > 0  ? "Infinity"
					      : "-Infinity");
}

void json_put_number(struct json_writer *json, const char *key, double number)
{
	if (fabs(number) < 0x1p62 && number == (double)(int64_t)number)
		json_put_int(json, key, (int64_t)number);
	else
		json_put_double(json, key, fmax(fmin(number, DBL_MAX), -DBL_MAX));
}

void json_put_string(struct json_writer *json, const char *key, const char *string)
{
	if (string)
		sink_commit(json->sink, put_string(json, begin_value(json, key), string));
	else
		json_put_null(json, key);
}

void json_put_string_or_null(struct json_writer *json, const char *key, const char *string)
{
	json_put_string(json, key, string && *string ? string : NULL);
}

void json_put_string_if_any(struct json_writer *json, const char *key, const char *string)
{
	if (string && *string)
		json_put_string(json, key, string);
}

void json_put_strings(struct json_writer *json, const char *key, const string_vector *strings)
{
	json_begin_array(json, key);
	vector_foreach(string, strings)
		json_put_string(json, NULL, *string);
	json_end_array(json);
}

void json_put_stringf(struct json_writer *json, const char *key, const char *format, ...)
{
	AUTO_FREE char *string = FORMAT_VARARGS(format);
	json_put_string(json, key, string);
}

void json_put_text(struct json_writer *json, const char *key, const char *text, size_t length)
{
	const uint8_t *bytes = (const uint8_t *)text;
	char *out = put_quote(json, begin_value(json, key));
	size_t done = 0, unchecked = MIN(length, UNCHECKED_BYTES);
	for (uint8_t byte; done < unchecked && is_plain[byte = bytes[done]]; done++)
		out[done] = (char)byte;
	out += done;
	if (unlikely(done < length))
		out = put_escaped(json, out, bytes + done, length - done);
	sink_commit(json->sink, put_quote(json, out));
}

void json_put_hex(struct json_writer *json, const char *key, const void *bytes, size_t size)
{
	char *out = put_quote(json, json_value_room(json, key));
	for (size_t i = 0; i < size; i++)
		out = put_hex_byte(sink_renew(json->sink, out), ((const uint8_t *)bytes)[i]);
	sink_commit(json->sink, put_quote(json, out));
}

void json_put_raw(struct json_writer *json, const char *key, const char *value, size_t length)
{
	sink_commit(json->sink, json_value_room(json, key));
	sink_write(json->sink, value, length);
}
