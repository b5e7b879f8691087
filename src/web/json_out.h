/*
 * JSON written as it is made, with the commas put in. `key` is NULL inside a list and at the top.
 * A tile has too many numbers to be built as a tree of objects first.
 */
#pragma once

#include "base/format/json.h"
#include "base/format/sink.h"

struct json_out {
	struct sink sink;
	bool needs_comma;
};

void out_begin_object(struct json_out *out, const char *key);
void out_end_object(struct json_out *out);
void out_begin_list(struct json_out *out, const char *key);
void out_end_list(struct json_out *out);

void out_integer(struct json_out *out, const char *key, int64_t number);
void out_real(struct json_out *out, const char *key, double number);
void out_flag(struct json_out *out, const char *key, bool flag);
void out_bytes(struct json_out *out, const char *key, const char *bytes, size_t length);
void out_text(struct json_out *out, const char *key, const char *text);

/** Left out if it is NULL or empty. */
void out_text_if_any(struct json_out *out, const char *key, const char *text);
void out_texts(struct json_out *out, const char *key, const string_vector *texts);
void out_value(struct json_out *out, const char *key, json_object *value);
void out_members(struct json_out *out, json_object *object);

/** What is JSON already. */
void out_raw(struct json_out *out, const char *key, const char *json, size_t length);
