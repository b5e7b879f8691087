#include "symbols/source_map.h"

#include "base/id_map.h"
#include "symbols/demangle.h"
#include "symbols/extents.h"

#include <dwarf.h>

#define NESTING_LIMIT 128

struct source_map {
	Dwarf *dwarf;
	struct arena *arena;
	extent_vector units;
	struct id_map functions; /* for each unit that has been needed, an extent_vector */
};

/* libdw's own look-up needs .debug_aranges, which clang does not write. */
struct source_map *source_map_new(Dwarf *dwarf, struct arena *arena)
{
	struct source_map *map = NEW(struct source_map);
	*map = (struct source_map){ .dwarf = dwarf, .arena = arena };
	Dwarf_Die die;
	for (Dwarf_CU *unit = NULL;
	     dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL);)
		extents_add_die(&map->units, &die);
	extents_sort(&map->units);
	return map;
}

void source_map_free(struct source_map *map)
{
	id_map_foreach(slot, &map->functions)
		vector_fini((extent_vector *)slot->value);
	id_map_fini(&map->functions);
	vector_fini(&map->units);
	free(map);
}

static bool find_die(const struct source_map *map, const extent_vector *extents, uint64_t address,
		     Dwarf_Die *die)
{
	const struct extent *extent = extents_find(extents, address);
	return extent && dwarf_offdie(map->dwarf, extent->die, die);
}

void source_map_line(struct source_map *map, uint64_t address, const char **file, int *line)
{
	Dwarf_Die unit;
	Dwarf_Line *row = find_die(map, &map->units, address, &unit)
				  ? dwarf_getsrc_die(&unit, address)
				  : NULL;
	if (row && dwarf_lineno(row, line) == 0 && *line)
		*file = dwarf_linesrc(row, NULL, NULL) ?: *file;
}

/* A function can be defined in a namespace, a module, a class or another function. */
static void add_functions(extent_vector *functions, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;
	for (int status = depth < NESTING_LIMIT ? dwarf_child(parent, &die) : 1; status == 0;
	     status = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram)
			extents_add_die(functions, &die);
		if (tag != DW_TAG_inlined_subroutine)
			add_functions(functions, &die, depth + 1);
	}
}

/* dwarf_getscopes() would walk the whole unit for each address. */
static const extent_vector *functions_of(struct source_map *map, Dwarf_Die *unit)
{
	extent_vector *functions = id_map_get(&map->functions, dwarf_dieoffset(unit));
	if (!functions) {
		functions = ARENA_NEW(map->arena, extent_vector);
		add_functions(functions, unit, 0);
		extents_sort(functions);
		id_map_put(&map->functions, dwarf_dieoffset(unit), functions);
	}
	return functions;
}

/* To the block or inlined call that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die die;
	for (int status = dwarf_child(scope, &die); status == 0;
	     status = dwarf_siblingof(&die, &die)) {
		if (dwarf_haspc(&die, address) > 0) {
			*scope = die;
			return true;
		}
	}
	return false;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
	return dwarf_formstring(dwarf_attr_integrate(die, name, &(Dwarf_Attribute){ 0 }));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Word number = 0;
	dwarf_formudata(dwarf_attr(die, name, &(Dwarf_Attribute){ 0 }), &number);
	return number;
}

static const char *name_of(struct source_map *map, Dwarf_Die *call)
{
	const char *symbol = text_attribute(call, DW_AT_linkage_name);
	AUTO_FREE char *demangled = symbol ? demangle(symbol) : NULL;
	if (demangled)
		return arena_strdup(map->arena, demangled);
	const char *name = text_attribute(call, DW_AT_name);
	return name && *name ? name : FRAME_UNKNOWN;
}

static const char *calling_file(Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Files *files;
	if (!dwarf_hasattr(call, DW_AT_call_file) || dwarf_getsrcfiles(unit, &files, NULL) != 0)
		return "";
	return dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), NULL, NULL) ?: "";
}

/* A distribution's folders are relative too, and mean nothing on this machine. */
static const char *full_path(struct source_map *map, Dwarf_Die *unit, const char *file)
{
	const char *folder = text_attribute(unit, DW_AT_comp_dir);
	if (!*file || *file == '/' || !folder || *folder != '/')
		return file;
	return arena_printf(map->arena, "%s/%s", folder, file);
}

size_t source_map_frames(struct source_map *map, uint64_t address, struct frame *frames,
			 size_t limit)
{
	Dwarf_Die unit, scope, calls[NESTING_LIMIT];
	*frames = NAMED_FRAME(FRAME_UNKNOWN);
	if (!find_die(map, &map->units, address, &unit))
		return 1;
	size_t count = 0;
	if (find_die(map, functions_of(map, &unit), address, &scope))
		for (int depth = 0; depth < NESTING_LIMIT && descend(&scope, address); depth++)
			if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
				calls[count++] = scope;

	int line = 0;
	source_map_line(map, address, &frames->file, &line);
	frames->line = line;
	size_t kept = MIN(count, limit - 1);
	if (kept < count) {
		frames->file = calling_file(&unit, &calls[kept]);
		frames->line = number_attribute(&calls[kept], DW_AT_call_line);
	}
	for (size_t i = 0; i < kept; i++) {
		Dwarf_Die *call = &calls[kept - 1 - i];
		frames[i].function = name_of(map, call);
		frames[i].is_inlined = true;
		frames[i + 1] = NAMED_FRAME(FRAME_UNKNOWN);
		frames[i + 1].file = calling_file(&unit, call);
		frames[i + 1].line = number_attribute(call, DW_AT_call_line);
	}
	for (size_t i = 0; i <= kept; i++)
		frames[i].file = full_path(map, &unit, frames[i].file);
	return kept + 1;
}
