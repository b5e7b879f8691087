/* LTTng's own binary format, from before it wrote CTF. Nothing here reads it. */
#pragma once

#include "base/error.h"

/** An error that names the format, if the folder holds such a trace. */
struct error *refuse_old_trace(const char *folder);
