#include "compat/lttv/lttv_filter.h"

#include "base/format/units.h"
#include "ctf/metadata/handle.h"

#include <errno.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define FIELD_PREFIX "event.field."

enum subject_type {
	TEXT_COLUMN,
	NUMBER_COLUMN,
	EVENT_NAME,
	EVENT_TIME,
	EVENT_FIELD,
};

/* What the left side of a comparison can name. */
static const struct subject {
	const char *name;
	enum subject_type type;
	size_t column;
} subjects[] = {
	{ "event.name", EVENT_NAME, 0 },
	{ "event.facility", TEXT_COLUMN, offsetof(struct lttv_columns, facility) },
	{ "event.time", EVENT_TIME, 0 },
	{ "state.pid", NUMBER_COLUMN, offsetof(struct lttv_columns, pid) },
	{ "state.tgid", NUMBER_COLUMN, offsetof(struct lttv_columns, tgid) },
	{ "state.ppid", NUMBER_COLUMN, offsetof(struct lttv_columns, ppid) },
	{ "state.cpu", NUMBER_COLUMN, offsetof(struct lttv_columns, cpu) },
	{ "state.process_name", TEXT_COLUMN, offsetof(struct lttv_columns, name) },
	{ "state.thread_brand", TEXT_COLUMN, offsetof(struct lttv_columns, brand) },
	{ "state.execution_mode", TEXT_COLUMN, offsetof(struct lttv_columns, mode) },
	{ "state.process_status", TEXT_COLUMN, offsetof(struct lttv_columns, status) },
	{ FIELD_PREFIX "NAME", EVENT_FIELD, 0 },
};

/* The outcomes that satisfy a comparison. */
enum {
	LESS = 1,
	EQUAL = 2,
	GREATER = 4,
};

struct lttv_filter {
	char connective; /* one of !&^|, or 0 for a comparison */
	const struct lttv_filter *left, *right;

	const struct subject *subject;
	const char *field;
	unsigned accepted;
	const char *text;
	bool is_number;
	__int128 number;
};

struct parser {
	struct arena *arena;
	const char *text, *at;
	unsigned depth;
};

static struct error *syntax_error(const struct parser *parser, const char *what)
{
	return error_new(ERROR_USAGE, "column %td: %s", parser->at - parser->text + 1, what);
}

static bool accept(struct parser *parser, const char *token)
{
	parser->at += strspn(parser->at, BLANKS);
	return skip_prefix(&parser->at, token);
}

/* Bare, or in double quotes. */
static struct error *parse_word(struct parser *parser, const char *expected, const char **word)
{
	bool is_quoted = accept(parser, "\"");
	size_t length = strcspn(parser->at, is_quoted ? "\"" : "\"!&^|()<=>" BLANKS);
	if (is_quoted ? !parser->at[length] : !length)
		return syntax_error(parser, is_quoted ? "the quote is not closed" : expected);
	*word = arena_strndup(parser->arena, parser->at, length);
	parser->at += length + is_quoted;
	return NULL;
}

static struct error *find_subject(const char *name, struct lttv_filter *node)
{
	AUTO_TEXT struct text known = { 0 };
	bool is_field = strncasecmp(name, FIELD_PREFIX, strlen(FIELD_PREFIX)) == 0;
	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++) {
		if (is_field ? subjects[i].type == EVENT_FIELD
			     : !strcasecmp(subjects[i].name, name)) {
			node->subject = &subjects[i];
			node->field = is_field ? strrchr(name, '.') + 1 : NULL;
			return NULL;
		}
		text_printf(&known, "%s%s", i ? ", " : "", subjects[i].name);
	}
	return error_new(ERROR_USAGE, "'%s' is none of %s", name, known.bytes);
}

static struct error *parse_number(struct lttv_filter *node)
{
	if (node->subject->type == EVENT_TIME) {
		uint64_t time_ns = 0;
		TRY(parse_duration(node->text, &time_ns));
		node->number = time_ns;
		return NULL;
	}
	char *end;
	errno = 0;
	bool is_negative = node->text[0] == '-';
	const char *digits = node->text + is_negative;
	node->number = strtoull(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
	node->number *= is_negative ? -1 : 1;
	node->is_number = !errno && end > digits && !*end;
	if (!node->is_number && node->subject->type == NUMBER_COLUMN)
		return error_new(ERROR_USAGE, "%s is a number, and '%s' is not",
				 node->subject->name, node->text);
	return NULL;
}

static struct error *parse_comparison(struct parser *parser, struct lttv_filter *node)
{
	static const struct {
		const char *token;
		unsigned accepted;
	} comparisons[] = { { "==", EQUAL },	    { "=", EQUAL }, { "!=", LESS | GREATER },
			    { "<=", LESS | EQUAL }, { "<", LESS },  { ">=", GREATER | EQUAL },
			    { ">", GREATER } };
	const char *name = "";
	TRY(parse_word(parser, "expected a name such as event.name", &name));
	TRY(find_subject(name, node));
	for (size_t i = 0; i < ARRAY_SIZE(comparisons) && !node->accepted; i++)
		if (accept(parser, comparisons[i].token))
			node->accepted = comparisons[i].accepted;
	if (!node->accepted)
		return syntax_error(parser, "expected =, !=, <, <=, > or >=");
	TRY(parse_word(parser, "expected a value", &node->text));
	return parse_number(node);
}

static const char loosest_first[] = "|^&";

static struct error *parse_chain(struct parser *parser, const char *operators,
				 const struct lttv_filter **out);

static struct error *parse_operand(struct parser *parser, const struct lttv_filter **out)
{
	struct lttv_filter *node = ARENA_NEW(parser->arena, struct lttv_filter);
	*out = node;
	if (++parser->depth > LTTV_FILTER_MAX_DEPTH)
		return syntax_error(parser, "it is nested too deeply");
	if (accept(parser, "!")) {
		node->connective = '!';
		TRY(parse_operand(parser, &node->left));
	} else if (accept(parser, "(")) {
		TRY(parse_chain(parser, loosest_first, out));
		if (!accept(parser, ")"))
			return syntax_error(parser, "expected ')'");
	} else {
		TRY(parse_comparison(parser, node));
	}
	parser->depth--;
	return NULL;
}

/* Operands joined by the first of `operators`, each made with the rest. */
static struct error *parse_chain(struct parser *parser, const char *operators,
				 const struct lttv_filter **out)
{
	if (!*operators)
		return parse_operand(parser, out);
	TRY(parse_chain(parser, operators + 1, out));
	for (const char token[] = { *operators, '\0' }; accept(parser, token);) {
		struct lttv_filter *node = ARENA_NEW(parser->arena, struct lttv_filter);
		parser->at += *parser->at == *token; // && and || are the same
		*node = (struct lttv_filter){ .connective = *token, .left = *out };
		*out = node;
		TRY(parse_chain(parser, operators + 1, &node->right));
	}
	return NULL;
}

struct error *lttv_filter_parse(struct arena *arena, const char *text,
				const struct lttv_filter **out)
{
	if (strlen(text) > LTTV_FILTER_MAX_BYTES)
		return error_new(ERROR_USAGE, "the filter is longer than %d bytes",
				 LTTV_FILTER_MAX_BYTES);
	struct parser parser = { .arena = arena, .text = text, .at = text };
	struct error *err = parse_chain(&parser, loosest_first, out);
	if (!err && *parser.at)
		err = syntax_error(&parser, "expected &, | or ^");
	return err ? error_wrap(err, "filter '%.200s'", text) : NULL;
}

static unsigned order_numbers(__int128 a, __int128 b)
{
	return a < b ? LESS : a > b ? GREATER : EQUAL;
}

static unsigned order_texts(const char *text, size_t length, const char *wanted)
{
	return order_numbers(strncmp(text, wanted, length) ?: -!!wanted[length], 0);
}

/* 0, which satisfies no comparison, if the event has no such field. */
static unsigned order_field(const struct lttv_filter *node, const struct ctf_event *event)
{
	const struct ctf_field *field = ctf_payload_field(event->class, node->field);
	if (!field)
		return 0;
	const struct ctf_value *value = ctf_event_value(event, field);
	if (field->kind == CTF_TEXT)
		return order_texts(value->length ? value->text : "", value->length, node->text);
	if (field->kind >= CTF_FLOAT || !node->is_number)
		return 0;
	return order_numbers(field->is_signed ? (__int128)value->i : (__int128)value->u,
			     node->number);
}

static unsigned order(const struct lttv_filter *node, const struct lttv_columns *columns)
{
	const void *column = (const char *)columns + node->subject->column;
	const char *wanted = node->text;
	size_t length = strlen(columns->facility);
	switch (node->subject->type) {
	case TEXT_COLUMN:
		return order_numbers(strcmp(*(const char *const *)column, wanted), 0);
	case NUMBER_COLUMN:
		return order_numbers(*(const int64_t *)column, node->number);
	case EVENT_NAME:
		if (strncmp(wanted, columns->facility, length) == 0 && wanted[length] == '.')
			wanted += length + 1;
		return order_numbers(strcmp(columns->event_name, wanted), 0);
	case EVENT_TIME:
		return order_numbers(columns->event->time_ns, node->number);
	default:
		return order_field(node, columns->event);
	}
}

bool lttv_filter_matches(const struct lttv_filter *filter, const struct lttv_columns *columns)
{
	if (!filter->connective)
		return order(filter, columns) & filter->accepted;
	bool left = lttv_filter_matches(filter->left, columns);
	if (filter->connective == '!')
		return !left;
	bool right = lttv_filter_matches(filter->right, columns);
	return filter->connective == '&'   ? left && right
	       : filter->connective == '|' ? left || right
					   : left != right;
}
