/*
 * What travels between a client and an agent: a JSON object on one line, as the daemon has it, and
 * then as many raw bytes as its member `payload` says. The other end is not trusted.
 */
#pragma once

#include "base/format/json.h"
#include "base/os/files.h"
#include "base/text.h"

#define WIRE_LINE_LIMIT (8U << 20)
#define WIRE_PAYLOAD_LIMIT (8U << 20)

/** A zeroed one is empty. */
struct wire_frame {
	json_object *message;
	struct text payload;
};

void wire_frame_fini(struct wire_frame *frame);

/** Zero it, and append what arrives to `input`. */
struct wire_parser {
	struct text input;
	size_t searched;      /* bytes of the input that hold no line end */
	json_object *message; /* whose payload has yet to arrive in full */
};

void wire_parser_fini(struct wire_parser *parser);

/** Leaves *frame empty if none is whole yet. Errors are ERROR_CORRUPT, and drop the bad line. */
struct error *wire_parse(struct wire_parser *parser, struct wire_frame *frame);

/** Add what one read gives. False at the end of the input, or on a failure. */
bool wire_parser_fill(struct wire_parser *parser, int fd);

/** Wait for the next frame. It is empty if the input ends first. */
struct error *wire_receive(struct wire_parser *parser, int fd, struct wire_frame *frame);

/** False, with errno set, if the other end has gone. `payload` may be NULL. */
bool wire_send(int fd, json_object *message, const struct text *payload);
