/*
 * A hub (inprocess/ring/hub.h) is the file in shared memory where programs list their tracepoints
 * and find the channels that record them. A link is a recorder's mapping of one hub, and a set
 * holds the links to every hub in the session's scope: a private hub for a command that `record`
 * starts, and otherwise those of Tracelight homes.
 */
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
	uint32_t pid_namespace;	     /* of the process that it was found in, if that is not ours */
	pid_t own_pid;		     /* that process, as it knows itself */
	struct heartbeat *heartbeat; /* NULL until a channel needs one */
	struct doorbell_listener *listener; /* NULL outside a daemon */
};

/* A zeroed set is empty. */
struct hub_set {
	VECTOR(struct hub_link *) links;
	/* A container's /dev/shm, held open since its process may end before we do. */
	bool has_foreign_folder;
	int foreign_folder;
	bool are_listened_to; /* doorbell_descriptor() is to tell when they need a poll */
	bool is_armed;
	uint32_t bell; /* the doorbell's value when it was armed */
	bool is_watching;
	int watch; /* tells root of other users' new hubs */
};

/**
 * Add the hubs that the scope calls for: a private one, that of process `pid`, or this home's. For
 * root the last means every user's.
 */
struct error *hub_set_fill(struct hub_set *hubs, enum session_scope scope, pid_t pid);

/** The same for SCOPE_ALL, without watching for more: ending a watch takes the kernel 20 ms. */
struct error *hub_set_fill_once(struct hub_set *hubs);

/** Also removes those of this user's hubs that nobody uses any more. */
void hub_set_fini(struct hub_set *hubs);

/** Whether hub_set_fill() might now find more. */
bool hub_set_has_changed(struct hub_set *hubs);

/**
 * The doorbell is a futex by which a writer whose ring is filling wakes the recorder. Arm it before
 * reading the rings, so that a ring that fills meanwhile cuts the next wait short.
 */
void hub_set_arm_doorbell(struct hub_set *hubs);
void hub_set_wait(struct hub_set *hubs, uint64_t wait_ns);

/** Create a sparse file that the hub's programs can use, with `size` bytes, and map it. */
struct error *hub_link_create_file(const struct hub_link *link, const char *path, size_t size,
				   int *fd, void **mapping);
