/* The code of a function and of its cold part, as a program's file might have them. */
#include "record/dlang/returns/exits.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	uint8_t code[1024];
};

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	struct image image = {
		.header = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
					 EV_CURRENT },
			    .e_phoff = offsetof(struct image, segment),
			    .e_phnum = 1 },
		.segment = { .p_type = PT_LOAD, .p_filesz = sizeof(image) },
	};
	size = MIN(size, sizeof(image.code));
	memcpy(image.code, data, size);
	AUTO_CLOSE int fd = memfd_create("code", MFD_CLOEXEC);
	ssize_t written = write(fd, &image, sizeof(image));
	assert(written == sizeof(image));

	uint64_t start = offsetof(struct image, code), cold_size = size / 4;
	struct file_symbol symbols[] = {
		{ "f", start, size - cold_size, .is_function = true },
		{ "f.cold", start + size - cold_size, cold_size, .is_function = true },
	};
	elf_version(EV_CURRENT);
	struct probed_file file = { fd, elf_memory((char *)&image, sizeof(image)),
				    .symbols = { symbols, ARRAY_SIZE(symbols), 0 } };
	struct function_exits exits;
	function_exits_find(&file, go_function_entry(&file, start), &exits);
	// A symbol of size 0 does not say where it ends, so its code may run to the end of the
	// file.
	uint64_t end = size ? start + size : sizeof(image);
	vector_foreach(exit, &exits.instructions) {
		assert(exit->address >= start && exit->end <= end);
		assert(exit->flow == FLOW_RETURN || exit->flow == FLOW_JUMP);
	}
	function_exits_fini(&exits);
	elf_end(file.elf);
	return 0;
}
