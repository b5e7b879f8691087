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
		// "NAME\n" or "NAME\t[MODULE]\n" becomes two strings.
		char *name = arena_strdup(arena, rest + strlen(" T "));
		name[strcspn(name, "]")] = '\0';
		name[strcspn(name, "\t\n")] = '\0';
		vector_push(functions, (struct extent){ start, start + FUNCTION_SIZE_LIMIT,
							.name = name, .rank = name[0] != '_' });
	}
	extents_sort(functions);
}

const char *kernel_symbol_module(const struct extent *function)
{
	const char *module = function->name + strlen(function->name) + 1;
	return *module == '[' ? module + 1 : "vmlinux";
}
