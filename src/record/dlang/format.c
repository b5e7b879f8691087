#include "record/dlang/format.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#define WIDTH_LIMIT 65536
#define BAR_WIDTH 40
#define STACK_INDENT 14

static int parse_width(const char **at)
{
	if (**at == '*') {
		++*at;
		return WIDTH_GIVEN;
	}
	int width = isdigit((unsigned char)**at) ? 0 : WIDTH_NONE;
	for (; isdigit((unsigned char)**at); ++*at)
		width = MIN(width * 10 + **at - '0', WIDTH_LIMIT);
	return width;
}

static struct error *parse_conversion(const char **position, struct conversion *conversion)
{
	const char *start = *position, *at = start + 1;
	for (; *at && strchr("-+ #0'@", *at); at++) {
		if (*at == '@')
			conversion->is_aggregate = true;
		else if (!strchr(conversion->flags, *at))
			conversion->flags[strlen(conversion->flags)] = *at;
	}
	conversion->width = parse_width(&at);
	conversion->precision = WIDTH_NONE;
	if (*at == '.') {
		at++;
		int precision = parse_width(&at);
		conversion->precision = precision == WIDTH_NONE ? 0 : precision;
	}
	// A value knows its own size.
	for (; *at && strchr("hljzt@", *at); at++)
		conversion->is_aggregate |= *at == '@';
	if (!*at || !strchr("diuxXocpsSaAkY", *at))
		return error_new(ERROR_CORRUPT, "the conversion %.*s is not supported",
				 (int)(at - start) + (*at > ' '), start);
	conversion->letter = *at;
	*position = at + 1;
	return NULL;
}

struct error *format_parse(struct arena *arena, const char *text, struct format *out)
{
	size_t limit = 1;
	for (const char *at = text; *at; at++)
		limit += *at == '%';
	struct conversion *conversion = ARENA_ARRAY(arena, struct conversion, limit);
	char *plain = arena_alloc(arena, strlen(text) + 1);
	*out = (struct format){ text, conversion };
	conversion->before = plain;
	for (const char *at = text; *at;) {
		if (*at == '%' && at[1] != '%') {
			TRY(parse_conversion(&at, conversion));
			(++conversion)->before = ++plain;
		} else {
			*plain++ = *at;
			at += *at == '%' ? 2 : 1;
		}
	}
	return NULL;
}

static void format_bucket(struct text *out, const struct value *value, uint32_t bucket,
			  double total)
{
	const struct scale *scale = value->scale;
	const char *relation = "";
	if (scale->step && (bucket == 0 || bucket == scale->bucket_count - 1))
		relation = bucket ? ">= " : "< ";
	char name[32], bar[BAR_WIDTH];
	snprintf(name, sizeof(name), "%s%" PRId64, relation,
		 scale_bucket_value(scale, *relation == '<' ? 1 : bucket));
	int64_t count = value->counts[bucket];
	int length = count > 0 ? (int)((double)count * BAR_WIDTH / total + 0.5) : 0;
	memset(bar, '@', sizeof(bar));
	text_printf(out, "%16s |%-*.*s %-9" PRId64 "\n", name, BAR_WIDTH, MIN(length, BAR_WIDTH),
		    bar, count / (int64_t)value->number);
}

static void format_distribution(struct text *out, const struct value *value)
{
	uint32_t count = value->scale->bucket_count, first = count, last = 0;
	double total = 0;
	for (uint32_t i = 0; i < count; i++) {
		if (!value->counts[i])
			continue;
		first = MIN(first, i);
		last = i;
		total += __builtin_fabs((double)value->counts[i]);
	}
	if (first == count)
		first = last = value->scale->step ? 1 : ZERO_BUCKET;
	text_printf(out, "\n%16s %41s %-9s\n", "value", "------------- Distribution -------------",
		    "count");
	for (uint32_t i = first - !!first; i <= last + 1 && i < count; i++)
		format_bucket(out, value, i, total);
}

void format_lines(struct text *out, const struct value *value)
{
	if (value->kind == VALUE_DISTRIBUTION) {
		format_distribution(out, value);
		return;
	}
	text_append(out, "\n", 1);
	for (const char *line = value->text; *line;) {
		int length = strcspn(line, "\n");
		text_printf(out, "%*s%.*s\n", STACK_INDENT, "", length, line);
		line += length + !!line[length];
	}
}

void format_symbol(struct text *out, const char *module, const char *function, uint64_t offset,
		   enum symbol_style style)
{
	text_printf(out, "%s", module);
	if (style != SYMBOL_MODULE)
		text_printf(out, "`%s", function);
	if (style == SYMBOL_EXACT && offset)
		text_printf(out, "+0x%" PRIx64, offset);
}

static void escape(struct text *out, const char *text)
{
	static const char special[] = "\a\b\f\n\r\t\v\"\\", letters[] = "abfnrtv\"\\";
	for (; *text; text++) {
		const char *found = strchr(special, *text);
		if (found)
			text_printf(out, "\\%c", letters[found - special]);
		else
			text_printf(out, isprint((unsigned char)*text) ? "%c" : "\\%03o",
				    (unsigned char)*text);
	}
}

static void format_text(struct text *out, const struct conversion *conversion,
			const struct value *value)
{
	AUTO_TEXT struct text made = { 0 };
	char date[64];
	const char *text = value->text;
	if (conversion->letter == 'S') {
		escape(&made, text);
		text = made.bytes ?: "";
	} else if (conversion->letter == 'Y') {
		struct tm parts;
		localtime_r(&(time_t){ value->number / NS_PER_SEC }, &parts);
		strftime(date, sizeof(date), "%Y %b %e %T", &parts);
		text = date;
	}
	int width = strchr(conversion->flags, '-') ? -abs(conversion->width) : conversion->width;
	if (conversion->letter == 'c')
		text_printf(out, "%*c", width, (char)value->number);
	else
		text_printf(out, "%*.*s", width, conversion->precision, text);
}

/* Instruments print most of their records with a bare %d, and printf() takes ten times as long. */
static void format_decimal(struct text *out, const struct value *value)
{
	bool is_negative = value->is_signed && (int64_t)value->number < 0;
	uint64_t rest = is_negative ? -value->number : value->number;
	char digits[24], *first = digits + sizeof(digits);
	do
		*--first = '0' + rest % 10;
	while (rest /= 10);
	if (is_negative)
		*--first = '-';
	text_append(out, first, digits + sizeof(digits) - first);
}

static void format_number(struct text *out, const struct conversion *conversion,
			  const struct value *value)
{
	char letter = conversion->letter == 'p' ? 'x' : conversion->letter, format[32];
	if (letter == 'd' && !value->is_signed)
		letter = 'u';
	int spare_bits = letter == 'd' || letter == 'i' ? 0 : 64 - 8 * value->size;
	stpcpy(stpcpy(stpcpy(stpcpy(format, "%"), conversion->flags), "*.*l"),
	       (char[]){ letter, 0 });
	text_printf(out, format, conversion->width, conversion->precision,
		    value->number << spare_bits >> spare_bits);
}

static int given_width(const struct value *value)
{
	return MAX(-WIDTH_LIMIT, MIN((int64_t)value->number, WIDTH_LIMIT));
}

void format_render(struct text *out, const struct format *format, const struct value *values)
{
	for (const struct conversion *next = format->conversions;; next++) {
		struct conversion conversion = *next;
		text_append(out, conversion.before, strlen(conversion.before));
		if (!conversion.letter)
			return;
		conversion.width =
			next->width == WIDTH_GIVEN ? given_width(values++) : MAX(next->width, 0);
		if (conversion.precision == WIDTH_GIVEN)
			conversion.precision = given_width(values++);
		const struct value *value = values++;
		bool is_bare = !*conversion.flags && !conversion.width && conversion.precision < 0;
		if (value->kind == VALUE_STACK || value->kind == VALUE_DISTRIBUTION)
			format_lines(out, value);
		else if (is_bare && conversion.letter == 'd' && value->kind == VALUE_INTEGER)
			format_decimal(out, value);
		else if (is_bare && conversion.letter == 's')
			text_append(out, value->text, strlen(value->text));
		else if (value->kind != VALUE_INTEGER || strchr("cY", conversion.letter))
			format_text(out, &conversion, value);
		else
			format_number(out, &conversion, value);
	}
}
