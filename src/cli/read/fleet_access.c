#include "cli/read/fleet_access.h"

const struct fleet_access *fleet_access;
