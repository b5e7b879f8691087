#include "analysis/sql/rewrite/tokens.h"

#include <sqlite3.h>

#define DIGITS "0123456789"

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static const char *skip_word(const char *at)
{
	while (is_digit(*at) || ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z') || *at == '_' ||
	       *at == '$' || *at & 0x80)
		at++;
	return at;
}

static const char *skip_blanks(const char *at)
{
	for (;;) {
		at += strspn(at, " \t\n\f\r");
		if (starts_with(at, "--")) {
			at += strcspn(at, "\n");
		} else if (starts_with(at, "/*")) {
			const char *end = strstr(at + 2, "*/");
			at = end ? end + 2 : at + strlen(at);
		} else if (byte_order_mark_size(at)) {
			at += byte_order_mark_size(at);
		} else {
			return at;
		}
	}
}

static const char *skip_number(const char *at)
{
	at += strspn(at, DIGITS "_");
	if (*at == '.')
		at += 1 + strspn(at + 1, DIGITS "_");
	if ((*at == 'e' || *at == 'E') && (at[1] == '+' || at[1] == '-'))
		at += 2;
	return skip_word(at);
}

/* Any closing quote but a bracket stands for itself if it is doubled. */
static const char *unquote(const char *at, struct text *out)
{
	char closer = (char)(*at == '[' ? ']' : *at);
	for (at++; *at; at++) {
		if (*at == closer && (closer == ']' || *++at != closer))
			return at + (closer == ']');
		text_append(out, at, 1);
	}
	return at;
}

static const char *skip_sign(const char *at)
{
	static const char *const long_signs[] = { "->>", "->", "<=", ">=", "<>",
						  "<<",	 ">>", "==", "!=", "||" };
	for (size_t i = 0; i < ARRAY_SIZE(long_signs); i++)
		if (starts_with(at, long_signs[i]))
			return at + strlen(long_signs[i]);
	return at + (*at != '\0');
}

static struct token read_token(struct arena *arena, const char *at)
{
	struct token token = { .start = at };
	AUTO_TEXT struct text unquoted = { 0 };
	bool is_blob = (*at == 'x' || *at == 'X') && at[1] == '\'';
	if (is_blob || (*at && strchr("'\"`[", *at))) {
		token.kind = is_blob ? TOKEN_OTHER : *at == '\'' ? TOKEN_STRING : TOKEN_QUOTED_NAME;
		token.end = unquote(at + is_blob, &unquoted);
		token.text = arena_strdup(arena, unquoted.bytes ?: "");
		return token;
	}
	if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
		token.kind = TOKEN_NUMBER;
		token.end = skip_number(at);
	} else if (*at && strchr("?:@$#", *at)) {
		token.kind = TOKEN_OTHER;
		token.end = skip_word(at + 1);
	} else if ((token.end = skip_word(at)) > at) {
		token.kind = TOKEN_WORD;
	} else {
		token.kind = *at ? TOKEN_SIGN : TOKEN_END;
		token.end = skip_sign(at);
	}
	token.text = arena_strndup(arena, at, token.end - at);
	return token;
}

void tokens_split(struct arena *arena, const char *sql, token_vector *out)
{
	size_t opener = 0;
	struct token token = { .end = sql };
	do {
		token = read_token(arena, skip_blanks(token.end));
		while (opener && (token_is(&token, ")") || token.kind == TOKEN_END)) {
			out->items[opener - 1].closer = out->count;
			opener = out->items[opener - 1].opener;
			if (token.kind != TOKEN_END)
				break;
		}
		token.opener = opener;
		vector_push(out, token);
		opener = token_is(&token, "(") ? out->count : opener;
	} while (token.kind != TOKEN_END);
}

bool token_is(const struct token *token, const char *text)
{
	return (token->kind == TOKEN_WORD || token->kind == TOKEN_SIGN) &&
	       sqlite3_stricmp(token->text, text) == 0;
}

bool token_is_among(const struct token *token, const char *texts)
{
	if (token->kind != TOKEN_WORD && token->kind != TOKEN_SIGN)
		return false;
	for (size_t length; *texts; texts += length + (texts[length] == ' ')) {
		length = strcspn(texts, " ");
		if (sqlite3_strnicmp(token->text, texts, (int)length) == 0 && !token->text[length])
			return true;
	}
	return false;
}

void tokens_replace(token_vector *tokens, struct token_range range, const char *replacement)
{
	tokens->items[range.first].replacement = replacement;
	tokens->items[range.first].until = range.end;
}

/* What lies between two tokens is kept, since SQLite names a column by its text. */
char *tokens_write(struct arena *arena, const token_vector *tokens, struct token_range range)
{
	AUTO_TEXT struct text out = { 0 };
	for (size_t at = range.first; at < range.end;) {
		const struct token *token = &tokens->items[at];
		if (at > range.first)
			text_append(&out, token[-1].end, token->start - token[-1].end);
		bool is_replaced = token->replacement && token->until <= range.end;
		if (is_replaced)
			text_printf(&out, " %s ", token->replacement);
		else
			text_append(&out, token->start, token->end - token->start);
		at = is_replaced ? token->until : at + 1;
	}
	return arena_strdup(arena, out.bytes ?: "");
}

char *quote_name(struct arena *arena, const char *name)
{
	char *quoted = arena_alloc(arena, 2 * strlen(name) + 3), *out = quoted;
	*out++ = '"';
	for (; *name; name++)
		out = mempcpy(out, *name == '"' ? "\"\"" : name, *name == '"' ? 2 : 1);
	*out = '"';
	return quoted;
}
