#include "base/pattern.h"

bool pattern_matches(const char *pattern, const char *text, size_t length)
{
	// Only the latest star ever needs to take more text, so there is no recursion.
	const char *after_star = NULL;
	size_t star_end = 0;

	for (size_t at = 0; at < length;) {
		const char *literal = pattern + (pattern[0] == '\\' && pattern[1]);
		if (*pattern == '*') {
			after_star = ++pattern;
			star_end = at;
		} else if (*literal && *literal == text[at]) {
			pattern = literal + 1;
			at++;
		} else if (after_star) {
			pattern = after_star;
			at = ++star_end;
		} else {
			return false;
		}
	}
	while (*pattern == '*')
		pattern++;
	return !*pattern;
}
