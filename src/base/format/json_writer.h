/*
 * The writer of all the JSON that we print or serve. It streams values to a sink, with no tree in
 * memory, and puts in the commas:
 *
 *	struct json_writer json = { .sink = sink };
 *	json_begin_object(&json, NULL);
 *	json_put_string(&json, "name", name);
 *	json_put_uint(&json, "count", count);
 *	json_end_object(&json);
 *
 * Each value comes with its key, which is NULL at the top and inside an array. Keys and strings may
 * hold any bytes: those that are not UTF-8 become U+FFFD, and control characters are escaped, so
 * the output is valid and safe on a terminal.
 *
 * To parse JSON, or to build a message for another of our processes, see json.h.
 */
#pragma once

#include "base/format/sink.h"

#include <stdint.h>

struct json_writer {
	struct sink *sink;
	bool doubles_quotes; /* for JSON inside a quoted CSV cell */
	bool needs_comma;    /* a value has been written at this level */
};

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

/** Put the next value on a new line. One must follow, since this writes its comma. */
void json_new_line(struct json_writer *json);

/** End the line after a value at the top. Another such value may follow. */
void json_end_document(struct json_writer *json);

void json_put_null(struct json_writer *json, const char *key);
void json_put_bool(struct json_writer *json, const char *key, bool flag);
void json_put_int(struct json_writer *json, const char *key, int64_t number);
void json_put_uint(struct json_writer *json, const char *key, uint64_t number);
void json_put_int_or_null(struct json_writer *json, const char *key, bool is_known, int64_t number);

/** As a float that reads back the same: 2.0, or the string "NaN", "Infinity" or "-Infinity". */
void json_put_double(struct json_writer *json, const char *key, double number);

/** Always as a number: a whole one has no fraction, and an infinite one is the largest double. */
void json_put_number(struct json_writer *json, const char *key, double number);

/** A NULL string is null. */
void json_put_string(struct json_writer *json, const char *key, const char *string);
/** An empty string is null too. */
void json_put_string_or_null(struct json_writer *json, const char *key, const char *string);
/** A string that is NULL or empty is left out, with its key. */
void json_put_string_if_any(struct json_writer *json, const char *key, const char *string);
void json_put_strings(struct json_writer *json, const char *key, const string_vector *strings);
void json_put_stringf(struct json_writer *json, const char *key, const char *format, ...)
	PRINTF_LIKE(3, 4);

/** A string that is given by its length, and so may hold NULs. */
void json_put_text(struct json_writer *json, const char *key, const char *text, size_t length);

/** A string of two hexadecimal digits for each byte. */
void json_put_hex(struct json_writer *json, const char *key, const void *bytes, size_t size);

/** A value that is JSON already. */
void json_put_raw(struct json_writer *json, const char *key, const char *value, size_t length);

/** For a value that the caller formats, as after sink_room(): write there, then sink_commit(). */
char *json_value_room(struct json_writer *json, const char *key);
