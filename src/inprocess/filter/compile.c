/*
 * Precedence climbing, straight to the machine's steps. Literals are checked for type on the way.
 */
#include "base/error.h"
#include "inprocess/filter/filter.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

/* What is known of an expression before it runs. */
enum shape {
	SHAPE_ANY,
	SHAPE_INTEGER,
	SHAPE_FLOAT,
	SHAPE_TEXT,
};

struct parser {
	const char *start, *at;
	struct filter *filter;
	uint32_t text_bytes;
	unsigned nesting, stack_depth;
};

/* Longer spellings come before their prefixes. Unlike in C, bits bind tighter than comparisons. */
static const struct binary_operator {
	char spelling[3];
	uint8_t precedence;
	enum filter_opcode opcode;
} binary_operators[] = {
	{ "||", 1, FILTER_OR },		{ "&&", 2, FILTER_AND },
	{ "==", 3, FILTER_EQUAL },	{ "!=", 3, FILTER_NOT_EQUAL },
	{ "<<", 8, FILTER_SHIFT_LEFT }, { ">>", 8, FILTER_SHIFT_RIGHT },
	{ "<=", 4, FILTER_LESS_EQUAL }, { ">=", 4, FILTER_GREATER_EQUAL },
	{ "<", 4, FILTER_LESS },	{ ">", 4, FILTER_GREATER },
	{ "|", 5, FILTER_BIT_OR },	{ "^", 6, FILTER_BIT_XOR },
	{ "&", 7, FILTER_BIT_AND },
};

static struct error *parse_binary(struct parser *parser, unsigned lowest, enum shape *shape);

static struct error *fail_at(const struct parser *parser, const char *at, const char *cause)
{
	return error_new(ERROR_USAGE, "column %td: %s", at - parser->start + 1, cause);
}

static struct error *fail(const struct parser *parser, const char *cause)
{
	return fail_at(parser, parser->at, cause);
}

static char peek(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	return *parser->at;
}

static bool accept(struct parser *parser, const char *spelling)
{
	if (!peek(parser) || strncmp(parser->at, spelling, strlen(spelling)) != 0)
		return false;
	parser->at += strlen(spelling);
	return true;
}

static struct error *emit(struct parser *parser, enum filter_opcode opcode, uint64_t argument)
{
	struct filter *filter = parser->filter;
	parser->stack_depth += (opcode <= FILTER_PUSH_OPERAND) - (opcode >= FILTER_AND);
	if (filter->step_count == FILTER_MAX_STEPS)
		return fail(parser, "the expression is longer than the limit of 512 steps");
	if (parser->stack_depth > FILTER_MAX_DEPTH)
		return fail(parser, "the expression is nested deeper than the limit of 32");
	filter->opcodes[filter->step_count] = opcode;
	filter->arguments[filter->step_count++] = argument;
	return NULL;
}

/* Equal texts share a place, so operands can be compared by their bytes. */
static struct error *keep_text(struct parser *parser, const char *text, size_t length,
			       uint32_t *place)
{
	char *pool = parser->filter->text;
	for (*place = 0; *place < parser->text_bytes; *place += strlen(pool + *place) + 1)
		if (strlen(pool + *place) == length && memcmp(pool + *place, text, length) == 0)
			return NULL;
	if (length >= FILTER_MAX_TEXT_BYTES - parser->text_bytes)
		return fail(parser, "names and strings are over the limit of 2048 bytes in all");
	memcpy(pool + *place, text, length);
	parser->text_bytes += length + 1;
	return NULL;
}

static struct error *parse_string(struct parser *parser)
{
	const char *quote = parser->at++;
	AUTO_FREE char *pattern = xmalloc(strlen(quote));
	size_t length = 0;
	for (; *parser->at != '"'; parser->at++) {
		char c = *parser->at;
		if (!c || (c == '\\' && !parser->at[1]))
			return fail_at(parser, quote, "the string has no closing quote");
		if (c == '\\') {
			c = *++parser->at;
			if (c == '*' || c == '\\')
				pattern[length++] = '\\';
			else if (c == 'n' || c == 't')
				c = c == 'n' ? '\n' : '\t';
			else if (c != '"')
				return fail(parser,
					    "only \\\\, \\\", \\*, \\n and \\t are escapes");
		}
		pattern[length++] = c;
	}
	parser->at++;
	uint32_t place;
	TRY(keep_text(parser, pattern, length, &place));
	return emit(parser, FILTER_PUSH_PATTERN, (uint64_t)length << 32 | place);
}

static bool is_name_byte(char c)
{
	return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

static struct error *parse_number(struct parser *parser, enum shape *shape)
{
	const char *start = parser->at;
	char *end, *real_end;
	errno = 0;
	uint64_t bits = strtoull(start, &end, 0);
	bool is_too_large = errno == ERANGE;
	double real = strtod(start, &real_end);
	*shape = real_end > end && strcspn(start, ".eEpP") < (size_t)(real_end - start)
			 ? SHAPE_FLOAT
			 : SHAPE_INTEGER;
	if (*shape == SHAPE_FLOAT) {
		memcpy(&bits, &real, sizeof(bits));
		end = real_end;
	}
	if (end == start || is_name_byte(*end) || (is_too_large && *shape == SHAPE_INTEGER))
		return fail(parser, "this is no decimal, octal, hex or floating number of 64 bits");
	parser->at = end;
	return emit(parser, *shape == SHAPE_FLOAT ? FILTER_PUSH_FLOAT : FILTER_PUSH_INTEGER, bits);
}

static struct error *parse_name(struct parser *parser, bool takes_colon, uint32_t *place)
{
	if (!is_name_byte(peek(parser)))
		return fail(parser, "expected a name");
	const char *name = parser->at;
	while (is_name_byte(*parser->at) || (takes_colon && *parser->at == ':'))
		parser->at++;
	return keep_text(parser, name, parser->at - name, place);
}

static struct error *parse_index(struct parser *parser, uint32_t *index)
{
	if (!isdigit((unsigned char)peek(parser)))
		return fail(parser, "an index must be a constant that is not negative");
	char *end;
	uint64_t number = strtoull(parser->at, &end, 0);
	*index = MIN(number, UINT32_MAX);
	parser->at = end;
	return accept(parser, "]") ? NULL : fail(parser, "expected ']'");
}

static struct error *parse_operand(struct parser *parser)
{
	struct filter *filter = parser->filter;
	struct filter_operand operand = { .scope = FILTER_PAYLOAD };
	if (accept(parser, "$ctx."))
		operand.scope = FILTER_CONTEXT;
	else if (accept(parser, "$app."))
		operand.scope = FILTER_APP_CONTEXT;
	else if (*parser->at == '$')
		return fail(parser, "expected $ctx.NAME or $app.PROVIDER:NAME");
	TRY(parse_name(parser, operand.scope == FILTER_APP_CONTEXT, &operand.parts[0]));

	for (operand.part_count = 1; peek(parser) == '.' || peek(parser) == '[';
	     operand.part_count++) {
		if (operand.part_count == FILTER_MAX_PATH)
			return fail(parser, "the path is longer than the limit of 8 parts");
		uint32_t *part = &operand.parts[operand.part_count];
		operand.is_index[operand.part_count] = *parser->at++ == '[';
		TRY(operand.is_index[operand.part_count] ? parse_index(parser, part)
							 : parse_name(parser, false, part));
	}

	uint32_t index = 0;
	while (index < filter->operand_count &&
	       memcmp(&filter->operands[index], &operand, sizeof(operand)) != 0)
		index++;
	if (index == FILTER_MAX_OPERANDS)
		return fail(parser, "more different fields than the limit of 32");
	filter->operands[index] = operand;
	filter->operand_count += index == filter->operand_count;
	return emit(parser, FILTER_PUSH_OPERAND, index);
}

static struct error *parse_primary(struct parser *parser, enum shape *shape)
{
	char c = peek(parser);
	*shape = c == '"' ? SHAPE_TEXT : SHAPE_ANY;
	if (accept(parser, "(")) {
		TRY(parse_binary(parser, 0, shape));
		return accept(parser, ")") ? NULL : fail(parser, "expected ')'");
	}
	if (c == '"')
		return parse_string(parser);
	if (isdigit((unsigned char)c) || c == '.')
		return parse_number(parser, shape);
	if (c == '$' || is_name_byte(c))
		return parse_operand(parser);
	return fail(parser, c == '\'' ? "strings go in double quotes"
				      : "expected a field, a number or a string");
}

static struct error *check_operands(const struct parser *parser, const char *at,
				    enum filter_opcode opcode, enum shape left, enum shape right)
{
	bool has_text = left == SHAPE_TEXT || right == SHAPE_TEXT;
	bool is_bitwise = opcode == FILTER_COMPLEMENT ||
			  (opcode >= FILTER_SHIFT_LEFT && opcode <= FILTER_BIT_OR);
	if (has_text && opcode < FILTER_EQUAL)
		return fail_at(parser, at, "strings take only == and !=");
	if (has_text && left != right && left != SHAPE_ANY && right != SHAPE_ANY)
		return fail_at(parser, at, "a string cannot be compared with a number");
	if (is_bitwise && (left == SHAPE_FLOAT || right == SHAPE_FLOAT))
		return fail_at(parser, at, "bit operations take only integers");
	return NULL;
}

static struct error *parse_unary(struct parser *parser, enum shape *shape)
{
	static const char spellings[] = "+-!~"; /* from FILTER_PLUS on */
	const char *spelling = memchr(spellings, peek(parser), sizeof(spellings) - 1);
	if (++parser->nesting > FILTER_MAX_DEPTH)
		return fail(parser, "the expression is nested deeper than the limit of 32");
	if (spelling) {
		const char *at = parser->at++;
		enum filter_opcode opcode = FILTER_PLUS + (spelling - spellings);
		TRY(parse_unary(parser, shape));
		TRY(check_operands(parser, at, opcode, *shape, *shape));
		TRY(emit(parser, opcode, 0));
		if (opcode >= FILTER_NOT)
			*shape = SHAPE_INTEGER;
	} else {
		TRY(parse_primary(parser, shape));
	}
	parser->nesting--;
	return NULL;
}

static const struct binary_operator *peek_operator(struct parser *parser)
{
	peek(parser);
	for (size_t i = 0; i < ARRAY_SIZE(binary_operators); i++)
		if (strncmp(parser->at, binary_operators[i].spelling,
			    strlen(binary_operators[i].spelling)) == 0)
			return &binary_operators[i];
	return NULL;
}

static struct error *parse_binary(struct parser *parser, unsigned lowest, enum shape *shape)
{
	TRY(parse_unary(parser, shape));
	for (const struct binary_operator *binary; (binary = peek_operator(parser));) {
		if (binary->precedence < lowest)
			return NULL;
		const char *at = parser->at;
		parser->at += strlen(binary->spelling);
		bool is_logical = binary->opcode <= FILTER_OR;
		uint32_t jump = parser->filter->step_count;
		if (is_logical)
			TRY(emit(parser, binary->opcode, 0));

		enum shape right = SHAPE_ANY;
		TRY(parse_binary(parser, binary->precedence + 1, &right));
		TRY(check_operands(parser, at, binary->opcode, *shape, right));
		TRY(emit(parser, is_logical ? FILTER_TRUTH : binary->opcode, 0));
		if (is_logical)
			parser->filter->arguments[jump] = parser->filter->step_count;
		*shape = SHAPE_INTEGER;
	}
	if (*parser->at && strchr("+-*/%", *parser->at))
		return fail(parser, "filters have no arithmetic");
	return *parser->at == '=' ? fail(parser, "equality is written ==") : NULL;
}

struct error *filter_compile(const char *expression, struct filter *filter)
{
	struct parser parser = { .start = expression, .at = expression, .filter = filter };
	enum shape shape = SHAPE_ANY;
	memset(filter, 0, sizeof(*filter));
	TRY(parse_binary(&parser, 0, &shape));
	if (peek(&parser))
		return fail(&parser, "expected an operator");
	return check_operands(&parser, expression, FILTER_TRUTH, shape, shape);
}
