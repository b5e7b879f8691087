/* Any text is compiled to BPF, or refused with its line and column. */
#include "record/dlang/script.h"

#include "base/alloc.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	AUTO_FREE char *text = memcpy(xcalloc(size + 1, 1), data, size);
	const char *arguments[] = { "fuzz", "12", "word" };
	struct script_request request = {
		.sources = &(struct script_source){ "fuzz", .text = text },
		.source_count = 1,
		.arguments = { arguments, ARRAY_SIZE(arguments), 0 },
		.target = 1,
	};
	AUTO(script_free) struct script *script = NULL;
	AUTO(error_free) struct error *refusal = script_compile(&request, &script);
	// Anything else is from reading tracefs.
	if (refusal && refusal->kind == ERROR_CORRUPT)
		assert(isdigit(refusal->message[strlen("fuzz:")]));
	return 0;
}
