#include "symbols/binary.h"

#include "base/arena.h"
#include "base/id_map.h"
#include "base/text.h"
#include "base/vector.h"
#include "symbols/demangle.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* A function or a compilation unit. */
struct extent {
	uint64_t start, end;
	union {
		const char *name;
		Dwarf_Off unit;
	};
	int rank; /* among those with one start, the highest is used */
};

typedef VECTOR(struct extent) extent_vector;

struct binary {
	Dwfl *session;
	Dwfl_Module *module;
	Dwarf_Addr first_address;
	Dwarf *dwarf; /* NULL without debugging information */
	Dwarf_Addr dwarf_bias;
	extent_vector functions, units;
	struct id_map symbols[2]; /* by offset: of plain addresses, and of return addresses */
	struct arena *arena;
};

void binary_close(struct binary *binary)
{
	dwfl_end(binary->session);
	vector_fini(&binary->functions);
	vector_fini(&binary->units);
	id_map_fini(&binary->symbols[0]);
	id_map_fini(&binary->symbols[1]);
	arena_free(binary->arena);
	free(binary);
}

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;
	return a->start != b->start ? (a->start > b->start ? 1 : -1) : a->rank - b->rank;
}

static const struct extent *find_extent(const extent_vector *extents, uint64_t address)
{
	size_t low = 0, high = extents->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (extents->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < extents->items[low - 1].end ? &extents->items[low - 1] : NULL;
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
		// Of aliases, `write` reads better than `__libc_write`.
		int rank = 2 * (name[0] != '_') + (GELF_ST_BIND(symbol.st_info) != STB_LOCAL);
		vector_push(&binary->functions, (struct extent){ start, start + symbol.st_size,
								 .name = name, .rank = rank });
	}
	vector_sort(&binary->functions, compare_extents);
}

/* libdw's own look-up needs .debug_aranges, which clang does not write. */
static void index_units(struct binary *binary)
{
	binary->dwarf = dwfl_module_getdwarf(binary->module, &binary->dwarf_bias);
	Dwarf_Die die;
	for (Dwarf_CU *unit = NULL; binary->dwarf && !dwarf_get_units(binary->dwarf, unit, &unit,
								      NULL, NULL, &die, NULL);) {
		Dwarf_Addr base, start, end;
		// The linker leaves the ranges of code that it discarded at address 0.
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
			if (start && start < end)
				vector_push(&binary->units,
					    (struct extent){ start, end,
							     .unit = dwarf_dieoffset(&die) });
	}
	vector_sort(&binary->units, compare_extents);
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

static struct error *open_file(const char *path, const struct binary_identity *identity,
			       struct binary **out)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };
	// The path comes from a trace, and merely opening a device can have an effect.
	struct stat status;
	if (stat(path, &status) != 0)
		return error_os(errno, "%s", path);
	if (!S_ISREG(status.st_mode))
		return error_new(ERROR_FAILED, "%s: it is not a regular file", path);

	AUTO(binary_close) struct binary *binary = NEW(struct binary);
	binary->arena = arena_new();
	binary->session = dwfl_begin(&callbacks);
	binary->module = dwfl_report_elf(binary->session, path, path, -1, 0, true);
	if (!binary->module || dwfl_report_end(binary->session, NULL, NULL) != 0)
		return error_new(ERROR_FAILED, "%s: %s", path, dwfl_errmsg(-1));
	struct error *err = check_identity(binary, &status, identity);
	if (err)
		return error_wrap(err, "%s", path);

	dwfl_module_info(binary->module, NULL, &binary->first_address, NULL, NULL, NULL, NULL,
			 NULL);
	index_functions(binary);
	index_units(binary);
	*out = TAKE(binary);
	return NULL;
}

struct error *binary_open(const struct binary_identity *identity, struct binary **out)
{
	AUTO(error_free) struct error *err = open_file(identity->path, identity, out);
	if (!err || !identity->build_id_size)
		return TAKE(err);

	AUTO_TEXT struct text path = { 0 };
	text_printf(&path, "/usr/lib/debug/.build-id/");
	for (size_t i = 0; i < identity->build_id_size; i++)
		text_printf(&path, "%02x%s", identity->build_id[i], i ? "" : "/");
	text_printf(&path, ".debug");
	AUTO(error_free) struct error *second = open_file(path.bytes, identity, out);
	return second ? TAKE(err) : NULL;
}

static void find_line(const struct binary *binary, uint64_t address, struct symbol *symbol)
{
	address -= binary->dwarf_bias;
	const struct extent *extent = find_extent(&binary->units, address);
	Dwarf_Die unit;
	if (!extent || !dwarf_offdie(binary->dwarf, extent->unit, &unit))
		return;
	Dwarf_Line *line = dwarf_getsrc_die(&unit, address);
	if (line && dwarf_lineno(line, &symbol->line) == 0 && symbol->line)
		symbol->file = dwarf_linesrc(line, NULL, NULL);
}

const struct symbol *binary_resolve(struct binary *binary, uint64_t offset, bool is_return_address)
{
	struct symbol *symbol = id_map_get(&binary->symbols[is_return_address], offset);
	if (symbol)
		return symbol;
	uint64_t address = binary->first_address + offset;
	const struct extent *function =
		find_extent(&binary->functions, address - is_return_address);
	if (!function) {
		static const struct symbol unknown;
		return &unknown;
	}
	AUTO_FREE char *demangled = demangle(function->name);
	symbol = ARENA_NEW(binary->arena, struct symbol);
	symbol->function = demangled ? arena_strdup(binary->arena, demangled) : function->name;
	symbol->offset = address - function->start;
	find_line(binary, address - is_return_address, symbol);
	id_map_put(&binary->symbols[is_return_address], offset, symbol);
	return symbol;
}
