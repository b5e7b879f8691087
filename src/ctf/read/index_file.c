#include "ctf/read/index_file.h"

#include "base/alloc.h"
#include "base/cleanup.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define INDEX_MAGIC 0xc1f1dcc1

/* Both are big-endian. Later versions add to the end of an entry. */
struct stored_header {
	uint32_t magic, major, minor, entry_bytes;
};

struct stored_entry {
	uint64_t offset, packet_bits, content_bits, begin, end, discarded, stream_class_id;
};

struct ctf_index ctf_index_open(const char *stream_path)
{
	const char *name = strrchr(stream_path, '/');
	AUTO_FREE char *path =
		xasprintf("%.*s/index%s.idx", (int)(name - stream_path), stream_path, name);
	struct ctf_index index = { .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) };
	struct stored_header header;
	struct stat status;
	if (index.fd < 0 || fstat(index.fd, &status) != 0 ||
	    pread(index.fd, &header, sizeof(header), 0) != sizeof(header) ||
	    be32toh(header.magic) != INDEX_MAGIC || be32toh(header.major) != 1 ||
	    be32toh(header.entry_bytes) < sizeof(struct stored_entry))
		return index;
	index.entry_bytes = be32toh(header.entry_bytes);
	index.count = (status.st_size - sizeof(header)) / index.entry_bytes;
	return index;
}

void ctf_index_close(struct ctf_index *index)
{
	auto_close(&index->fd);
}

bool ctf_index_read(const struct ctf_index *index, uint64_t position, struct ctf_index_entry *entry)
{
	struct stored_entry stored;
	off_t offset = (off_t)(sizeof(struct stored_header) + position * index->entry_bytes);
	if (position >= index->count ||
	    pread(index->fd, &stored, sizeof(stored), offset) != sizeof(stored))
		return false;
	*entry = (struct ctf_index_entry){ be64toh(stored.offset), be64toh(stored.begin) };
	return true;
}

bool ctf_index_outruns(const char *stream_path, uint64_t size)
{
	AUTO_INDEX struct ctf_index index = ctf_index_open(stream_path);
	struct ctf_index_entry last;
	return ctf_index_read(&index, index.count - 1, &last) && last.offset >= size;
}
