/*
 * TSDL's blocks (trace, env, clock, stream, event). They may come in any order, so all are parsed
 * before any is added to the model. CTF 1.8 knows its special fields by name: here they get the
 * roles that CTF 2 would declare.
 */
#include "ctf/metadata/tsdl_parser.h"

#include <ctype.h>
#include <inttypes.h>

/* Blocks are added to the model in this order. */
enum block_kind {
	BLOCK_ENV,
	BLOCK_CLOCK,
	BLOCK_TRACE,
	BLOCK_STREAM,
	BLOCK_EVENT,
	BLOCK_CALLSITE,
	BLOCK_KIND_COUNT,
};

static const char *const block_names[] = { "env", "clock", "trace", "stream", "event", "callsite" };

struct entry {
	const char *key;
	struct tsdl_constant value;
	const struct ctf_field *type; /* after `:=` */
	struct entry *next;
};

struct block {
	enum block_kind kind;
	unsigned line;
	struct entry *entries;
};

typedef VECTOR(struct block) block_vector;

static struct error *parse_entries(struct tsdl_parser *parser, struct entry **tail)
{
	TRY(tsdl_expect(parser, '{'));
	while (!tsdl_accept(parser, '}')) {
		if (tsdl_at_declaration(parser)) {
			TRY(tsdl_parse_declaration(parser));
			continue;
		}
		struct tsdl_path key;
		TRY(tsdl_parse_path(parser, &key));
		struct entry *entry = *tail = ARENA_NEW(parser->arena, struct entry);
		tail = &entry->next;
		entry->key = arena_strdup(parser->arena, key.text);
		if (tsdl_accept(parser, TSDL_TYPE_ASSIGN)) {
			struct ctf_field *type = ARENA_NEW(parser->arena, struct ctf_field);
			TRY(tsdl_parse_type(parser, type));
			entry->type = type;
		} else {
			TRY(tsdl_expect(parser, '='));
			TRY(tsdl_parse_constant(parser, &entry->value));
		}
		TRY(tsdl_expect(parser, ';'));
	}
	return tsdl_expect(parser, ';');
}

static struct error *parse_top_level(struct tsdl_parser *parser, block_vector *blocks)
{
	if (tsdl_at_declaration(parser))
		return tsdl_parse_declaration(parser);

	struct block block = { .line = parser->lexer.token.line };
	while (!tsdl_accept_word(parser, block_names[block.kind]))
		if (++block.kind == BLOCK_KIND_COUNT)
			return tsdl_unexpected(parser, "a CTF declaration");
	struct tsdl_names names;
	tsdl_names_open(parser, &names);
	struct error *err = parse_entries(parser, &block.entries);
	tsdl_names_close(parser);
	TRY(err);
	vector_push(blocks, block);
	return NULL;
}

static const struct tsdl_constant *find_value(const struct block *block, const char *key)
{
	for (const struct entry *entry = block->entries; entry; entry = entry->next)
		if (!entry->type && strcmp(entry->key, key) == 0)
			return &entry->value;
	return NULL;
}

static const char *find_text(const struct block *block, const char *key)
{
	const struct tsdl_constant *value = find_value(block, key);
	return value && !value->is_number ? value->text : NULL;
}

/* Leaves *number alone if the key is absent. */
static struct error *find_unsigned(const struct block *block, const char *key, uint64_t *number)
{
	const struct tsdl_constant *value = find_value(block, key);
	return value ? tsdl_to_unsigned(key, value, number) : NULL;
}

static struct error *find_scope(struct ctf_metadata *metadata, const struct block *block,
				const char *key, struct ctf_field **scope)
{
	const struct entry *entry = block->entries;
	while (entry && !(entry->type && strcmp(entry->key, key) == 0))
		entry = entry->next;
	return ctf_scope_instantiate(metadata, entry ? entry->type : NULL, scope);
}

static const char *find_uuid(struct ctf_metadata *metadata, const struct block *block)
{
	const char *text = find_text(block, "uuid");
	char *uuid = text ? arena_strdup(metadata->arena, text) : NULL;
	for (char *at = uuid; at && *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return uuid;
}

static void assign_roles(struct ctf_field *field, enum ctf_scope scope, int depth)
{
	static const struct {
		const char *name;
		enum ctf_scope scope;
		uint16_t roles;
	} specials[] = {
		{ "magic", CTF_PACKET_HEADER, CTF_ROLE_BIT(CTF_ROLE_MAGIC) },
		{ "stream_id", CTF_PACKET_HEADER, CTF_ROLE_BIT(CTF_ROLE_STREAM_CLASS_ID) },
		{ "stream_instance_id", CTF_PACKET_HEADER, CTF_ROLE_BIT(CTF_ROLE_STREAM_ID) },
		{ "timestamp_begin", CTF_PACKET_CONTEXT,
		  CTF_ROLE_BIT(CTF_ROLE_BEGIN) | CTF_ROLE_BIT(CTF_ROLE_CLOCK) },
		{ "timestamp_end", CTF_PACKET_CONTEXT, CTF_ROLE_BIT(CTF_ROLE_END) },
		{ "packet_size", CTF_PACKET_CONTEXT, CTF_ROLE_BIT(CTF_ROLE_PACKET_BITS) },
		{ "content_size", CTF_PACKET_CONTEXT, CTF_ROLE_BIT(CTF_ROLE_CONTENT_BITS) },
		{ "events_discarded", CTF_PACKET_CONTEXT, CTF_ROLE_BIT(CTF_ROLE_DISCARDED) },
		{ "packet_seq_num", CTF_PACKET_CONTEXT, CTF_ROLE_BIT(CTF_ROLE_SEQUENCE) },
		{ "id", CTF_EVENT_HEADER, CTF_ROLE_BIT(CTF_ROLE_EVENT_ID) },
		{ "timestamp", CTF_EVENT_HEADER, CTF_ROLE_BIT(CTF_ROLE_CLOCK) },
	};
	if (!field)
		return;
	if (field->kind == CTF_INTEGER && field->name && (depth == 1 || scope == CTF_EVENT_HEADER))
		for (size_t i = 0; i < ARRAY_SIZE(specials); i++)
			if (specials[i].scope == scope &&
			    strcmp(specials[i].name, field->name) == 0)
				field->roles = specials[i].roles;
	for (uint32_t i = 0; i < field->member_count; i++)
		assign_roles(&field->members[i], scope, depth + 1);
}

/*
 * The first clock that a field is mapped to becomes the stream's; fields of any other stay plain
 * numbers. *has_timestamps is set by any field that needs a clock, mapped or not.
 */
static struct error *map_clocks(const struct ctf_metadata *metadata, struct ctf_field *field,
				const struct ctf_clock **clock, bool *has_timestamps)
{
	if (!field)
		return NULL;
	if (field->kind == CTF_INTEGER && field->clock_name) {
		const struct ctf_clock *mapped = ctf_clock_find(metadata, field->clock_name);
		if (!mapped)
			return corrupt("clock '%s' is not declared", field->clock_name);
		*clock = *clock ?: mapped;
		if (mapped == *clock && !(field->roles & CTF_ROLE_BIT(CTF_ROLE_END)))
			field->roles |= CTF_ROLE_BIT(CTF_ROLE_CLOCK);
	}
	if (field->roles & (CTF_ROLE_BIT(CTF_ROLE_CLOCK) | CTF_ROLE_BIT(CTF_ROLE_END)))
		*has_timestamps = true;
	for (uint32_t i = 0; i < field->member_count; i++)
		TRY(map_clocks(metadata, &field->members[i], clock, has_timestamps));
	return NULL;
}

static struct error *add_env(struct ctf_metadata *metadata, const struct block *block)
{
	for (const struct entry *entry = block->entries; entry; entry = entry->next)
		if (!entry->type)
			vector_push(
				&metadata->env,
				(struct ctf_env_entry){
					.name = entry->key,
					.text = entry->value.is_number ? NULL : entry->value.text,
					.number = (int64_t)entry->value.number,
				});
	return NULL;
}

static struct error *add_clock(struct ctf_metadata *metadata, const struct block *block)
{
	struct ctf_clock clock = { .name = find_text(block, "name"),
				   .uid = find_uuid(metadata, block),
				   .frequency = NS_PER_SEC };
	if (!clock.name)
		return corrupt("it has no name");
	TRY(find_unsigned(block, "freq", &clock.frequency));
	const struct tsdl_constant *absolute = find_value(block, "absolute");
	if (absolute)
		TRY(tsdl_to_bool("absolute", absolute, &clock.is_absolute));
	// LTTng counts from the epoch without saying so.
	if (strncmp(ctf_env_text(metadata, "tracer_name") ?: "", "lttng", 5) == 0 &&
	    strcmp(clock.name, "monotonic") == 0)
		clock.is_absolute = true;

	const struct tsdl_constant *seconds = find_value(block, "offset_s");
	const struct tsdl_constant *cycles = find_value(block, "offset");
	int64_t offset_s = seconds ? (int64_t)MAX(MIN(seconds->number, INT64_MAX), INT64_MIN) : 0;
	return ctf_metadata_add_clock(metadata, &clock, offset_s, cycles ? cycles->number : 0);
}

static struct error *add_trace(struct ctf_metadata *metadata, const struct block *block)
{
	if (metadata->byte_order != CTF_TRACE_ORDER)
		return corrupt("the trace is declared twice");
	const struct tsdl_constant *byte_order = find_value(block, "byte_order");
	if (byte_order)
		TRY(tsdl_to_byte_order(byte_order, &metadata->byte_order));
	if (metadata->byte_order == CTF_TRACE_ORDER)
		return corrupt("it needs a byte_order of le or be");
	metadata->uid = find_uuid(metadata, block);

	struct ctf_field *header;
	TRY(find_scope(metadata, block, "packet.header", &header));
	assign_roles(header, CTF_PACKET_HEADER, 0);
	return ctf_metadata_set_header(metadata, header);
}

static struct error *add_stream(struct ctf_metadata *metadata, const struct block *block)
{
	struct ctf_field *scopes[CTF_SCOPE_COUNT] = { 0 };
	uint64_t id = 0;
	TRY(find_unsigned(block, "id", &id));
	TRY(find_scope(metadata, block, "packet.context", &scopes[CTF_PACKET_CONTEXT]));
	TRY(find_scope(metadata, block, "event.header", &scopes[CTF_EVENT_HEADER]));
	TRY(find_scope(metadata, block, "event.context", &scopes[CTF_COMMON_CONTEXT]));

	const struct ctf_clock *clock = NULL;
	bool has_timestamps = false;
	for (int scope = CTF_PACKET_CONTEXT; scope <= CTF_COMMON_CONTEXT; scope++) {
		assign_roles(scopes[scope], scope, 0);
		TRY(map_clocks(metadata, scopes[scope], &clock, &has_timestamps));
	}
	if (has_timestamps && !clock) {
		const struct ctf_clock implied = { .name = "default", .frequency = NS_PER_SEC };
		if (metadata->clocks.count > 1)
			return corrupt("its timestamps do not say which of the clocks they count");
		if (!metadata->clocks.count)
			TRY(ctf_metadata_add_clock(metadata, &implied, 0, 0));
		clock = metadata->clocks.items[0];
	}
	return ctf_metadata_add_stream_class(metadata, id, clock, scopes);
}

static struct error *add_event(struct ctf_metadata *metadata, const struct block *block)
{
	if (!metadata->stream_classes.count)
		TRY(add_stream(metadata, &(struct block){ 0 }));
	uint64_t stream_id =
		metadata->stream_classes.count == 1 ? metadata->stream_classes.items[0]->id : 0;
	TRY(find_unsigned(block, "stream_id", &stream_id));
	struct ctf_stream_class *stream_class = ctf_stream_class_find(metadata, stream_id);
	if (!stream_class)
		return corrupt("stream %" PRIu64 " is not declared", stream_id);

	struct ctf_event_class class = { .name = find_text(block, "name"),
					 .emf_uri = find_text(block, "model.emf.uri"),
					 .log_level = CTF_NO_LOG_LEVEL };
	TRY(find_unsigned(block, "id", &class.id));
	const struct tsdl_constant *level = find_value(block, "loglevel");
	if (level && level->is_number && level->number >= 0 && level->number <= CTF_LAST_LOG_LEVEL)
		class.log_level = (int)level->number;

	struct ctf_field *scopes[CTF_SCOPE_COUNT] = { 0 };
	TRY(find_scope(metadata, block, "context", &scopes[CTF_SPECIFIC_CONTEXT]));
	TRY(find_scope(metadata, block, "fields", &scopes[CTF_PAYLOAD]));
	for (int scope = CTF_SPECIFIC_CONTEXT; scope <= CTF_PAYLOAD; scope++)
		TRY(map_clocks(metadata, scopes[scope], &stream_class->clock, &(bool){ false }));
	return ctf_metadata_add_event_class(metadata, stream_class, &class, scopes);
}

static struct error *add_blocks(struct ctf_metadata *metadata, const block_vector *blocks)
{
	static struct error *(*const adders[])(struct ctf_metadata *, const struct block *) = {
		add_env, add_clock, add_trace, add_stream, add_event,
	};
	for (size_t kind = 0; kind < ARRAY_SIZE(adders); kind++) {
		if (kind == BLOCK_STREAM && metadata->byte_order == CTF_TRACE_ORDER)
			return metadata->is_cut
				       ? corrupt("line %u: cut short before the trace is declared",
						 metadata->parsed_lines + 1)
				       : corrupt("it has no trace block with a byte_order");
		vector_foreach(block, blocks) {
			struct error *err =
				block->kind == kind ? adders[kind](metadata, block) : NULL;
			if (err)
				return error_wrap(err, "line %u: %s", block->line,
						  block_names[kind]);
		}
	}
	return NULL;
}

/* Whether an error at this token is only due to the text being cut short there. */
static bool is_at_cut(struct tsdl_lexer lexer)
{
	if (lexer.token.kind == '.')
		tsdl_advance(&lexer); // a cut can leave ".." of an ellipsis
	return lexer.at == lexer.end;
}

struct error *tsdl_parse(struct ctf_metadata *metadata, const char *text, size_t length)
{
	struct tsdl_parser parser = {
		.lexer = { .at = text + metadata->parsed_bytes,
			   .end = text + length,
			   .line = metadata->parsed_lines + 1 },
		.metadata = metadata,
		.arena = metadata->arena,
	};
	const struct tsdl_token *token = &parser.lexer.token;
	AUTO_VECTOR block_vector blocks = { 0 };
	for (tsdl_advance(&parser.lexer); token->kind != TSDL_END;) {
		struct tsdl_token first = *token;
		struct error *err = parse_top_level(&parser, &blocks);
		if (err && !is_at_cut(parser.lexer))
			return error_wrap(err, "line %u", token->line);
		if (err) {
			error_free(err);
			metadata->is_cut = true;
			metadata->parsed_bytes = first.start - text;
			metadata->parsed_lines = first.line - 1;
			break;
		}
		metadata->parsed_bytes = parser.lexer.previous_end - text;
		metadata->parsed_lines = parser.lexer.previous_line - 1;
	}
	metadata->is_cut |= parser.lexer.ends_inside_token;
	return add_blocks(metadata, &blocks);
}
