/* Writing protocol buffers. Each function appends one field to a message. */
#pragma once

#include "base/text.h"

#include <stdint.h>

/** Also for int32 and int64, which are written as their 64 bits. */
void proto_put_number(struct text *out, unsigned field, uint64_t number);
void proto_put_double(struct text *out, unsigned field, double number);

/** Bytes that are not UTF-8 become U+FFFD, since readers refuse such a string. */
void proto_put_text(struct text *out, unsigned field, const char *text, size_t length);
void proto_put_string(struct text *out, unsigned field, const char *string);

/** A message inside this one: what is appended until proto_close() is given the result. */
size_t proto_open(struct text *out, unsigned field);
void proto_close(struct text *out, size_t opened);
