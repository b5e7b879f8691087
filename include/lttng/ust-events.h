/* Programs include this for the tracepoint API. LTTng's internal descriptors have no equal here. */
#include <lttng/tracepoint.h>
