/* The start of a file that a traced program has mapped. */
#include "inprocess/ring/objects.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct loaded_object object = { 0 };
	if (object_read(data, size, 0, &object) && object.build_id &&
	    (object.build_id < data ||
	     object.build_id_size > (size_t)(data + size - object.build_id)))
		abort();
	return 0;
}
