#include "base/vector.h"

#include "base/alloc.h"

void *vector_grow(void *items, size_t item_size, size_t *capacity, size_t wanted)
{
	*capacity = MAX(wanted, MAX(*capacity * 2, 8));
	return xreallocarray(items, *capacity, item_size);
}
