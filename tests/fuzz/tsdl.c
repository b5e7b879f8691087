/* TSDL metadata, plain or in packets, and a stream to decode by it. */
#include "trace_harness.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	if (!size || data[0] != '\x1e')
		fuzz_metadata((struct bytes){ data, size });
	return 0;
}
