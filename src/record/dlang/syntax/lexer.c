#include "record/dlang/syntax/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define DIGITS "0123456789"
#define BLANKS " \t\r\f\v"

/* Longer ones first. */
static const struct {
	const char *text;
	int kind, op;
} operators[] = {
	{ "<<=", TOKEN_ASSIGN_WITH, TOKEN_SHIFT_LEFT },
	{ ">>=", TOKEN_ASSIGN_WITH, TOKEN_SHIFT_RIGHT },
	{ "+=", TOKEN_ASSIGN_WITH, '+' },
	{ "-=", TOKEN_ASSIGN_WITH, '-' },
	{ "*=", TOKEN_ASSIGN_WITH, '*' },
	{ "/=", TOKEN_ASSIGN_WITH, '/' },
	{ "%=", TOKEN_ASSIGN_WITH, '%' },
	{ "&=", TOKEN_ASSIGN_WITH, '&' },
	{ "|=", TOKEN_ASSIGN_WITH, '|' },
	{ "^=", TOKEN_ASSIGN_WITH, '^' },
	{ "++", TOKEN_INCREMENT, '+' },
	{ "--", TOKEN_DECREMENT, '-' },
	{ "->", TOKEN_ARROW, 0 },
	{ "<<", TOKEN_SHIFT_LEFT, 0 },
	{ ">>", TOKEN_SHIFT_RIGHT, 0 },
	{ "&&", TOKEN_AND, 0 },
	{ "||", TOKEN_OR, 0 },
	{ "^^", TOKEN_XOR, 0 },
	{ "==", TOKEN_EQUAL, 0 },
	{ "!=", TOKEN_UNEQUAL, 0 },
	{ "<=", TOKEN_AT_MOST, 0 },
	{ ">=", TOKEN_AT_LEAST, 0 },
};

static const char *here(const struct lexer *lexer)
{
	return lexer->position.source->text + lexer->position.offset;
}

static void advance(struct lexer *lexer, size_t length)
{
	for (; length; length--, lexer->position.offset++)
		lexer->position.line += *here(lexer) == '\n';
}

static const char *take(struct lexer *lexer, size_t length)
{
	const char *text = arena_strndup(lexer->script->arena, here(lexer), length);
	advance(lexer, length);
	return text;
}

static PRINTF_LIKE(4, 5) void refuse(struct lexer *lexer, struct token *token, const char *tag,
				     const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_VARARGS(format);
	token->kind = TOKEN_ERROR;
	token->tag = tag;
	token->text = arena_strdup(lexer->script->arena, message);
}

static void read_directive(struct lexer *lexer, struct token *token)
{
	const char *line = take(lexer, strcspn(here(lexer), "\n")) + 1;
	char word[16] = "", setting[256];
	sscanf(line, "%15s", word);
	if (isdigit((unsigned char)*word)) {
		lexer->position.line = strtoul(word, NULL, 10) - 1;
	} else if (sscanf(line, " pragma D option %255[^ \t\r;/]", setting) == 1) {
		AUTO(error_free) struct error *err = options_set(&lexer->script->options, setting);
		if (err)
			refuse(lexer, token, E_OPTION, "%s", err->message);
	} else if (*word && *line != '!' && strcmp(word, "pragma") != 0 &&
		   strcmp(word, "ident") != 0) {
		refuse(lexer, token, E_SYNTAX, "#%s needs the C preprocessor: use -C", word);
	}
}

/* Leaves the token's position at what follows, or at an error. */
static void skip_space(struct lexer *lexer, struct token *token)
{
	while (token->kind != TOKEN_ERROR) {
		advance(lexer, strspn(here(lexer), BLANKS "\n"));
		token->position = lexer->position;
		const char *text = here(lexer);
		if (*text == '#') {
			read_directive(lexer, token);
		} else if (strncmp(text, "//", 2) == 0) {
			advance(lexer, strcspn(text, "\n"));
		} else if (strncmp(text, "/*", 2) != 0) {
			return;
		} else if (strstr(text + 2, "*/")) {
			advance(lexer, strstr(text + 2, "*/") + 2 - text);
		} else {
			refuse(lexer, token, E_SYNTAX, "this comment has no end");
		}
	}
}

/* The first type that holds it, as in C. */
static const struct type *literal_type(uint64_t number, bool is_decimal, const char *suffix)
{
	bool is_unsigned = strpbrk(suffix, "uU"), is_long = strpbrk(suffix, "lL");
	if (!is_long && !is_unsigned && number <= INT32_MAX)
		return &type_int;
	if (!is_long && (is_unsigned || !is_decimal) && number <= UINT32_MAX)
		return &type_uint;
	return is_unsigned || number > INT64_MAX ? &type_ulong : &type_long;
}

/* Only a macro argument has a sign. */
static bool parse_number(struct token *token)
{
	const char *digits = token->text + (*token->text == '-' || *token->text == '+');
	char *suffix;
	errno = 0;
	token->number = strtoull(digits, &suffix, 0);
	if (!isdigit((unsigned char)*digits) || errno || suffix[MIN(strspn(suffix, "uUlL"), 3)])
		return false;
	token->kind = TOKEN_NUMBER;
	token->type = literal_type(token->number, *digits != '0', suffix);
	if (*token->text == '-')
		token->number = type_wrap(token->type, -token->number);
	return true;
}

static void read_number(struct lexer *lexer, struct token *token)
{
	token->text = take(lexer, strspn(here(lexer), LETTERS DIGITS "."));
	if (strchr(token->text, '.'))
		refuse(lexer, token, E_UNSUPPORTED, "D has no floating-point numbers");
	else if (!parse_number(token))
		refuse(lexer, token, E_SYNTAX, "%s is not an integer of up to 64 bits",
		       token->text);
}

/* `*at` is after the backslash. */
static char unescape(const char **at)
{
	static const char letters[] = "abfnrtve", bytes[] = "\a\b\f\n\r\t\v\033";
	bool is_hex = **at == 'x';
	size_t count = MIN(strspn(*at + is_hex, is_hex ? DIGITS "abcdefABCDEF" : "01234567"),
			   is_hex ? 2U : 3U);
	if (count) {
		char digits[4] = "";
		memcpy(digits, *at + is_hex, count);
		*at += is_hex + count;
		return strtol(digits, NULL, is_hex ? 16 : 8);
	}
	const char *found = strchr(letters, **at), *plain = (*at)++;
	return found ? bytes[found - letters] : *plain;
}

static void read_quoted(struct lexer *lexer, struct token *token)
{
	const char *start = here(lexer), *at = start + 1;
	AUTO_TEXT struct text text = { 0 };
	while (*at && *at != *start && *at != '\n') {
		char byte = *at++;
		if (byte == '\\' && *at == '\n') {
			at++;
			continue;
		}
		if (byte == '\\' && *at)
			byte = unescape(&at);
		text_append(&text, &byte, 1);
	}
	if (*at != *start) {
		refuse(lexer, token, E_SYNTAX, "this %c is not closed on its line", *start);
		return;
	}
	advance(lexer, at + 1 - start);
	token->text = arena_strdup(lexer->script->arena, text.bytes ?: "");
	token->kind = *start == '"' ? TOKEN_STRING : TOKEN_NUMBER;
	token->type = &type_int;
	token->number = (int64_t)(signed char)*token->text;
	if (*start == '\'' && text.length != 1)
		refuse(lexer, token, E_SYNTAX,
		       "a character constant has one byte; strings take \"");
}

/* After the dollar signs. NULL if there is none, with the token made an error. */
static const char *read_macro_text(struct lexer *lexer, struct token *token, const char *otherwise)
{
	struct script *script = lexer->script;
	size_t digit_count = strspn(here(lexer), DIGITS);
	const char *name = take(lexer, digit_count ?: strspn(here(lexer), LETTERS));
	if (digit_count) {
		size_t index = strtoul(name, NULL, 10);
		if (index < script->arguments.count)
			return script->arguments.items[index];
		if (script->options.defaultargs)
			return otherwise;
		refuse(lexer, token, E_NAME,
		       "macro argument $%s is not defined: give it after the options, or use defaultargs",
		       name);
		return NULL;
	}
	const struct {
		const char *name;
		int64_t value;
	} macros[] = {
		{ "target", script->target }, { "pid", getpid() },  { "ppid", getppid() },
		{ "pgid", getpgrp() },	      { "sid", getsid(0) }, { "uid", getuid() },
		{ "euid", geteuid() },	      { "gid", getgid() },  { "egid", getegid() },
	};
	for (size_t i = 0; i < ARRAY_SIZE(macros); i++)
		if (strcmp(name, macros[i].name) == 0)
			return arena_printf(script->arena, "%jd", (intmax_t)macros[i].value);
	refuse(lexer, token, E_NAME, "there is no macro variable $%s", name);
	return NULL;
}

static void read_macro(struct lexer *lexer, struct token *token)
{
	bool is_string = here(lexer)[1] == '$';
	advance(lexer, 1 + is_string);
	const char *text = read_macro_text(lexer, token, is_string ? "" : "0");
	if (!text)
		return;
	size_t length = strlen(text);
	token->text = text;
	token->kind = TOKEN_STRING;
	if (is_string || parse_number(token))
		return;
	if (length >= 2 && text[0] == '"' && text[length - 1] == '"')
		token->text = arena_strndup(lexer->script->arena, text + 1, length - 2);
	else if (length && !text[strspn(text, LETTERS DIGITS)])
		token->kind = TOKEN_NAME;
	else
		refuse(lexer, token, E_SYNTAX,
		       "this macro argument is '%s', which is no number or name; $$ makes it a string",
		       text);
}

/* No operand can follow such a slash, so it is no division. */
static bool ends_predicate(struct lexer lexer)
{
	struct token next = { 0 };
	skip_space(&lexer, &next);
	return strchr("{;", *here(&lexer));
}

static void read_operator(struct lexer *lexer, struct token *token)
{
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		size_t length = strlen(operators[i].text);
		if (strncmp(here(lexer), operators[i].text, length) == 0) {
			token->kind = operators[i].kind;
			token->op = operators[i].op;
			token->text = take(lexer, length);
			return;
		}
	}
	token->text = take(lexer, 1);
	token->kind = (unsigned char)*token->text;
	if (token->kind == '/' && ends_predicate(*lexer))
		token->kind = TOKEN_PREDICATE_END;
	else if (token->kind == '`')
		refuse(lexer, token, E_UNSUPPORTED, "kernel variables (`name) are not supported");
	else if (!isgraph(*token->text & 0xff))
		refuse(lexer, token, E_SYNTAX,
		       "byte 0x%02x has no meaning outside a string or comment", token->kind);
}

struct token lexer_next(struct lexer *lexer)
{
	struct token token = { .kind = TOKEN_END, .text = "" };
	skip_space(lexer, &token);
	char first = *here(lexer);
	if (token.kind == TOKEN_ERROR || !first)
		return token;
	if (first == '@' || strchr(LETTERS, first)) {
		token.kind = first == '@' ? TOKEN_AGGREGATION : TOKEN_NAME;
		token.text = take(lexer, 1 + strspn(here(lexer) + 1, LETTERS DIGITS));
	} else if (strchr(DIGITS, first)) {
		read_number(lexer, &token);
	} else if (first == '"' || first == '\'') {
		read_quoted(lexer, &token);
	} else if (first == '$') {
		read_macro(lexer, &token);
	} else {
		read_operator(lexer, &token);
	}
	return token;
}

struct token lexer_description(struct lexer *lexer, const struct token *first)
{
	struct token token = { .kind = TOKEN_STRING, .position = first->position };
	AUTO_TEXT struct text text = { 0 };
	lexer->position = first->position;
	for (;;) {
		size_t length = strspn(here(lexer), LETTERS DIGITS "-+.:*?[]!\\");
		text_append(&text, here(lexer), length);
		advance(lexer, length);
		if (*here(lexer) != '$')
			break;
		advance(lexer, 1 + (here(lexer)[1] == '$'));
		// In an expression it may be 0, for scripts that work with a target or without.
		if (!lexer->script->target && !lexer->script->options.defaultargs &&
		    starts_with(here(lexer), "target")) {
			refuse(lexer, &token, E_NAME,
			       "$target is not defined: name a process with -c or -p");
			return token;
		}
		const char *value = read_macro_text(lexer, &token, "");
		if (!value)
			return token;
		text_append(&text, value, strlen(value));
	}
	token.text = arena_strdup(lexer->script->arena, text.bytes ?: "");
	return token;
}
