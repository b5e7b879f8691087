#include "inprocess/ring/slots/slots.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

void *slots_join(const char *variable, size_t size)
{
	const char *path = secure_getenv(variable);
	AUTO_CLOSE int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	struct stat file;
	if (fd < 0 || fstat(fd, &file) < 0 || file.st_size < (off_t)size)
		return NULL;
	void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return shared == MAP_FAILED ? NULL : shared;
}

int slot_take(uint32_t *states, int count, enum slot_state state)
{
	for (int i = 0; i < count; i++) {
		uint32_t found = __atomic_load_n(&states[i], __ATOMIC_RELAXED);
		if (found == state &&
		    __atomic_compare_exchange_n(&states[i], &found, SLOT_TAKEN, false,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			return i;
	}
	return -1;
}

int slots_in_state(const uint32_t *states, int count, enum slot_state state)
{
	int found = 0;
	for (int i = 0; i < count; i++)
		found += __atomic_load_n(&states[i], __ATOMIC_RELAXED) == state;
	return found;
}
