/* Creates shared memory that a helper in the command finds through an environment variable. */
#pragma once

#include "record/collectors/private_folder.h"

struct shared_file {
	struct private_folder *folder;
	void *bytes;
	size_t size;
};

/** The first `backed_size` bytes are allocated at once. Close the file even if this fails. */
struct error *shared_file_create(const char *variable, size_t size, size_t backed_size,
				 struct shared_file *file);
void shared_file_close(struct shared_file *file);
