#include "provider.h"

void plugin_emit(long n);

void plugin_emit(long n)
{
	tracepoint(test, number, 1, n);
}
