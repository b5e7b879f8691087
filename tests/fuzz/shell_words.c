/* Words that were split must come back the same when they are quoted and split again. */
#include "base/format/shell.h"

#include "base/text.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR string_vector words = { 0 }, again = { 0 };
	AUTO_TEXT struct text line = { 0 };
	AUTO(error_free)
	struct error *err =
		shell_split(arena, arena_strndup(arena, size ? data : "", size), &words);
	if (err)
		return 0;
	vector_foreach(word, &words)
		text_printf(&line, " %s", shell_word(arena, *word));
	err = shell_split(arena, line.bytes ?: "", &again);
	assert(!err && again.count == words.count);
	for (size_t i = 0; i < words.count; i++)
		assert(strcmp(words.items[i], again.items[i]) == 0);
	return 0;
}
