/* A string that a traced program passed to the kernel. */
#include "base/os/private_paths.h"

#include "base/alloc.h"
#include "base/cleanup.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	AUTO_FREE char *text = memcpy(xmalloc(size ?: 1), data, size);
	size_t length = hide_private_paths(text, size);
	assert(length <= size && !memmem(text, size, SECRET_PREFIX, strlen(SECRET_PREFIX)));
	assert(memmem(text, length, HIDDEN_PATH, strlen(HIDDEN_PATH)) ||
	       (length == size && memcmp(text, data, size) == 0));
	return 0;
}
