/*
 * What /proc says of the processes that have a hub mapped. The recorder reads their libraries and
 * open files from outside, so that a program needs no thread of ours to answer for a state dump.
 */
#pragma once

#include "base/arena.h"
#include "inprocess/ring/objects.h"
#include "record/recorder/user/hub_link.h"

/* A mapping that starts at a file's first byte. */
struct file_mapping {
	uint64_t address;
	dev_t device;
	ino_t inode;
	const char *path;
	uint64_t size;
	bool has_access;
};

typedef VECTOR(struct file_mapping) mapping_vector;

struct error *process_mappings(struct arena *arena, pid_t pid, mapping_vector *mappings);

/** The home's hub that a process has mapped, of whichever release. `path` is NULL if none. */
struct file_mapping process_home_hub(struct arena *arena, pid_t pid);

struct program_object {
	struct loaded_object loaded;
	uint64_t key;
};

struct open_file {
	int fd;
	const char *name;
};

/* All of it is in the arena that it was read into. */
struct program {
	pid_t pid;
	uid_t uid;
	gid_t gid;
	pid_t own_pid; /* as it knows itself */
	pid_t parent;
	char name[16];
	uint32_t namespaces[8]; /* as in struct identity */
	const char *executable;
	struct program_object *objects;
	size_t object_count;
	struct open_file *files;
	size_t file_count;
};

typedef VECTOR(struct program) program_vector;

/** By pid. Those that we may not look into, and other recorders, are left out. */
void programs_using(const struct hub_link *hub, struct arena *arena, program_vector *programs);

struct program program_copy(struct arena *arena, const struct program *program);

/** Its ids, name and namespaces, and no more. */
struct program process_describe(pid_t pid);

/** 0 if there is none, or no such process. */
pid_t process_parent(pid_t pid);
