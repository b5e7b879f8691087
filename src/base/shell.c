#include "base/shell.h"

#include "base/text.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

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
