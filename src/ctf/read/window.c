#include "ctf/read/window.h"

#include "ctf/read/decode.h"
#include "ctf/read/reader.h"

#include <errno.h>
#include <string.h>

/* One huge event must not leave its stream holding that much memory. */
#define MAX_SPARE_BYTES (1 << 20)

static _Atomic uint64_t failed_reads;

uint64_t ctf_failed_reads(void)
{
	return failed_reads;
}

struct error *ctf_count_failure(struct error *err)
{
	if (err && err->kind == ERROR_OS)
		failed_reads++;
	return err;
}

void ctf_window_fini(struct ctf_window *window)
{
	free(window->bytes);
	*window = (struct ctf_window){ 0 };
}

static struct error *read_exactly(struct ctf_source *source, uint64_t offset, uint8_t *bytes,
				  size_t size)
{
	AUTO_CLOSE int fd = -1;
	TRY(ctf_source_open(source, &fd));
	for (size_t done = 0; done < size;) {
		ssize_t count = pread(fd, bytes + done, size - done, (off_t)(offset + done));
		if (count < 0)
			return error_os(errno, "reading the file");
		if (count == 0)
			return error_new(ERROR_FAILED, "the file has become shorter");
		done += count;
	}
	return NULL;
}

struct error *ctf_window_load(struct ctf_window *window, struct ctf_source *source, uint64_t offset,
			      size_t size, const struct ctf_window *nearby)
{
	if (!window->bytes || size > window->capacity ||
	    size + MAX_SPARE_BYTES < window->capacity) {
		free(window->bytes);
		window->bytes = malloc(size + CTF_PADDING_BYTES);
		window->capacity = size;
	}
	window->source = source;
	window->offset = offset;
	window->length = 0;
	if (!window->bytes)
		return ctf_count_failure(error_os(ENOMEM, "reading %zu bytes at once", size));
	memset(window->bytes + size, 0, CTF_PADDING_BYTES);
	if (nearby && size && ctf_window_holds(nearby, source, offset) >= size)
		memcpy(window->bytes, nearby->bytes + (offset - nearby->offset), size);
	else
		TRY(ctf_count_failure(read_exactly(source, offset, window->bytes, size)));
	window->length = size;
	return NULL;
}

void ctf_window_extend(struct ctf_window *window, const struct ctf_window *from, uint64_t end)
{
	uint64_t offset = window->offset + window->length;
	size_t size = ctf_window_holds(from, window->source, offset);
	if (!size || end <= offset)
		return;
	size = MIN(size, end - offset);
	if (window->length + size > window->capacity) {
		window->capacity = (window->length + size) * 3 / 2;
		window->bytes =
			xreallocarray(window->bytes, window->capacity + CTF_PADDING_BYTES, 1);
	}
	memset(mempcpy(window->bytes + window->length, from->bytes + (offset - from->offset), size),
	       0, CTF_PADDING_BYTES);
	window->length += size;
}
