/* The body of a static probe's note: three addresses, a provider, a name and the arguments. */
#include "record/dlang/providers/process.h"

#include <assert.h>
#include <string.h>

#define SECTION_NAMES "\0.note.stapsdt"

struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Shdr sections[3];
	char names[16];
	Elf64_Nhdr note;
	char owner[8];
	char body[1024];
};

static struct image image_around(const void *body, size_t size)
{
	struct image image = {
		.header = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
					 EV_CURRENT },
			    .e_phoff = offsetof(struct image, segment),
			    .e_shoff = offsetof(struct image, sections),
			    .e_phnum = 1,
			    .e_shnum = 3,
			    .e_shstrndx = 1 },
		.segment = { .p_type = PT_LOAD, .p_filesz = UINT64_MAX },
		.sections = { [1] = { .sh_type = SHT_STRTAB,
				      .sh_offset = offsetof(struct image, names),
				      .sh_size = sizeof(SECTION_NAMES) },
			      [2] = { .sh_name = 1,
				      .sh_type = SHT_NOTE,
				      .sh_offset = offsetof(struct image, note),
				      .sh_size = offsetof(struct image, body) -
						 offsetof(struct image, note) +
						 ALIGN_UP(size, 4) } },
		.names = SECTION_NAMES,
		.note = { sizeof(image.owner), size, 3 },
		.owner = "stapsdt",
	};
	memcpy(image.body, body, size);
	return image;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	struct image image = image_around(data, MIN(size, sizeof(image.body)));
	elf_version(EV_CURRENT);
	struct probed_file file = {
		.elf = elf_memory((char *)&image, sizeof(image)),
		.module = "fuzz",
		.symbols = { &(struct file_symbol){ "total", 0x4000, .size = 8 }, 1, 0 },
	};
	assert(elf_file_section(file.elf, ".note.stapsdt"));

	struct script script = { .arena = arena_new() };
	struct description any = { .provider = "", .module = "", .function = "", .name = "" };
	offer_usdt(&(struct process_search){
		{ &script, &(struct clause){ 0 }, &any }, &file, .pid = 1 });
	vector_foreach(probe, &script.probes) {
		for (size_t i = 0; i < ARGUMENT_LIMIT; i++)
			assert((*probe)->entry.arguments[i].size <= sizeof(uint64_t));
	}
	vector_fini(&script.probes);
	map_fini(&script.probes_by_place);
	arena_free(script.arena);
	elf_end(file.elf);
	return 0;
}
