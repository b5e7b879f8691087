#include "analysis/compare/limit.h"

#include "base/format/units.h"

#include <math.h>
#include <string.h>

#define BLANKS " \t\r\n"

/*
 * Return the dot before a figure's name at the end of the text, or NULL. Names have dots too.
 * `subject` is the one whose name the rule begins with, or NULL.
 */
static char *find_figure(char *text, const struct report_kind *subject)
{
	for (char *dot = text; (dot = strchr(dot, '.')); dot++)
		if (subject_has_figure(&spans_kind, dot + 1) ||
		    (subject && subject_has_figure(subject, dot + 1)))
			return dot;
	return NULL;
}

/* End the text at `mark`, and return what followed it; or NULL if `mark` is NULL. */
static char *split_at(char *mark)
{
	if (!mark)
		return NULL;
	*mark = '\0';
	return trim(mark + 1, BLANKS);
}

static struct error *parse_what(char *what, struct limit *limit)
{
	AUTO_FREE char *first_word = xasprintf("%.*s", (int)strcspn(what, ":./" BLANKS), what);
	const struct report_kind *subject = subject_find(first_word);
	// In `GET /users.p99` the slash is a part of the name.
	char *slash = strrchr(what, '/');
	const char *per = slash && !find_figure(slash, subject) ? split_at(slash) : NULL;
	const char *figure = split_at(find_figure(trim(what, BLANKS), subject));
	char *mark = what + strcspn(what, ":.");

	if (!subject || mark != what + strlen(first_word) || (*mark == '.' && figure) ||
	    (subject->comparison.yields_to_spans && figure &&
	     !subject_has_figure(subject, figure) && !starts_with(mark, ":/"))) {
		subject = &spans_kind;
		limit->name = what;
	} else if (*mark == ':') {
		limit->name = trim(mark + 1, BLANKS);
	} else if (*mark == '.') {
		figure = mark + 1;
	}
	if (limit->name && !*limit->name)
		return error_new(ERROR_USAGE, "a name is missing");
	AUTO_FREE char *figures = subject_figure_names(subject);
	if (subject == &spans_kind && !figure)
		return error_new(ERROR_USAGE, "a span needs a figure, as in req.p99; there are %s",
				 figures);
	// Only the figure shows where a path ends, and the name of a span to divide by begins.
	if (subject->comparison.has_paths && limit->name && !figure)
		return error_new(ERROR_USAGE, "a %s needs a figure, as in %s:NAME.%s; there are %s",
				 subject->comparison.row_noun, subject->name,
				 subject->comparison.figures->name, figures);
	TRY(metric_init(&limit->metric, subject, figure, per));
	if (!limit->name && !metric_adds_up(&limit->metric))
		return error_new(ERROR_USAGE, "this figure needs a name, as in %s:NAME.%s",
				 subject->name, figure);
	return NULL;
}

/* Digits and perhaps a fraction, and then `suffix`. */
static bool parse_number(const char *text, const char *suffix, double *number)
{
	char *end;
	*number = strtod(text, &end);
	return end > text && end == text + strspn(text, "0123456789.") && isfinite(*number) &&
	       strcmp(end + strspn(end, " "), suffix) == 0;
}

static struct error *parse_amount(const char *text, enum unit unit, double *amount)
{
	uint64_t whole = 0;
	if (parse_number(text, "", amount)) {
		// Elsewhere a bare time is seconds. Here, forgetting the unit would make a rule
		// always pass.
		bool needs_unit = unit == UNIT_NS && *amount > 0;
		return needs_unit
			       ? error_new(ERROR_USAGE, "a time needs its unit, as in %sms", text)
			       : NULL;
	}
	if (unit == UNIT_COUNT)
		return error_new(ERROR_USAGE, "'%s' is not a number, such as 12 or 0.5", text);
	TRY(unit == UNIT_NS ? parse_duration(text, &whole) : parse_size(text, &whole));
	*amount = (double)whole;
	return NULL;
}

static struct error *parse_parts(char *text, struct limit *limit)
{
	char *value = split_at(strrchr(text, '='));
	if (!value)
		return error_new(
			ERROR_USAGE,
			"the form is WHAT=LIMIT, as in req.p99=20ms or syscalls/req=+10%%");
	TRY(parse_what(trim(text, BLANKS), limit));
	bool is_relative = *value == '+';
	value = trim(value + is_relative, BLANKS);
	limit->factor = is_relative;
	if (!strchr(value, '%'))
		return parse_amount(value, metric_unit(&limit->metric), &limit->amount);
	double percent;
	if (!is_relative || !parse_number(value, "%", &percent))
		return error_new(ERROR_USAGE, "a rise over the base is written as +10%%");
	limit->factor += percent / 100;
	return NULL;
}

struct error *limit_parse(struct arena *arena, const char *text, struct limit *limit)
{
	if (strnlen(text, LIMIT_MAX_BYTES + 1) > LIMIT_MAX_BYTES)
		return error_new(ERROR_USAGE, "a rule has at most %d bytes", LIMIT_MAX_BYTES);
	text += byte_order_mark_size(text);
	*limit = (struct limit){ .text = trim(arena_strdup(arena, text), BLANKS) };
	struct error *err = parse_parts(arena_strdup(arena, limit->text), limit);
	return err ? error_wrap(err, "rule '%s'", limit->text) : NULL;
}
