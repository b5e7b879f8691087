/* Shared memory that the command finds through a variable in its environment. */
#pragma once

#include "record/collectors/private_folder.h"

struct shared_file {
	struct private_folder *folder;
	void *bytes;
	size_t size;
};

/** Memory is put behind the first `backed_size` bytes. Close the file even if this fails. */
struct error *shared_file_create(const char *variable, size_t size, size_t backed_size,
				 struct shared_file *file);
void shared_file_close(struct shared_file *file);
