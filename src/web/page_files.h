/* The files of the browser's page, compiled into the program. ui/build.js writes their table. */
#pragma once

#include <stddef.h>

struct page_file {
	const char *name; /* such as "index.html"; the files refer to each other by relative URLs */
	const char *content_type;
	const unsigned char *data;
	size_t size;
};

extern const struct page_file page_files[];
extern const size_t page_file_count;
