/*
 * The one way to open an ELF file with libelf, and the look-ups that its users share.
 *
 * The files are other people's programs, which may be rebuilt while we read them. So they are read
 * rather than mapped: touching a mapping of a file that has been cut short raises SIGBUS. Whether a
 * file is the one that was traced is for mapping.h and binary.h to say.
 */
#pragma once

#include "base/cleanup.h"

#include <gelf.h>
#include <stdbool.h>
#include <sys/stat.h>

/**
 * Open a path that came from a trace or a process; -1, with errno set, if that fails. Merely
 * opening a device can have an effect, so anything but a regular file is refused with ENOEXEC.
 */
int elf_file_open_path(const char *path, struct stat *status);

/**
 * NULL if it is no ELF file. Parts are read as they are asked for, so the descriptor must stay open
 * until elf_end() or elf_cntl(ELF_C_FDDONE).
 */
Elf *elf_file_read(int fd);

/** The same, for a caller that will want all its DWARF. A file too large to read is mapped. */
Elf *elf_file_read_for_dwarf(int fd);

DEFINE_AUTO(elf_end, Elf *)

/** Whether it is a 64-bit file for this CPU. `elf` may be NULL. */
bool elf_file_is_native(Elf *elf);

/** The first section with this name, or NULL. */
Elf_Scn *elf_file_section(Elf *elf, const char *name);

/** Where in the file one of its own addresses is; 0 if it is in no segment. */
uint64_t elf_file_offset_of(Elf *elf, uint64_t address);
