#include "analysis/facts/store/store.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/os/files.h"
#include "trace/cache_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>

#define BUFFER_BYTES (256 << 10)
#define WORD_BYTES sizeof(uint64_t)
/* What a store for later leaves free on its disk: a twentieth, up to this. */
#define MOST_RESERVED_BYTES (1ULL << 30)

void store_fini(struct store *store)
{
	auto_close(&store->fd);
	free(store->buffer);
}

uint64_t store_checksum(uint64_t offset, const void *bytes, size_t size)
{
	const uint64_t step = 0x9e3779b97f4a7c15;
	uint64_t sum = 0, salt = offset / WORD_BYTES * step, word;
	for (size_t at = 0; at < size; at += WORD_BYTES, salt += step) {
		memcpy(&word, (const char *)bytes + at, sizeof(word));
		word = (word ^ salt) * 0xd6e8feb86659fd93;
		sum += word ^ word >> 32;
	}
	return sum;
}

/* Returns why the file may not grow so much, or 0. Past its limit, the kernel would kill us. */
static int check_room(const struct store *store, size_t size)
{
	struct rlimit limit;
	struct statvfs disk;
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && store->flushed + size > limit.rlim_cur)
		return EFBIG;
	if (store->need == STORE_NEEDED || fstatvfs(store->fd, &disk) != 0)
		return 0;
	uint64_t free_bytes = disk.f_bavail * disk.f_frsize;
	if (store->need == STORE_HELPS_NOW)
		return free_bytes < store->flushed + 2 * size ? ENOSPC : 0;
	uint64_t reserved = MIN(disk.f_blocks * disk.f_frsize / 20, MOST_RESERVED_BYTES);
	return store->flushed + size > CACHE_LIMIT_BYTES || free_bytes < reserved + size ? ENOSPC
											 : 0;
}

static int write_at_end(const struct store *store, const uint8_t *bytes, size_t size)
{
	int failure = check_room(store, size);
	for (size_t done = 0; done < size && !failure;) {
		ssize_t count = pwrite(store->fd, bytes + done, size - done, store->flushed + done);
		if (count > 0)
			done += count;
		else
			failure = count ? errno : ENOSPC;
	}
	return failure;
}

static bool move_to_temporary_folder(struct store *store)
{
	AUTO_CLOSE int fd = private_unnamed(temporary_folder());
	store->is_temporary = true;
	if (fd < 0 || check_room(&(struct store){ .fd = fd, .need = store->need }, store->flushed))
		return false;
	for (off_t done = 0; (uint64_t)done < store->flushed;)
		if (sendfile(fd, store->fd, &done, store->flushed - done) <= 0)
			return false;
	return dup3(fd, store->fd, O_CLOEXEC) >= 0;
}

static void write_out(struct store *store, const uint8_t *bytes, size_t size)
{
	if (!store->os_errno)
		store->os_errno = write_at_end(store, bytes, size);
	if (store->os_errno && store->need != STORE_FOR_LATER && !store->is_temporary &&
	    move_to_temporary_folder(store))
		store->os_errno = write_at_end(store, bytes, size);
	store->checksum += store_checksum(store->flushed, bytes, size);
	store->flushed += size;
}

void store_flush(struct store *store)
{
	if (store->buffered)
		write_out(store, store->buffer, store->buffered);
	store->buffered = 0;
}

uint64_t store_append(struct store *store, const void *bytes, size_t size)
{
	uint64_t offset = store->flushed + store->buffered;
	if (size > BUFFER_BYTES - store->buffered)
		store_flush(store);
	size_t direct = size > BUFFER_BYTES ? size - size % WORD_BYTES : 0;
	if (direct)
		write_out(store, bytes, direct);
	if (size == direct)
		return offset;
	store->buffer = store->buffer ?: xmalloc(BUFFER_BYTES);
	uint8_t *room = store->buffer + store->buffered;
	store->buffered += ALIGN_UP(size - direct, WORD_BYTES);
	memset(store->buffer + store->buffered - WORD_BYTES, 0, WORD_BYTES);
	memcpy(room, (const uint8_t *)bytes + direct, size - direct);
	if (direct)
		store_flush(store);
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
