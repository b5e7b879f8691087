#include "ctf/write/stream_file.h"

#include "base/os/files.h"

#include <endian.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct stream_block *stream_block_new(size_t capacity)
{
	struct stream_block *block = NEW(struct stream_block);
	block->capacity = capacity;
	block->bytes = xmalloc(capacity + DIRECT_ALIGNMENT);
	return block;
}

/* A disk takes one huge page in one piece, which costs half as much as 512 small ones. */
struct stream_block *stream_block_new_huge(void)
{
	uint8_t *mapping = mmap(NULL, 2 * HUGE_BLOCK_SIZE, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mapping == MAP_FAILED)
		return NULL;
	size_t before = -(uintptr_t)mapping % HUGE_BLOCK_SIZE;
	if (before)
		munmap(mapping, before);
	munmap(mapping + before + HUGE_BLOCK_SIZE, HUGE_BLOCK_SIZE - before);
	madvise(mapping + before, HUGE_BLOCK_SIZE, MADV_HUGEPAGE);
	madvise(mapping + before, HUGE_BLOCK_SIZE, MADV_POPULATE_WRITE);

	struct stream_block *block = NEW(struct stream_block);
	block->bytes = mapping + before;
	block->capacity = HUGE_BLOCK_SIZE - DIRECT_ALIGNMENT;
	block->is_huge = true;
	return block;
}

void stream_block_free(struct stream_block *block)
{
	if (block->is_huge)
		munmap(block->bytes, HUGE_BLOCK_SIZE);
	else
		free(block->bytes);
	vector_fini(&block->entries);
	free(block);
}

/* `file_count` is as in a journal. */
static char *name_of(const char *channel_name, uint64_t stream_number, uint64_t file_count,
		     bool is_index)
{
	char number[24] = "";
	if (file_count)
		snprintf(number, sizeof(number), "_%" PRIu64, file_count - 1);
	return xasprintf("%s%s_%" PRIu64 "%s%s", is_index ? "index/" : "", channel_name,
			 stream_number, number, is_index ? ".idx" : "");
}

static char *file_name(const struct stream_file *file, uint64_t file_number, bool is_index)
{
	return name_of(file->files.channel_name, file->stream_number,
		       file->files.size_limit ? file_number + 1 : 0, is_index);
}

/* A journal is read after its writer has died, so only the compiler could reorder the stores. */
static void announce_write(const struct stream_file *file, size_t size,
			   struct stream_bookmark bookmark)
{
	volatile struct stream_journal *journal = file->journal;
	if (!journal)
		return;
	journal->next = bookmark;
	journal->stream_number = file->stream_number;
	journal->file_count = file->files.size_limit ? file->number + 1 : 0;
	journal->begin = file->size;
	journal->end = file->size + size;
}

void stream_file_skip_to(struct stream_file *file, struct stream_bookmark bookmark)
{
	volatile struct stream_journal *journal = file->journal;
	if (!journal)
		return;
	journal->saved = bookmark;
	journal->end = 0;
	file->saved_position = bookmark.position;
}

struct stream_bookmark stream_journal_settle(struct stream_journal *journal, const char *folder,
					     const char *channel_name, bool may_repair)
{
	struct stream_journal last = *journal;
	if (!last.end)
		return last.saved;
	AUTO_FREE char *name = name_of(channel_name, last.stream_number, last.file_count, false);
	AUTO_FREE char *index_name =
		name_of(channel_name, last.stream_number, last.file_count, true);
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_FREE char *index = xasprintf("%s/%s", folder, index_name);
	struct stat file;
	bool exists = lstat(path, &file) == 0 && S_ISREG(file.st_mode);
	bool is_whole = exists && (uint64_t)file.st_size >= last.end;
	if (may_repair && exists) {
		private_remove(index); // it may lack the last packets, and readers can do without
		AUTO_CLOSE int fd = private_open(AT_FDCWD, path, O_WRONLY | O_NONBLOCK);
		if (!is_whole && (uint64_t)file.st_size >= last.begin)
			(void)!(last.begin ? ftruncate(fd, (off_t)last.begin)
					   : private_remove(path));
	}
	return is_whole ? last.next : last.saved;
}

static void begin_next_file(struct stream_file *file)
{
	file->size = file->index_size = 0;
	file->number++;
	if (!file->files.count_limit || file->number < file->files.count_limit)
		return;
	for (int is_index = 0; is_index < 2; is_index++) {
		AUTO_FREE char *oldest =
			file_name(file, file->number - file->files.count_limit, is_index);
		trace_writer_truncate(file->trace, oldest, 0);
	}
}

static bool write_index(struct stream_file *file, struct stream_block *const *blocks, int count,
			uint64_t offset)
{
	AUTO_FREE char *name = file_name(file, file->number, true);
	AUTO_TEXT struct text bytes = { 0 };
	struct layout_index_header header = { htobe32(LAYOUT_INDEX_MAGIC), htobe32(1), htobe32(1),
					      htobe32(sizeof(struct layout_index_entry)) };
	if (!file->index_size)
		text_append(&bytes, &header, sizeof(header));
	for (int i = 0; i < count; offset += blocks[i++]->size) {
		vector_foreach(entry, &blocks[i]->entries) {
			entry->offset = htobe64(offset + entry->offset);
			text_append(&bytes, entry, sizeof(*entry));
		}
	}
	return trace_writer_append(file->trace, name, &file->index_size,
				   &(struct iovec){ bytes.bytes, bytes.length }, 1, false);
}

void stream_file_write(struct stream_file *file, struct stream_block *const *blocks, int count,
		       bool is_direct)
{
	struct iovec parts[BLOCKS_AT_ONCE];
	uint64_t size = 0, events = 0;
	for (int i = 0; i < count; i++) {
		parts[i] = (struct iovec){ blocks[i]->bytes, blocks[i]->size };
		size += blocks[i]->size;
		events += blocks[i]->events;
	}
	if (!file->has_failed && file->files.size_limit && file->size &&
	    file->size + size > file->files.size_limit)
		begin_next_file(file);
	AUTO_FREE char *name = file_name(file, file->number, false);
	uint64_t old_size = file->size;
	trace_writer_flush(file->trace);
	announce_write(file, size, blocks[count - 1]->bookmark);
	file->has_failed = file->has_failed || !trace_writer_append(file->trace, name, &file->size,
								    parts, count, is_direct);
	if (!file->has_failed && !write_index(file, blocks, count, old_size)) {
		file->has_failed = true;
		file->size = old_size;
		trace_writer_truncate(file->trace, name, old_size);
	}
	if (!file->has_failed) {
		file->written_events += events;
		file->written_bytes += size;
	}
	stream_file_skip_to(file, blocks[count - 1]->bookmark);
	for (int i = 0; i < count; i++)
		blocks[i]->size = blocks[i]->events = blocks[i]->entries.count = 0;
}

int stream_file_open(const struct stream_file *file)
{
	AUTO_FREE char *name = file_name(file, file->number, false);
	return trace_writer_open(file->trace, name, 0);
}
