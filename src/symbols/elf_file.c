#include "symbols/elf_file.h"

#include "arch/arch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define READ_SIZE_LIMIT (64 << 20)

int elf_file_open_path(const char *path, struct stat *status)
{
	if (stat(path, status) != 0)
		return -1;
	errno = ENOEXEC;
	return S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

static Elf *begin(int fd, Elf_Cmd how)
{
	elf_version(EV_CURRENT);
	AUTO(elf_end) Elf *elf = elf_begin(fd, how, NULL);
	return elf_kind(elf) == ELF_K_ELF ? TAKE(elf) : NULL;
}

Elf *elf_file_read(int fd)
{
	return begin(fd, ELF_C_READ);
}

Elf *elf_file_read_for_dwarf(int fd)
{
	bool is_large = lseek(fd, 0, SEEK_END) > READ_SIZE_LIMIT;
	return begin(fd, is_large ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ);
}

bool elf_file_is_native(Elf *elf)
{
	GElf_Ehdr header;
	return gelf_getehdr(elf, &header) && header.e_machine == ARCH_ELF_MACHINE &&
	       gelf_getclass(elf) == ELFCLASS64;
}

Elf_Scn *elf_file_section(Elf *elf, const char *name)
{
	size_t names = 0;
	elf_getshdrstrndx(elf, &names);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    strcmp(elf_strptr(elf, names, header.sh_name) ?: "", name) == 0)
			return section;
	return NULL;
}

uint64_t elf_file_offset_of(Elf *elf, uint64_t address)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	return 0;
}
