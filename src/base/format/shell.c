#include "base/format/shell.h"

#include "base/text.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>

#define STATUS_SIGNALLED 128

const char *shell_word(struct arena *arena, const char *text)
{
	bool is_plain = *text;
	AUTO_TEXT struct text quoted = { 0 };
	text_printf(&quoted, "'");
	for (const char *at = text; *at; at++) {
		is_plain &= isalnum((unsigned char)*at) || strchr("+,-./:=@_", *at);
		text_printf(&quoted, *at == '\'' ? "'\\%c'" : "%c", *at);
	}
	return is_plain ? text : arena_printf(arena, "%s'", quoted.bytes);
}

/* Leaves *at after the word. */
static struct error *take_word(const char **at, struct text *word)
{
	char quote = 0;
	for (; **at && (quote || !isspace((unsigned char)**at)); ++*at) {
		char byte = **at, next = (*at)[1];
		if (quote ? byte == quote : byte == '\'' || byte == '"') {
			quote ^= byte;
			continue;
		}
		if (byte == '\\' && next && (!quote || (quote == '"' && strchr("\"\\$`", next))))
			++*at;
		text_append(word, *at, 1);
	}
	return quote ? error_new(ERROR_USAGE, "a quote (%c) is not closed", quote) : NULL;
}

struct error *shell_split(struct arena *arena, const char *line, string_vector *words)
{
	for (const char *at = line; *at;) {
		if (isspace((unsigned char)*at)) {
			at++;
			continue;
		}
		AUTO_TEXT struct text word = { 0 };
		TRY(take_word(&at, &word));
		vector_push(words, arena_strdup(arena, word.bytes ?: ""));
	}
	return NULL;
}

int shell_status(int wait_status)
{
	return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
				      : STATUS_SIGNALLED + WTERMSIG(wait_status);
}
