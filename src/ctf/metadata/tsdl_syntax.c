/* TSDL's small pieces: punctuation, dotted paths and constants. */
#include "ctf/metadata/tsdl_parser.h"

struct error *tsdl_unexpected(const struct tsdl_parser *parser, const char *wanted)
{
	const struct tsdl_token *token = &parser->lexer.token;
	if (token->kind == TSDL_END)
		return corrupt("expected %s, but the text ends", wanted);
	return corrupt("expected %s, found '%.*s'%s", wanted, (int)MIN(token->length, 40),
		       token->start,
		       token->kind == TSDL_BAD_NUMBER ? ", which is no 64-bit number" : "");
}

struct error *tsdl_expect(struct tsdl_parser *parser, char punctuation)
{
	if (tsdl_accept(parser, punctuation))
		return NULL;
	return tsdl_unexpected(parser, (char[]){ '\'', punctuation, '\'', '\0' });
}

struct error *tsdl_parse_path(struct tsdl_parser *parser, struct tsdl_path *path)
{
	const struct tsdl_token *token = &parser->lexer.token;
	size_t length = 0;
	do {
		if (token->kind != TSDL_WORD)
			return tsdl_unexpected(parser, "a name");
		if (length + token->length >= sizeof(path->text))
			return corrupt("a name is longer than the limit of %zu bytes",
				       sizeof(path->text) - 1);
		memcpy(path->text + length, token->start, token->length);
		length += token->length;
		path->text[length++] = '.';
		tsdl_advance(&parser->lexer);
	} while (tsdl_accept(parser, '.'));
	path->text[length - 1] = '\0';
	return NULL;
}

struct error *tsdl_parse_constant(struct tsdl_parser *parser, struct tsdl_constant *constant)
{
	const struct tsdl_token *token = &parser->lexer.token;
	*constant = (struct tsdl_constant){ .text = "" };
	TRY(ctf_metadata_check_size(parser->metadata));
	if (token->kind == TSDL_WORD) {
		struct tsdl_path path;
		TRY(tsdl_parse_path(parser, &path));
		constant->text = arena_strdup(parser->arena, path.text);
		return NULL;
	}
	if (token->kind == TSDL_STRING) {
		constant->text = tsdl_token_text(token, parser->arena);
	} else {
		bool is_negative = !tsdl_accept(parser, '+') && tsdl_accept(parser, '-');
		if (token->kind != TSDL_NUMBER)
			return tsdl_unexpected(parser, "a value");
		constant->is_number = true;
		constant->number = is_negative ? -(__int128)token->number : token->number;
	}
	tsdl_advance(&parser->lexer);
	return NULL;
}

struct error *tsdl_to_unsigned(const char *key, const struct tsdl_constant *value, uint64_t *out)
{
	if (!value->is_number || value->number < 0)
		return corrupt("'%s' must be a number that is not negative", key);
	*out = (uint64_t)value->number;
	return NULL;
}

struct error *tsdl_to_bool(const char *key, const struct tsdl_constant *value, bool *out)
{
	*out = value->number || strcasecmp(value->text, "true") == 0;
	if (*out || value->is_number || strcasecmp(value->text, "false") == 0)
		return NULL;
	return corrupt("'%s' must be true or false", key);
}

struct error *tsdl_to_byte_order(const struct tsdl_constant *value, enum ctf_byte_order *out)
{
	if (strcasecmp(value->text, "le") == 0)
		*out = CTF_LITTLE_ENDIAN;
	else if (strcasecmp(value->text, "be") == 0 || strcasecmp(value->text, "network") == 0)
		*out = CTF_BIG_ENDIAN;
	else if (strcasecmp(value->text, "native") == 0)
		*out = CTF_TRACE_ORDER;
	else
		return corrupt("'byte_order' must be le, be, network or native");
	return NULL;
}
