#include "compat/dlight/script_line.h"

#include <errno.h>
#include <string.h>

/* ESCAPE followed by the Nth letter of the alphabet stands for the Nth byte of SPECIAL. */
#define ESCAPE "\x01"
#define BLANKS " \t\r"
#define SPECIAL ESCAPE BLANKS "\n\""

void script_line_escape(struct text *to, const char *string)
{
	for (;; string++) {
		size_t plain = strcspn(string, SPECIAL);
		text_append(to, string, plain + !string[plain]);
		string += plain;
		if (!*string)
			return;
		static const char special[] = SPECIAL;
		text_append(to, (char[]){ ESCAPE[0], 'a' + (strchr(special, *string) - special) },
			    2);
	}
}

void script_line_unescape(char *line)
{
	char *to = line = strchrnul(line, ESCAPE[0]);
	for (; *line; line++) {
		if (*line != ESCAPE[0])
			*to++ = *line;
		else if (line[1] >= 'a' && line[1] < 'a' + (int)strlen(SPECIAL))
			*to++ = SPECIAL[*++line - 'a'];
	}
	*to = '\0';
}

/* Writes a NUL after the word. Returns NULL at the end of the line. */
static char *next_word(char **rest)
{
	char *word = *rest + strspn(*rest, BLANKS);
	if (!*word)
		return NULL;
	char *end = *word == '"' ? strchrnul(++word, '"') : word + strcspn(word, BLANKS);
	*rest = *end ? end + 1 : end;
	*end = '\0';
	return word;
}

static bool parse_integer(const char *word, enum field_type type, uint64_t *number)
{
	char *end;
	errno = 0;
	*number = strtoull(word, &end, word[0] == '0' && (word[1] | 0x20) == 'x' ? 16 : 10);
	return end != word && !*end && !errno && field_holds_integer(type, *number);
}

static bool parse_value(enum field_type type, char *word, struct collected_value *value)
{
	char *end;
	switch (type) {
	case FIELD_STRING:
		script_line_unescape(word);
		value->text = word;
		return true;
	case FIELD_DOUBLE:
		value->real = strtod(word, &end);
		return end != word && !*end;
	default:
		return parse_integer(word, type, &value->number);
	}
}

static struct error *find_packet(const struct dtracelet *instrument, const char *word,
				 size_t *index)
{
	uint64_t kind;
	if (!word || !parse_integer(word, FIELD_UINT32, &kind))
		return error_new(ERROR_CORRUPT, "it does not begin with the kind of a <profpckt>");
	for (*index = 0; *index < instrument->packet_count; ++*index)
		if (instrument->packets[*index].kind == kind)
			return NULL;
	return error_new(ERROR_CORRUPT, "no <profpckt> has its kind");
}

struct error *script_line_parse(const struct dtracelet *instrument, const char *line,
				struct script_line *out)
{
	out->strings.length = 0;
	text_append(&out->strings, line, strlen(line) + 1);
	char *rest = out->strings.bytes;
	TRY(find_packet(instrument, next_word(&rest), &out->packet));

	const struct dtracelet_packet *packet = &instrument->packets[out->packet];
	for (size_t i = 0; i < packet->field_count; i++) {
		const struct dtracelet_field *field = &packet->fields[i];
		out->values[i].number = 0;
		if (field->type == FIELD_STACK)
			continue;
		char *word = next_word(&rest);
		if (!word)
			return error_new(ERROR_CORRUPT, "it ends before the field %s of %s",
					 field->name, packet->name);
		if (!parse_value(field->type, word, &out->values[i]))
			return error_new(ERROR_CORRUPT, "the field %s of %s cannot hold its value",
					 field->name, packet->name);
	}
	return next_word(&rest) ? error_new(ERROR_CORRUPT, "it has more words than %s has fields",
					    packet->name)
				: NULL;
}
