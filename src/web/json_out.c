#include "web/json_out.h"

#include "base/format/number.h"
#include "print/json.h"

#include <float.h>
#include <math.h>

/* Where the value goes. Keys are our own words, with nothing to escape. */
static ALWAYS_INLINE char *begin_value(struct json_out *out, const char *key)
{
	char *at = sink_room(&out->sink);
	*at = ',';
	at += out->needs_comma;
	out->needs_comma = true;
	return key ? stpcpy(stpcpy(stpcpy(at, "\""), key), "\":") : at;
}

static void begin_container(struct json_out *out, const char *key, const char *bracket)
{
	sink_commit(&out->sink, stpcpy(begin_value(out, key), bracket));
	out->needs_comma = false;
}

static void end_container(struct json_out *out, const char *bracket)
{
	sink_put(&out->sink, bracket);
	out->needs_comma = true;
}

void out_begin_object(struct json_out *out, const char *key)
{
	begin_container(out, key, "{");
}

void out_end_object(struct json_out *out)
{
	end_container(out, "}");
}

void out_begin_list(struct json_out *out, const char *key)
{
	begin_container(out, key, "[");
}

void out_end_list(struct json_out *out)
{
	end_container(out, "]");
}

void out_integer(struct json_out *out, const char *key, int64_t number)
{
	sink_commit(&out->sink, put_signed(begin_value(out, key), number));
}

/* A sum of finite values can be infinite, which JSON cannot say. */
void out_real(struct json_out *out, const char *key, double number)
{
	if (fabs(number) < 0x1p62 && number == (double)(int64_t)number)
		out_integer(out, key, (int64_t)number);
	else
		sink_commit(&out->sink, put_exact(begin_value(out, key),
						  fmax(fmin(number, DBL_MAX), -DBL_MAX)));
}

void out_flag(struct json_out *out, const char *key, bool flag)
{
	sink_commit(&out->sink, stpcpy(begin_value(out, key), flag ? "true" : "false"));
}

void out_bytes(struct json_out *out, const char *key, const char *bytes, size_t length)
{
	sink_commit(&out->sink, begin_value(out, key));
	json_put_text(&(struct json_writer){ .sink = &out->sink }, bytes ?: "", length);
}

void out_text(struct json_out *out, const char *key, const char *text)
{
	out_bytes(out, key, text, strlen(text));
}

void out_text_if_any(struct json_out *out, const char *key, const char *text)
{
	if (text && *text)
		out_text(out, key, text);
}

void out_texts(struct json_out *out, const char *key, const string_vector *texts)
{
	out_begin_list(out, key);
	vector_foreach(text, texts)
		out_text(out, NULL, *text);
	out_end_list(out);
}

void out_raw(struct json_out *out, const char *key, const char *json, size_t length)
{
	sink_commit(&out->sink, begin_value(out, key));
	sink_write(&out->sink, json, length);
}

void out_members(struct json_out *out, json_object *object)
{
	json_object_object_foreach(object, name, value) {
		out_text(out, NULL, name);
		sink_put(&out->sink, ":");
		out->needs_comma = false;
		out_value(out, NULL, value);
	}
}

/* json-c would pass on the bytes of a path that are not UTF-8. */
void out_value(struct json_out *out, const char *key, json_object *value)
{
	if (json_object_is_type(value, json_type_object)) {
		out_begin_object(out, key);
		out_members(out, value);
		out_end_object(out);
	} else if (json_object_is_type(value, json_type_array)) {
		out_begin_list(out, key);
		list_foreach(item, value)
			out_value(out, NULL, item);
		out_end_list(out);
	} else if (json_object_is_type(value, json_type_string)) {
		out_text(out, key, json_object_get_string(value));
	} else {
		const char *json = message_text(value);
		out_raw(out, key, json, strlen(json));
	}
}
