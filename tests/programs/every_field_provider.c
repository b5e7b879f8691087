#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#include "every_field.h"
