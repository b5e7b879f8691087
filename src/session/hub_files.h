/*
 * The shared memory of one recording: a folder in /dev/shm with a hub and its channel's rings.
 *
 * Anyone who knows the files' random name may use them, so a child that changes user is still
 * traced; only its ancestors' environment holds the name. The recorder holds a lock on the folder
 * and removes it. If it is killed, the user's next recording finds the lock free and does so.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "ring/hub.h"

#define SHARED_MEMORY "/dev/shm"

struct hub_files {
	char *folder_path;
	int folder;
	char *name; /* what HUB_VARIABLE holds */
	struct hub *hub;
	char *rings_path;
	uint8_t *rings;
	size_t rings_size;
};

/** The calling thread becomes the hub's recorder, until it closes the files or dies. */
struct error *hub_files_create(enum hub_clock clock, struct hub_files **out);
void hub_files_close(struct hub_files *files);
DEFINE_AUTO(hub_files_close, struct hub_files *)

/** Open channel 0, with rules that take the events that match any of the patterns. */
struct error *hub_files_open_channel(struct hub_files *files, struct ring_geometry geometry,
				     uint32_t flags, const string_vector *patterns);
