#include "symbols/kernel_symbols.h"

#include <string.h>

/* The list has no sizes, and lacks code that was loaded since. */
#define FUNCTION_SIZE_LIMIT (64 << 10)

void kernel_symbols_read(struct arena *arena, extent_vector *functions)
{
	AUTO(fclose) FILE *list = fopen("/proc/kallsyms", "re");
	for (char line[1024], *rest; list && fgets(line, sizeof(line), list);) {
		uint64_t start = strtoull(line, &rest, 16);
		if (!start || strlen(rest) <= strlen(" T ") || !strchr("tTwW", rest[1]))
			continue;
		const char *name = rest + strlen(" T ");
		vector_push(functions, (struct extent){ start, start + FUNCTION_SIZE_LIMIT,
							.name = arena_strndup(
								arena, name, strcspn(name, "\t\n")),
							.rank = name[0] != '_' });
	}
	extents_sort(functions);
}
