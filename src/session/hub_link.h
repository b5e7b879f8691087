/* A recorder's hold on the hubs of the programs in its scope. */
#pragma once

#include "session/config.h"
#include "session/hub_files.h"

struct hub_link {
	struct hub_files *files;
	uid_t owner;
};

/* A zeroed set is empty. */
struct hub_set {
	VECTOR(struct hub_link *) links;
};

/** Add the hubs that the scope calls for. For SCOPE_CHILDREN, also sets HUB_VARIABLE. */
struct error *hub_set_fill(struct hub_set *hubs, const struct session_config *session);
void hub_set_fini(struct hub_set *hubs);

/** Whether hub_set_fill() might now find more. */
bool hub_set_has_news(struct hub_set *hubs);

/** Before reading the rings, so that a writer who fills one meanwhile cuts the next wait short. */
void hub_set_arm_doorbell(struct hub_set *hubs);
void hub_set_wait(struct hub_set *hubs, uint64_t wait_ns);
