/* From a metadata file to its text. LTTng cuts the text into packets, at any byte. */
#include "base/cursor.h"
#include "ctf/metadata/metadata_build.h"

#include <errno.h>
#include <fcntl.h>

#define PACKET_MAGIC 0x75d11d57

struct __attribute__((packed)) metadata_packet_header {
	uint32_t magic;
	uint8_t uuid[16];
	uint32_t checksum;
	uint32_t content_bits;
	uint32_t packet_bits;
	uint8_t compression, encryption, checksum_scheme;
	uint8_t major, minor;
};

/* CTF 2 adds three reserved bytes and the header's own size. */
#define CTF2_HEADER_BYTES (sizeof(struct metadata_packet_header) + 3 + 4)

static bool is_packet_magic(uint32_t word)
{
	return word == PACKET_MAGIC || word == __builtin_bswap32(PACKET_MAGIC);
}

static struct error *unpack_packet(struct cursor *file, struct text *text)
{
	struct cursor packet = *file;
	struct metadata_packet_header header = cursor_read(&packet, struct metadata_packet_header);
	if (packet.overrun || !header.magic) {
		file->at = file->end; // the parser will notice if text is missing
		return NULL;
	}
	if (!is_packet_magic(header.magic))
		return corrupt("bad magic number 0x%08x", header.magic);
	if (header.compression || header.encryption)
		return corrupt("compressed or encrypted metadata is not supported");

	bool is_swapped = header.magic != PACKET_MAGIC;
	size_t content =
		(is_swapped ? __builtin_bswap32(header.content_bits) : header.content_bits) / 8;
	size_t size = (is_swapped ? __builtin_bswap32(header.packet_bits) : header.packet_bits) / 8;
	size_t header_size = header.major == 2 ? CTF2_HEADER_BYTES : sizeof(header);
	if (content < header_size || size < content)
		return corrupt("claims %zu bytes of content in %zu bytes", content, size);

	content = MIN(content, cursor_remaining(file));
	if (content > header_size)
		text_append(text, file->at + header_size, content - header_size);
	file->at += MIN(size, cursor_remaining(file));
	return NULL;
}

struct error *ctf_metadata_unpack(const void *bytes, size_t size, struct text *text)
{
	struct cursor file = cursor_over(bytes, size), start = file;
	bool has_packets = is_packet_magic(cursor_read(&start, uint32_t));
	text_append(text, bytes, has_packets ? 0 : size);
	while (has_packets && cursor_remaining(&file)) {
		struct error *err = unpack_packet(&file, text);
		if (err)
			return error_wrap(err, "packet at byte %zu",
					  size - cursor_remaining(&file));
	}
	return NULL;
}

struct error *ctf_metadata_read(const char *path, struct text *text)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	if (size < 0)
		return error_os(errno, "opening %s", path);
	if (size > CTF_MAX_METADATA_BYTES)
		return corrupt("%s: larger than the limit of %d MiB", path,
			       CTF_MAX_METADATA_BYTES >> 20);

	AUTO_FREE char *bytes = xmalloc(size + 1);
	ssize_t length = pread(fd, bytes, size, 0);
	if (length < 0)
		return error_os(errno, "reading %s", path);
	struct error *err = ctf_metadata_unpack(bytes, length, text);
	return err ? error_wrap(err, "%s", path) : NULL;
}
