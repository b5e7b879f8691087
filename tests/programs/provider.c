#define TRACEPOINT_CREATE_PROBES
#ifndef PROBES_ONLY
#define TRACEPOINT_DEFINE
#endif
#include "provider.h"
