/* Any tar archive, and any bytes in place of one: nothing but plain files in its folder comes out.
 */
#include "analysis/pack/tarball.h"
#include "base/os/files.h"
#include "trace/tree.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <zstd.h>

#define TAR_BLOCK_BYTES 512
#define CHECKSUM_OFFSET 148

/* Without a right checksum, no header would get as far as our code. */
static void mend_checksums(char *tar, size_t size)
{
	for (char *header = tar; header + TAR_BLOCK_BYTES <= tar + size;
	     header += TAR_BLOCK_BYTES) {
		unsigned sum = 0;
		memset(header + CHECKSUM_OFFSET, ' ', 8);
		for (size_t i = 0; i < TAR_BLOCK_BYTES; i++)
			sum += (uint8_t)header[i];
		snprintf(header + CHECKSUM_OFFSET, 8, "%06o", sum);
	}
}

static void write_compressed(int fd, const char *data, size_t size)
{
	size_t tar_size = size + 3 * TAR_BLOCK_BYTES, bound = ZSTD_compressBound(tar_size);
	AUTO_FREE char *tar = memcpy(xcalloc(tar_size, 1), data, size), *packed = xmalloc(bound);
	mend_checksums(tar, size + TAR_BLOCK_BYTES - 1);
	write_all(fd, packed, ZSTD_compress(packed, bound, tar, tar_size, 1));
}

static int blocks_left;

static bool is_wanted(void)
{
	return blocks_left-- > 0;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("pack", 0);
	if (size % 4)
		write_compressed(fd, data, size);
	else
		write_all(fd, data, size);
	char above[] = "/tmp/fuzz-pack-XXXXXX";
	assert(mkdtemp(above));
	AUTO_FREE char *folder = xasprintf("%s/in", above);
	assert(mkdir(folder, 0700) == 0);
	blocks_left = 16;
	error_free(tarball_extract(fd, folder, is_wanted));

	AUTO(fts_close) FTS *walk = walk_open(above, FTS_PHYSICAL | FTS_NOCHDIR);
	for (const FTSENT *entry; (entry = fts_read(walk));) {
		assert(entry->fts_info == FTS_F || entry->fts_info == FTS_D ||
		       entry->fts_info == FTS_DP);
		assert(entry->fts_level != 1 || strcmp(entry->fts_name, "in") == 0);
	}
	error_free(tree_remove(above));
	return 0;
}
