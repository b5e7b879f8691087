#include "ctf/metadata/tsdl_lexer.h"

#include <string.h>

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_word_byte(char c)
{
	return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || is_digit(c);
}

/* 16 or more if it is no digit. */
static unsigned digit_value(char c)
{
	if (is_digit(c))
		return c - '0';
	return (c | 0x20) >= 'a' ? (c | 0x20) - 'a' + 10 : 16;
}

static bool looking_at(const struct tsdl_lexer *lexer, const char *text)
{
	size_t length = strlen(text);
	return (size_t)(lexer->end - lexer->at) >= length && memcmp(lexer->at, text, length) == 0;
}

static void skip_past(struct tsdl_lexer *lexer, const char *closer)
{
	while (lexer->at < lexer->end && !looking_at(lexer, closer))
		lexer->line += *lexer->at++ == '\n';
	if (lexer->at == lexer->end) {
		lexer->ends_inside_token = *closer != '\n';
		return;
	}
	lexer->at += strlen(closer);
	lexer->line += *closer == '\n';
}

static void skip_blanks(struct tsdl_lexer *lexer)
{
	while (lexer->at < lexer->end) {
		char c = *lexer->at;
		if (c == ' ' || c == '\0' || (c >= '\t' && c <= '\r')) {
			lexer->line += c == '\n';
			lexer->at++;
		} else if (c == '/' && (looking_at(lexer, "/*") || looking_at(lexer, "//"))) {
			lexer->at += 2;
			skip_past(lexer, lexer->at[-1] == '*' ? "*/" : "\n");
		} else {
			break;
		}
	}
}

static int scan_number(struct tsdl_lexer *lexer)
{
	unsigned base = *lexer->at == '0' ? 8 : 10;
	if (looking_at(lexer, "0x") || looking_at(lexer, "0X")) {
		base = 16;
		lexer->at += 2;
	}
	uint64_t number = 0;
	bool is_bad = false;
	for (; lexer->at < lexer->end && digit_value(*lexer->at) < base; lexer->at++)
		is_bad |= __builtin_mul_overflow(number, base, &number) ||
			  __builtin_add_overflow(number, digit_value(*lexer->at), &number);
	for (; lexer->at < lexer->end && is_word_byte(*lexer->at); lexer->at++)
		is_bad |= !strchr("uUlL", *lexer->at);
	lexer->token.number = number;
	return is_bad ? TSDL_BAD_NUMBER : TSDL_NUMBER;
}

static int scan_string(struct tsdl_lexer *lexer)
{
	char quote = *lexer->at++;
	for (bool is_escaped = false; lexer->at < lexer->end;) {
		char c = *lexer->at++;
		if (c == quote && !is_escaped)
			return TSDL_STRING;
		lexer->line += c == '\n';
		is_escaped = c == '\\' && !is_escaped;
	}
	lexer->ends_inside_token = true;
	return TSDL_END;
}

static int scan(struct tsdl_lexer *lexer)
{
	if (lexer->at == lexer->end)
		return TSDL_END;
	char c = *lexer->at;
	if (is_digit(c))
		return scan_number(lexer);
	if (is_word_byte(c)) {
		while (lexer->at < lexer->end && is_word_byte(*lexer->at))
			lexer->at++;
		return TSDL_WORD;
	}
	if (c == '"' || c == '\'')
		return scan_string(lexer);
	if (c == ':' && looking_at(lexer, ":=")) {
		lexer->at += 2;
		return TSDL_TYPE_ASSIGN;
	}
	if (c == '.' && looking_at(lexer, "...")) {
		lexer->at += 3;
		return TSDL_ELLIPSIS;
	}
	return (unsigned char)*lexer->at++;
}

void tsdl_advance(struct tsdl_lexer *lexer)
{
	lexer->previous_end = lexer->at;
	lexer->previous_line = lexer->line;
	skip_blanks(lexer);
	lexer->token.start = lexer->at;
	lexer->token.line = lexer->line;
	lexer->token.kind = scan(lexer);
	lexer->token.length = lexer->at - lexer->token.start;
}

/* *at is just after a backslash, and before `end`. */
static char unescape(const char **at, const char *end)
{
	static const char letters[] = "abfnrtv", bytes[] = "\a\b\f\n\r\t\v";
	char first = **at;
	unsigned base = first == 'x' || first == 'X' ? 16 : 8, value = 0;
	if (base == 8 && digit_value(first) >= 8) {
		const char *letter = memchr(letters, *(*at)++, sizeof(letters) - 1);
		return (char)(letter ? bytes[letter - letters] : first);
	}
	*at += base == 16;
	// An octal escape has up to three digits, and a hexadecimal one as many as fit in a byte.
	for (int count = 0; *at < end && digit_value(**at) < base &&
			    (base == 8 ? count < 3 : value <= UINT8_MAX / base);
	     count++)
		value = value * base + digit_value(*(*at)++);
	return (char)value;
}

const char *tsdl_token_text(const struct tsdl_token *token, struct arena *arena)
{
	if (token->kind != TSDL_STRING)
		return arena_strndup(arena, token->start, token->length);

	char *text = arena_alloc(arena, token->length), *out = text;
	for (const char *at = token->start + 1, *end = at + token->length - 2; at < end;) {
		char c = *at++;
		*out++ = (char)(c == '\\' && at < end ? unescape(&at, end) : c);
	}
	return text;
}
