#include "symbols/binary.h"

#include "base/arena.h"
#include "base/id_map.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/elf_file.h"
#include "symbols/extents.h"
#include "symbols/source_map.h"

#include <ctype.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

struct binary {
	Dwfl *session;
	Dwfl_Module *module;
	Dwarf_Addr first_address;
	Dwarf_Addr dwarf_bias;
	struct source_map *source_map;
	extent_vector functions;
	struct id_map symbols[2]; /* by offset: of plain addresses, and of return addresses */
	struct arena *arena;
};

void binary_close(struct binary *binary)
{
	dwfl_end(binary->session);
	vector_fini(&binary->functions);
	if (binary->source_map)
		source_map_free(binary->source_map);
	id_map_fini(&binary->symbols[0]);
	id_map_fini(&binary->symbols[1]);
	arena_free(binary->arena);
	free(binary);
}

/* libdw's own look-up scans the whole table each time, and guesses past the end of a function. */
static void index_functions(struct binary *binary)
{
	int count = dwfl_module_getsymtab(binary->module);
	for (int i = 1; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr start;
		const char *name = dwfl_module_getsym_info(binary->module, i, &symbol, &start, NULL,
							   NULL, NULL);
		if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_size)
			continue;
		// Of aliases, prefer `write` to `__libc_write`, and `raise` to the weak `gsignal`.
		int binding = GELF_ST_BIND(symbol.st_info);
		int rank = 4 * (name[0] != '_') + (binding != STB_LOCAL) + (binding == STB_GLOBAL);
		vector_push(&binary->functions, (struct extent){ start, start + symbol.st_size,
								 .name = name, .rank = rank });
	}
	extents_sort(&binary->functions);
}

/*
 * libdw inflates every compressed section as it opens a file, which is most of what naming costs.
 * Those that say where variables are kept are large, and we never ask.
 */
static void hide_variable_locations(struct binary *binary)
{
	static const char *const names[] = { ".debug_loc", ".debug_loclists" };
	// The symbol table is in the same file as the DWARF, if there is any.
	Elf *elf = NULL;
	dwfl_module_getsym_info(binary->module, 1, &(GElf_Sym){ 0 }, &(GElf_Addr){ 0 }, NULL, &elf,
				NULL);
	for (size_t i = 0; elf && i < ARRAY_SIZE(names); i++) {
		Elf_Scn *section = elf_file_section(elf, names[i]);
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header))
			continue;
		header.sh_type = SHT_NOBITS;
		gelf_update_shdr(section, &header);
	}
}

/* Reads all that will be needed, so the descriptor may then be closed. */
static void index_all(struct binary *binary)
{
	index_functions(binary);
	hide_variable_locations(binary);
	binary->source_map = source_map_new(
		dwfl_module_getdwarf(binary->module, &binary->dwarf_bias), binary->arena);
	elf_cntl(dwfl_module_getelf(binary->module, &(GElf_Addr){ 0 }), ELF_C_FDDONE);
}

static struct error *check_identity(const struct binary *binary, const struct stat *status,
				    const struct binary_identity *identity)
{
	const unsigned char *id;
	int size = MAX(dwfl_module_build_id(binary->module, &id, &(GElf_Addr){ 0 }), 0);
	if (identity->has_build_id && !identity->build_id_size)
		return error_new(ERROR_FAILED, "the trace lacks its build id");
	if (size != identity->build_id_size || (size && memcmp(id, identity->build_id, size) != 0))
		return error_new(ERROR_FAILED,
				 "its build id is not that of the file that was traced");
	int64_t changed_ns = status->st_ctim.tv_sec * (int64_t)NS_PER_SEC + status->st_ctim.tv_nsec;
	if (!size && changed_ns > identity->loaded_ns)
		return error_new(ERROR_FAILED,
				 "it has no build id, and has changed since it was traced");
	return NULL;
}

/* Hands libdw the file that read_elf() has opened, and has left in the module's user data. */
static int take_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf)
{
	(void)module;
	(void)base;
	*elf = TAKE(*data);
	*path = xstrdup(name);
	return -1;
}

/* libdw's usual search ends at a debuginfod server, for which a recording cannot wait. */
static int find_local_debug_file(Dwfl_Module *module, void **data, const char *name,
				 Dwarf_Addr base, const char *path, const char *link, GElf_Word crc,
				 char **found)
{
	__typeof__(dwfl_standard_find_debuginfo) *find = dwfl_build_id_find_debuginfo;
	const char *const places[] = { "", ".debug/" };
	for (size_t i = 0; i < ARRAY_SIZE(places) && link; i++) {
		AUTO_FREE char *beside =
			xasprintf("%.*s%s%s", (int)(basename(name) - name), name, places[i], link);
		if (access(beside, R_OK) == 0)
			find = dwfl_standard_find_debuginfo;
	}
	return find(module, data, name, base, path, link, crc, found);
}

/* Where its first segment would lie if it were not moved. */
static uint64_t link_address(Elf *elf)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			return segment.p_vaddr & -segment.p_align;
	return 0;
}

static const Dwfl_Callbacks local_search = { .find_elf = take_elf,
					     .find_debuginfo = find_local_debug_file };
static const Dwfl_Callbacks full_search = { .find_elf = take_elf,
					    .find_debuginfo = dwfl_standard_find_debuginfo };

/* NULL if it is no ELF file. `search` says where to look for a separate debug file. */
static struct binary *read_elf(int fd, const char *path, const Dwfl_Callbacks *search)
{
	AUTO(binary_close) struct binary *binary = NEW(struct binary);
	binary->arena = arena_new();
	binary->session = dwfl_begin(search);
	Elf *elf = elf_file_read_for_dwarf(fd);
	if (!elf)
		return NULL;
	binary->first_address = link_address(elf);
	binary->module =
		dwfl_report_module(binary->session, path, binary->first_address, UINT64_MAX);
	void **data;
	dwfl_module_info(binary->module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
	*data = elf;
	if (dwfl_report_end(binary->session, NULL, NULL) != 0 ||
	    !dwfl_module_getelf(binary->module, &(GElf_Addr){ 0 }))
		return NULL;
	return TAKE(binary);
}

struct binary *binary_read(int fd, const char *path)
{
	struct binary *binary = read_elf(fd, path, &local_search);
	if (binary)
		index_all(binary);
	return binary;
}

static struct error *open_file(const char *path, const struct binary_identity *identity,
			       struct binary **out)
{
	struct stat status;
	AUTO_CLOSE int fd = elf_file_open_path(path, &status);
	if (fd < 0)
		return errno == ENOEXEC
			       ? error_new(ERROR_FAILED, "%s: it is not a regular file", path)
			       : error_os(errno, "%s", path);
	AUTO(binary_close) struct binary *binary = read_elf(fd, path, &full_search);
	if (!binary)
		return error_new(ERROR_FAILED, "%s: not a valid ELF file", path);
	struct error *err = check_identity(binary, &status, identity);
	if (err)
		return error_wrap(err, "%s", path);
	index_all(binary);
	*out = TAKE(binary);
	return NULL;
}

static char *debug_file_path(const struct binary_identity *identity)
{
	struct text path = { 0 };
	text_printf(&path, "/usr/lib/debug/.build-id/");
	for (size_t i = 0; i < identity->build_id_size; i++)
		text_printf(&path, "%02x%s", identity->build_id[i], i ? "" : "/");
	text_printf(&path, ".debug");
	return path.bytes;
}

struct error *binary_open(const struct binary_identity *identity, struct binary **out)
{
	AUTO(error_free) struct error *err = open_file(identity->path, identity, out);
	if (!err || !identity->build_id_size)
		return TAKE(err);

	AUTO_FREE char *path = debug_file_path(identity);
	AUTO(error_free) struct error *second = open_file(path, identity, out);
	return second ? TAKE(err) : NULL;
}

void binary_list_paths(const struct binary_identity *identity, struct arena *arena,
		       string_vector *paths)
{
	AUTO_FREE char *debug_file = debug_file_path(identity);
	strings_add(paths, identity->path, arena_printf(arena, "%s.debug", identity->path),
		    arena_strdup(arena, debug_file));
}

void binary_list_symbols(int fd, const char *path,
			 void (*take)(void *context, const struct listed_symbol *symbol),
			 void *context)
{
	AUTO(binary_close) struct binary *binary = read_elf(fd, path, &local_search);
	for (int i = binary ? dwfl_module_getsymtab(binary->module) : 0; i-- > 1;) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name = dwfl_module_getsym_info(binary->module, i, &symbol, &address,
							   NULL, NULL, NULL);
		if (name && *name && symbol.st_shndx != SHN_UNDEF)
			take(context,
			     &(struct listed_symbol){ name, address, symbol.st_size,
						      GELF_ST_TYPE(symbol.st_info),
						      GELF_ST_BIND(symbol.st_info) == STB_LOCAL });
	}
}

/* Without a symbol's version, or the marks of the copies and pieces that a compiler makes. */
static const char *readable_name(struct binary *binary, const char *symbol)
{
	static const char *const marks[] = { ".cold",  ".constprop.", ".isra.",	    ".llvm.",
					     ".part.", ".lto_priv.",  ".localalias" };
	AUTO_FREE char *bare = xstrdup(symbol);
	bare[strcspn(bare, "@")] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		char *mark = strstr(bare, marks[i]);
		if (mark && !isalpha((unsigned char)mark[strlen(marks[i])]))
			*mark = '\0';
	}
	AUTO_FREE char *demangled = demangle(bare);
	return arena_strdup(binary->arena, demangled ?: *bare ? bare : FRAME_UNKNOWN);
}

char *binary_name_variable(int fd, const struct binary_identity *identity, uint64_t offset)
{
	struct stat status;
	AUTO(binary_close) struct binary *binary = read_elf(fd, identity->path, &local_search);
	AUTO(error_free) struct error *err = NULL;
	if (!binary || fstat(fd, &status) != 0 || (err = check_identity(binary, &status, identity)))
		return NULL;
	uint64_t address = binary->first_address + offset;
	for (int i = dwfl_module_getsymtab(binary->module); i-- > 1;) {
		GElf_Sym symbol;
		GElf_Addr start;
		const char *name = dwfl_module_getsym_info(binary->module, i, &symbol, &start, NULL,
							   NULL, NULL);
		if (!name || GELF_ST_TYPE(symbol.st_info) != STT_OBJECT ||
		    address - start >= symbol.st_size)
			continue;
		// A function's own variable has a number, which changes from build to build.
		name = readable_name(binary,
				     arena_strndup(binary->arena, name, strcspn(name, ".")));
		return address == start ? xstrdup(name)
					: xasprintf("%s+%" PRIu64, name, address - start);
	}
	return NULL;
}

size_t binary_frames(struct binary *binary, uint64_t address, struct frame *frames, size_t limit)
{
	const struct extent *function = extents_find(&binary->functions, address);
	if (!function)
		return 0;
	size_t count =
		source_map_frames(binary->source_map, address - binary->dwarf_bias, frames, limit);
	frames[count - 1].function = readable_name(binary, function->name);
	frames[count - 1].function_offset = address - function->start;
	return count;
}

const struct symbol *binary_resolve(struct binary *binary, uint64_t offset, bool is_return_address)
{
	struct symbol *symbol = id_map_get(&binary->symbols[is_return_address], offset);
	if (symbol)
		return symbol;
	uint64_t address = binary->first_address + offset;
	const struct extent *function =
		extents_find(&binary->functions, address - is_return_address);
	if (!function) {
		static const struct symbol unknown;
		return &unknown;
	}
	AUTO_FREE char *demangled = demangle(function->name);
	symbol = ARENA_NEW(binary->arena, struct symbol);
	symbol->function = demangled ? arena_strdup(binary->arena, demangled) : function->name;
	symbol->offset = address - function->start;
	source_map_line(binary->source_map, address - is_return_address - binary->dwarf_bias,
			&symbol->file, &symbol->line);
	id_map_put(&binary->symbols[is_return_address], offset, symbol);
	return symbol;
}
