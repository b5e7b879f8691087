/* Apart from the rest, because libiberty's header declares an xmalloc and others of its own. */
#include "symbols/demangle.h"

#include <demangle.h>

char *demangle(const char *symbol)
{
	return cplus_demangle_v3(symbol, DMGL_PARAMS);
}

char *demangle_name(const char *symbol)
{
	return cplus_demangle_v3(symbol, 0);
}
