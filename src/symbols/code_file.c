#include "symbols/code_file.h"

#include "base/vector.h"
#include "symbols/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

/* .eh_frame_hdr, in the one encoding that linkers write. Starts count from the section's. */
struct function_index {
	uint8_t version, frame_encoding, count_encoding, entry_encoding;
	int32_t frame;
	uint32_t count;
	struct {
		int32_t start, description;
	} entries[];
};

struct code_file {
	Elf *elf;
	Dwarf *dwarf; /* only for a .debug_frame */
	Dwarf_CFI *eh_frame, *debug_frame;
	VECTOR(GElf_Phdr) segments;
	const struct function_index *index;
	uint64_t index_address, init_address, fini_address;
	const void *build_id;
	ssize_t build_id_size;
};

void code_file_free(struct code_file *file)
{
	dwarf_cfi_end(file->eh_frame);
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	vector_fini(&file->segments);
	free(file);
}

/* Zeroed if the file has no such section. */
static GElf_Shdr header_of(const struct code_file *file, const char *name)
{
	GElf_Shdr header = { 0 };
	gelf_getshdr(elf_file_section(file->elf, name), &header);
	return header;
}

static void read_index(struct code_file *file)
{
	const Elf_Data *data = elf_rawdata(elf_file_section(file->elf, ".eh_frame_hdr"), NULL);
	const struct function_index *index = data ? data->d_buf : NULL;
	if (index && data->d_size >= sizeof(*index) && index->version == 1 &&
	    index->count_encoding == DW_EH_PE_udata4 &&
	    index->entry_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
	    index->count <= (data->d_size - sizeof(*index)) / sizeof(*index->entries)) {
		file->index = index;
		file->index_address = header_of(file, ".eh_frame_hdr").sh_addr;
	}
}

/*
 * A compressed .debug_frame is left unread, since libdw would inflate all the DWARF with it. Go's
 * is compressed, but Go's code has frame pointers.
 */
static void read_debug_frame(struct code_file *file)
{
	GElf_Shdr header = header_of(file, ".debug_frame");
	if (header.sh_size && !(header.sh_flags & SHF_COMPRESSED)) {
		file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
		file->debug_frame = dwarf_getcfi(file->dwarf);
	}
}

struct code_file *code_file_read(int fd)
{
	AUTO(code_file_free) struct code_file *file = NEW(struct code_file);
	file->elf = elf_file_read(fd);
	if (!elf_file_is_native(file->elf))
		return NULL;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			vector_push(&file->segments, segment);
	if (!file->segments.count)
		return NULL;
	file->build_id_size = dwelf_elf_gnu_build_id(file->elf, &file->build_id);
	file->eh_frame = dwarf_getcfi_elf(file->elf);
	file->init_address = header_of(file, ".init").sh_addr;
	file->fini_address = header_of(file, ".fini").sh_addr;
	read_index(file);
	read_debug_frame(file);
	elf_cntl(file->elf, ELF_C_FDDONE);
	return TAKE(file);
}

size_t code_file_build_id(const struct code_file *file, const uint8_t **id)
{
	*id = file->build_id;
	return MAX(file->build_id_size, 0);
}

uint64_t code_file_address(const struct code_file *file, const struct mapping *mapping,
			   uint64_t address)
{
	uint64_t offset = address - mapping->start;
	if (mapping->is_whole_object)
		return offset + file->segments.items->p_vaddr - file->segments.items->p_offset;
	offset += mapping->file_offset;
	vector_foreach(segment, &file->segments)
		if (offset - segment->p_offset < segment->p_filesz)
			return offset - segment->p_offset + segment->p_vaddr;
	return offset;
}

const struct unwind_rule *code_file_rule(const struct code_file *file, struct arena *arena,
					 uint64_t address)
{
	// These have no tables, and are where a new library takes its first page faults.
	if (address == file->init_address || address == file->fini_address)
		return unwind_rule_at_entry(arena);
	return unwind_rule_compile(arena, file->eh_frame, address)
		       ?: unwind_rule_compile(arena, file->debug_frame, address);
}

uint64_t code_file_function_start(const struct code_file *file, uint64_t address)
{
	uint64_t found = address;
	for (size_t low = 0, high = file->index ? file->index->count : 0; low < high;) {
		size_t middle = low + (high - low) / 2;
		uint64_t start = file->index_address + file->index->entries[middle].start;
		if (start <= address) {
			found = start;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found;
}

uint64_t code_file_function_end(const struct code_file *file, uint64_t start)
{
	uint64_t end = start;
	while (file->index && code_file_function_start(file, end) == start) {
		AUTO_FREE Dwarf_Frame *frame = NULL;
		Dwarf_Addr row_end = 0;
		if (dwarf_cfi_addrframe(file->eh_frame, end, &frame) == 0)
			dwarf_frame_info(frame, NULL, &row_end, NULL);
		if (row_end <= end)
			break;
		end = row_end;
	}
	return end;
}
