#include "analysis/facts/store.h"

#include "base/alloc.h"
#include "base/cleanup.h"

#include <errno.h>
#include <string.h>

#define BUFFER_BYTES (256 << 10)

void store_fini(struct store *store)
{
	auto_close(&store->fd);
	free(store->buffer);
}

static void write_out(struct store *store, const uint8_t *bytes, size_t size)
{
	for (size_t done = 0; done < size && !store->os_errno;) {
		ssize_t count = pwrite(store->fd, bytes + done, size - done, store->flushed + done);
		if (count > 0)
			done += count;
		else
			store->os_errno = count ? errno : ENOSPC;
	}
	store->flushed += size;
}

void store_flush(struct store *store)
{
	write_out(store, store->buffer, store->buffered);
	store->buffered = 0;
}

uint64_t store_append(struct store *store, const void *bytes, size_t size)
{
	uint64_t offset = store->flushed + store->buffered;
	if (size > BUFFER_BYTES - store->buffered)
		store_flush(store);
	if (size > BUFFER_BYTES) {
		write_out(store, bytes, size);
	} else if (size) {
		store->buffer = store->buffer ?: xmalloc(BUFFER_BYTES);
		memcpy(store->buffer + store->buffered, bytes, size);
		store->buffered += size;
	}
	return offset;
}

uint8_t *store_read(struct store *store, uint64_t offset, size_t size)
{
	uint8_t *bytes = xmalloc(size + STORE_SLACK);
	memset(bytes + size, 0, STORE_SLACK);
	uint64_t into_buffer = offset - store->flushed;
	if (into_buffer < store->buffered && size <= store->buffered - into_buffer)
		return memcpy(bytes, store->buffer + into_buffer, size);
	ssize_t count = pread(store->fd, bytes, size, (off_t)offset);
	if (count == (ssize_t)size)
		return bytes;
	store->os_errno = store->os_errno ?: count < 0 ? errno : EIO;
	return memset(bytes, 0, size);
}
