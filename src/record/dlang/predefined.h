/* Declares the types and constants that every script has, and may redefine. */
#pragma once

#include "record/dlang/program.h"

struct error *declare_predefined(struct script *script);
