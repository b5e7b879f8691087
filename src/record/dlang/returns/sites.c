#include "record/dlang/returns/sites.h"

#include "record/dlang/returns/exits.h"
#include "symbols/code_file.h"

#include <string.h>

/* Past this many tail calls in a row, one is followed only when a process is seen to make it. */
#define FOLLOW_DEPTH_LIMIT 64

/* The functions that one process's tail calls lead to by name. */
struct importer {
	pid_t pid;
	struct map names;    /* to the probe that first needed each */
	struct map searched; /* by file: how many names there were when it was last searched */
};

/* Where sites are being placed, and for whom. */
struct placement {
	struct site_table *table;
	const struct probe *probe;
	const struct probed_file *file;
	int depth;
};

void site_table_fini(struct site_table *table)
{
	map_foreach(entry, &table->importers) {
		struct importer *importer = entry->value;
		map_fini(&importer->names);
		map_fini(&importer->searched);
	}
	map_fini(&table->importers);
	map_fini(&table->by_place);
	map_fini(&table->followed);
	vector_fini(&table->changed);
	vector_fini(&table->warnings);
}

/* Probes that share an instruction share its site, since they must fire in order. */
static struct site *site_at(const struct placement *placement, uint64_t address, bool is_static)
{
	struct site_table *table = placement->table;
	const uint64_t key[] = { (uintptr_t)placement->file, placement->probe->pid, address,
				 is_static ? placement->probe->entry.index : 0 };
	struct site *site = map_get(&table->by_place, key, sizeof(key));
	if (!site) {
		site = ARENA_NEW(table->script->arena, struct site);
		*site = (struct site){ .index = table->count++,
				       .file = placement->file,
				       .pid = placement->probe->pid,
				       .offset = elf_file_offset_of(placement->file->elf, address),
				       .semaphore_offset = placement->probe->semaphore_offset,
				       .probe = placement->probe };
		map_put(&table->by_place, key, sizeof(key), site);
	}
	if (!site->is_changed)
		vector_push(&table->changed, site);
	site->is_changed = true;
	return site;
}

static void want_import(const struct placement *placement, const char *name)
{
	struct site_table *table = placement->table;
	pid_t pid = placement->probe->pid;
	struct importer *importer = map_get(&table->importers, &pid, sizeof(pid));
	if (!importer) {
		importer = ARENA_NEW(table->script->arena, struct importer);
		importer->pid = pid;
		map_put(&table->importers, &pid, sizeof(pid), importer);
	}
	if (!map_get(&importer->names, name, strlen(name)))
		map_put(&importer->names, name, strlen(name), (void *)placement->probe);
}

static bool follow(struct placement placement, uint64_t entry);

static void place_jump(const struct placement *placement, const struct machine_instruction *jump,
		       struct site_entry *entry)
{
	struct import import = { 0 };
	entry->exit = EXIT_JUMP;
	entry->condition = jump->condition;
	entry->target = jump->target_place;
	if (jump->target)
		import = file_import_of_stub(placement->file, jump->target);
	else if (jump->operand)
		import = file_import_in_slot(placement->file, jump->operand);
	if (jump->target && import.slot) {
		entry->target.offset = (int64_t)(import.slot - jump->address);
		entry->is_target_slot = true;
	}
	if (import.name)
		want_import(placement, import.name);
	// A Go stack can move, and then its pointer matches no longer.
	uint64_t target = import.slot ? import.address : jump->target;
	entry->is_followed = target && follow(*placement, target) && !placement->file->is_go;
}

/* Returns whether all were found. `probe` is the function's own, or 0. */
static bool place_exits(const struct placement *placement, uint64_t start, uint32_t probe)
{
	AUTO_FINI(function_exits) exits;
	function_exits_find(placement->file, start, &exits);
	bool is_whole = !exits.is_partial;
	vector_foreach(exit, &exits.instructions) {
		struct site_entry *entry = &site_at(placement, exit->address, false)->entry;
		// A site has one meaning, but assembly can share code or leave a jump both ways.
		if ((probe && entry->return_probe) ||
		    (entry->exit == EXIT_JUMP && entry->condition != exit->condition)) {
			is_whole = false;
			continue;
		}
		entry->return_probe = probe ?: entry->return_probe;
		if (entry->exit != EXIT_NONE)
			continue;
		for (int i = 0; i < FUNCTION_PARTS; i++)
			entry->parts[i] =
				(struct site_part){ (int32_t)(exits.parts[i].start - exit->address),
						    exits.parts[i].size };
		if (exit->flow == FLOW_RETURN)
			entry->exit = EXIT_RETURN;
		else
			place_jump(placement, exit, entry);
	}
	return is_whole;
}

/* Returns whether a tail call to this address is sure to be seen to its next exit. */
static bool follow(struct placement placement, uint64_t entry)
{
	struct site_table *table = placement.table;
	const uint64_t key[] = { (uintptr_t)placement.file, placement.probe->pid, entry };
	bool *is_whole = map_get(&table->followed, key, sizeof(key));
	if (is_whole || ++placement.depth > FOLLOW_DEPTH_LIMIT)
		return is_whole && *is_whole;
	is_whole = arena_copy(table->script->arena, &(bool){ true }, sizeof(bool));
	map_put(&table->followed, key, sizeof(key), is_whole);
	return *is_whole = place_exits(&placement, entry, 0);
}

static void place_probe(struct site_table *table, const struct probe *probe)
{
	struct placement placement = { table, probe, probe->file, 0 };
	uint32_t index = probe->entry.index;
	if (probe->kind == PROBE_STATIC) {
		site_at(&placement, probe->address, true)->entry.probe = index;
		return;
	}
	if (probe->kind == PROBE_ENTRY) {
		site_at(&placement, probe->entry_address, false)->entry.probe = index;
		return;
	}
	if (table->script->counts_call_depth)
		site_at(&placement, probe->entry_address, false)->entry.begins_call = true;
	if (!place_exits(&placement, probe->address, index))
		vector_push(
			&table->warnings,
			arena_printf(
				table->script->arena,
				"%s may miss returns: not all of its function can be read as code",
				probe_full_name(probe).text));
}

/* Every file's function of that name gets sites, and the jump's slot tells which was called. */
static void search_exports(struct site_table *table, struct importer *importer,
			   struct probed_file *file)
{
	uintptr_t key = (uintptr_t)file, name_count = importer->names.count;
	if ((uintptr_t)map_get(&importer->searched, &key, sizeof(key)) == name_count)
		return;
	map_put(&importer->searched, &key, sizeof(key), (void *)name_count);
	file_need_symbols(table->script->arena, file);
	vector_foreach(symbol, &file->symbols) {
		const struct probe *probe =
			map_get(&importer->names, symbol->name, strlen(symbol->name));
		if (probe && symbol->is_function && symbol->address)
			follow((struct placement){ table, probe, file, 0 }, symbol->address);
	}
}

void site_table_update(struct site_table *table)
{
	const struct script *script = table->script;
	for (; table->placed_count < script->probes.count; table->placed_count++)
		if (script->probes.items[table->placed_count]->file)
			place_probe(table, script->probes.items[table->placed_count]);
	map_foreach(entry, &table->importers) {
		struct importer *importer = entry->value;
		AUTO_VECTOR mapped_file_vector files = { 0 };
		process_list_files(table->script, importer->pid, &files);
		for (size_t name_count = 0; name_count != importer->names.count;) {
			name_count = importer->names.count;
			vector_foreach(mapped, &files)
				search_exports(table, importer, mapped->file);
		}
	}
}

void site_table_follow(struct site_table *table, const struct probe *probe, uint64_t target)
{
	AUTO_VECTOR mapped_file_vector files = { 0 };
	process_list_files(table->script, probe->pid, &files);
	vector_foreach(mapped, &files) {
		struct probed_file *file = mapped->file;
		if (target - mapped->mapping.start >= mapped->mapping.size)
			continue;
		file_need_symbols(table->script->arena, file);
		uint64_t address =
			file->code ? code_file_address(file->code, &mapped->mapping, target) : 0;
		if (address && !file_import_of_stub(file, address).slot)
			follow((struct placement){ table, probe, file, 0 }, address);
	}
}
