#include "base/os/private_paths.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define FOLDER "/dev/shm/"
#define LENGTH(literal) (sizeof(literal) - 1)

static bool is_in_path(char letter)
{
	return isalnum((unsigned char)letter) || letter == '-' || letter == '.' || letter == '/';
}

/* Where the private path begins that has PRIVATE_NAME at `name`; NULL if it is none. */
static char *start_of_path(const char *text, char *name, const char *end)
{
	if ((size_t)(end - name) >= LENGTH(SECRET_PREFIX) &&
	    memcmp(name, SECRET_PREFIX, LENGTH(SECRET_PREFIX)) == 0)
		return name;
	// A user's id follows in the names of hubs and of their folders.
	const char *digits = name + LENGTH(PRIVATE_NAME), *after = digits;
	while (after < end && isdigit((unsigned char)*after))
		after++;
	bool is_ours = after > digits && after < end && *after == '-' &&
		       (size_t)(name - text) >= LENGTH(FOLDER) &&
		       memcmp(name - LENGTH(FOLDER), FOLDER, LENGTH(FOLDER)) == 0;
	return is_ours ? name - LENGTH(FOLDER) : NULL;
}

size_t hide_private_paths(char *text, size_t length)
{
	char *end = text + length, *at = text;
	while ((at = memchr(at, '-', end - at))) {
		char *name = ++at - LENGTH(PRIVATE_NAME), *start = NULL;
		if ((size_t)(at - text) >= LENGTH(PRIVATE_NAME) &&
		    memcmp(name, PRIVATE_NAME, LENGTH(PRIVATE_NAME)) == 0)
			start = start_of_path(text, name, end);
		if (!start)
			continue;
		while (at < end && is_in_path(*at))
			at++;
		char *rest = mempcpy(start, HIDDEN_PATH, LENGTH(HIDDEN_PATH));
		memmove(rest, at, end - at);
		end -= at - rest;
		memset(end, 0, at - rest);
		at = rest;
	}
	return end - text;
}
