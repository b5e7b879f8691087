#include "analysis/parquet/file.h"

#include "base/hash.h"

#include <errno.h>
#include <inttypes.h>

#define OPEN_FILE_LIMIT 48

/* With a hash and the suffix, this is within the 255 bytes that file systems allow. */
#define NAME_LIMIT_BYTES 200

#define COPY_BYTES (1 << 20)

void parquet_file_fini(struct parquet_file *file)
{
	auto_draft_free(&file->draft);
	vector_fini(&file->groups);
	free(file->path);
}

char *parquet_file_name(const char *table)
{
	struct text name = { 0 };
	for (const char *at = table; *at; at++) {
		bool is_plain = (*at >= 'a' && *at <= 'z') || (*at >= 'A' && *at <= 'Z') ||
				(*at >= '0' && *at <= '9') ||
				strchr(at > table ? "_:.-" : "_", *at);
		text_printf(&name, is_plain ? "%c" : "%%%02X", (uint8_t)*at);
	}
	if (!name.length || name.length > NAME_LIMIT_BYTES) {
		name.length = MIN(name.length, NAME_LIMIT_BYTES);
		text_printf(&name, "~%016" PRIx64, hash_add_text(0, table));
	}
	text_printf(&name, PARQUET_SUFFIX);
	return name.bytes;
}

bool parquet_file_is_ours(const char *path)
{
	if (!S_ISREG(link_status(AT_FDCWD, path).st_mode))
		return false;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd >= 0 && footer_is_ours(fd);
}

/* The user named only the folder. The file's name comes from the trace, which is not trusted. */
struct error *parquet_file_check_name(const struct parquet_file *file)
{
	if (!link_status(AT_FDCWD, file->path).st_mode || parquet_file_is_ours(file->path))
		return NULL;
	return error_new(
		ERROR_FAILED,
		"%s is not from an earlier export, so it is not replaced; move it, or name "
		"another folder",
		file->path);
}

static struct error *write_bytes(struct parquet_file *file, const void *bytes, size_t size)
{
	return write_all(draft_fd(file->draft), bytes, size)
		       ? NULL
		       : error_os(errno, "writing %s", file->path);
}

static struct error *open_draft(struct parquet_file *file)
{
	TRY(draft_open(AT_FDCWD, file->path, FILE_REPLACE | FILE_OUTPUT, &file->draft));
	file->set->open_count++;
	return write_bytes(file, PARQUET_MAGIC, strlen(PARQUET_MAGIC));
}

struct error *parquet_file_add_group(struct parquet_file *file, const struct text *pages,
				     const struct column_chunk *chunks, uint32_t row_count)
{
	struct spill *spill = &file->set->spill;
	if (!file->groups.count && file->set->open_count < OPEN_FILE_LIMIT)
		TRY(open_draft(file));
	AUTO_TEXT struct text entry = { 0 };
	footer_put_group(&entry, file->schema, chunks, row_count,
			 strlen(PARQUET_MAGIC) + file->page_bytes);
	vector_push(&file->groups, (struct spilled_group){ spill_size(spill), entry.length,
							   file->draft ? 0 : pages->length });
	file->page_bytes += pages->length;
	file->row_count += row_count;
	TRY(spill_append(spill, entry.bytes, entry.length));
	return file->draft ? write_bytes(file, pages->bytes, pages->length)
			   : spill_append(spill, pages->bytes, pages->length);
}

/* Append a part of the spill to `pending`, and write that out once it is large. */
static struct error *copy_spilled(struct parquet_file *file, struct text *pending, uint64_t offset,
				  size_t size)
{
	TRY(spill_read(&file->set->spill, offset, text_room(pending, size), size));
	pending->length += size;
	if (pending->length < COPY_BYTES)
		return NULL;
	TRY(write_bytes(file, pending->bytes, pending->length));
	pending->length = 0;
	return NULL;
}

struct error *parquet_file_finish(struct parquet_file *file)
{
	TRY(parquet_file_check_name(file));
	if (!file->draft)
		TRY(open_draft(file));
	AUTO_TEXT struct text pending = { 0 };
	vector_foreach(group, &file->groups)
		TRY(copy_spilled(file, &pending, group->offset + group->entry_bytes,
				 group->page_bytes));

	size_t start = pending.length;
	footer_put_head(&pending, file->schema, file->row_count, file->groups.count);
	uint64_t footer_bytes = pending.length - start;
	vector_foreach(group, &file->groups) {
		TRY(copy_spilled(file, &pending, group->offset, group->entry_bytes));
		footer_bytes += group->entry_bytes;
	}
	struct error *err = footer_put_tail(&pending, file->schema, footer_bytes);
	if (err)
		return error_wrap(err, "writing %s", file->path);
	TRY(write_bytes(file, pending.bytes, pending.length));
	TRY(draft_commit(file->draft));
	draft_free(TAKE(file->draft));
	return NULL;
}
