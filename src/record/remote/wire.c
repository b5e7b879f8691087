#include "record/remote/wire.h"

#include <errno.h>
#include <string.h>

#define READ_SIZE (256U << 10)

/* Two bytes of JSON can cost 800 of memory. */
#define CONTAINER_LIMIT 200000

void wire_frame_fini(struct wire_frame *frame)
{
	json_object_put(TAKE(frame->message));
	text_fini(&frame->payload);
}

void wire_parser_fini(struct wire_parser *parser)
{
	text_fini(&parser->input);
	json_object_put(parser->message);
	*parser = (struct wire_parser){ 0 };
}

static struct error *parse_line(const char *line, size_t length, json_object **out)
{
	size_t containers = 0;
	for (size_t i = 0; i < length; i++)
		containers += line[i] == '{' || line[i] == '[';
	if (length > WIRE_LINE_LIMIT || containers > CONTAINER_LIMIT)
		return error_new(ERROR_CORRUPT, "a message is over %u MiB, or has over %d parts",
				 WIRE_LINE_LIMIT >> 20, CONTAINER_LIMIT);

	AUTO_JSON json_object *message = NULL;
	TRY(message_parse(line, length, &message));
	json_object *size = member(message, "payload");
	if (size && (!json_object_is_type(size, json_type_int) || json_object_get_int64(size) < 0 ||
		     json_object_get_int64(size) > WIRE_PAYLOAD_LIMIT))
		return error_new(ERROR_CORRUPT, "a payload must have from 0 bytes to %u MiB",
				 WIRE_PAYLOAD_LIMIT >> 20);
	*out = TAKE(message);
	return NULL;
}

static struct error *take_line(struct wire_parser *parser)
{
	struct text *input = &parser->input;
	if (parser->searched == input->length)
		return NULL;
	const char *end =
		memchr(input->bytes + parser->searched, '\n', input->length - parser->searched);
	parser->searched = input->length;
	if (!end && input->length <= WIRE_LINE_LIMIT)
		return NULL;
	size_t length = end ? (size_t)(end + 1 - input->bytes) : input->length;
	struct error *err = parse_line(input->bytes, length, &parser->message);
	text_drop(input, length);
	parser->searched = 0;
	return err;
}

struct error *wire_parse(struct wire_parser *parser, struct wire_frame *frame)
{
	*frame = (struct wire_frame){ 0 };
	if (!parser->message)
		TRY(take_line(parser));
	size_t size = member_number(parser->message, "payload");
	if (!parser->message || parser->input.length < size)
		return NULL;
	frame->message = TAKE(parser->message);
	json_object_object_del(frame->message, "payload");
	text_append(&frame->payload, parser->input.bytes, size);
	text_drop(&parser->input, size);
	return NULL;
}

bool wire_parser_fill(struct wire_parser *parser, int fd)
{
	struct text *input = &parser->input;
	ssize_t count = TEMP_FAILURE_RETRY(read(fd, text_room(input, READ_SIZE), READ_SIZE));
	input->length += MAX(count, 0);
	input->bytes[input->length] = '\0';
	return count > 0;
}

struct error *wire_receive(struct wire_parser *parser, int fd, struct wire_frame *frame)
{
	do
		TRY(wire_parse(parser, frame));
	while (!frame->message && wire_parser_fill(parser, fd));
	return NULL;
}

bool wire_send(int fd, json_object *message, const struct text *payload)
{
	size_t size = payload ? payload->length : 0;
	if (size)
		member_set_number(message, "payload", size);
	AUTO_FREE char *line = xasprintf("%s\n", message_text(message));
	json_object_object_del(message, "payload");
	return write_all(fd, line, strlen(line)) && (!size || write_all(fd, payload->bytes, size));
}
