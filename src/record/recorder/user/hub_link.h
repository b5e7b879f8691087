/* A recorder's hold on the hubs of the programs in its scope. */
#pragma once

#include "inprocess/ring/hub.h"
#include "record/recorder/config.h"

struct hub_link {
	struct hub *hub;
	struct hub_path path;
	uid_t owner;
	dev_t device; /* of the file, by which it is known among a process's mappings */
	ino_t inode;
	struct private_folder *private_folder; /* NULL for a home's hub */
	uint32_t pid_namespace; /* of the process that it was found in, if that is not ours */
	pid_t own_pid;		/* that process, as it knows itself */
	struct pulse *pulse;	/* NULL until a channel waits unasked */
};

/* A zeroed set is empty. */
struct hub_set {
	VECTOR(struct hub_link *) links;
	bool has_foreign_folder;
	int foreign_folder; /* a container's /dev/shm, held since its process may end before we do
			     */
	bool is_watching;
	int watch; /* tells root of other users' new hubs */
};

/**
 * Add the hubs that the scope calls for: a private one, that of process `pid`, or this home's. For
 * root the last means every user's.
 */
struct error *hub_set_fill(struct hub_set *hubs, enum session_scope scope, pid_t pid);

/** Also removes those of this user's hubs that nobody uses any more. */
void hub_set_fini(struct hub_set *hubs);

/** Whether hub_set_fill() might now find more. */
bool hub_set_has_news(struct hub_set *hubs);

/** Before reading the rings, so that a writer who fills one meanwhile cuts the next wait short. */
void hub_set_arm_doorbell(struct hub_set *hubs);
void hub_set_wait(struct hub_set *hubs, uint64_t wait_ns);

/** Create a sparse file that the hub's programs can use, with `size` bytes, and map it. */
struct error *hub_link_create_file(const struct hub_link *link, const char *path, size_t size,
				   int *fd, void **mapping);
