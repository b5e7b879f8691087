#include "record/dlang/providers/process.h"

#include "base/os/files.h"
#include "record/kernel/proc.h"
#include "symbols/binary.h"
#include "symbols/code_file.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>

/*
 * The code that an indirect function, such as strlen, stands for on this CPU; or 0. Only the
 * dynamic loader can tell, so the library must be one that we use too.
 */
static uint64_t chosen_code(const struct probed_file *file, const char *name)
{
	void *library = dlopen(fd_path(file->fd).text, RTLD_LAZY | RTLD_NOLOAD);
	if (!library)
		return 0;
	const struct link_map *ours = NULL, *holder = NULL;
	const void *code = dlsym(library, name);
	dlinfo(library, RTLD_DI_LINKMAP, &ours);
	dladdr1(code, &(Dl_info){ 0 }, (void **)&holder, RTLD_DL_LINKMAP);
	uint64_t address = holder && holder == ours ? (uintptr_t)code - ours->l_addr : 0;
	dlclose(library);
	return address;
}

struct symbol_reading {
	struct arena *arena;
	struct probed_file *file;
};

static void take_symbol(void *context, const struct listed_symbol *listed)
{
	const struct symbol_reading *reading = context;
	struct probed_file *file = reading->file;
	bool is_indirect = listed->type == STT_GNU_IFUNC;
	if (listed->type != STT_FUNC && listed->type != STT_OBJECT && !is_indirect)
		return;
	const char *name = arena_strndup(reading->arena, listed->name, strcspn(listed->name, "@"));
	vector_push(&file->symbols,
		    (struct file_symbol){
			    .name = name,
			    .address = is_indirect ? chosen_code(file, name) : listed->address,
			    .size = is_indirect ? 0 : listed->size,
			    .resolver = is_indirect ? listed->address : 0,
			    .is_function = listed->type != STT_OBJECT,
			    .is_inner = is_indirect || (listed->is_local && file->is_stripped),
		    });
}

static int by_address(const void *left, const void *right)
{
	const struct file_symbol *a = left, *b = right;
	return DESCENDING(b->address, a->address)		       ?:
	       DESCENDING(strspn(b->name, "_"), strspn(a->name, "_")) ?:
	       DESCENDING(strlen(b->name), strlen(a->name))	       ?:
									 strcmp(a->name, b->name);
}

/* NULL unless it is an ELF file for this CPU that can be opened. */
static struct probed_file *file_for(struct script *script, const struct mapping *mapping)
{
	AUTO_CLOSE int fd =
		mapping->path[0] == '/' && mapping_has_file(mapping) ? mapping_open(mapping) : -1;
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return NULL;
	const uint64_t key[] = { status.st_dev, status.st_ino };
	struct probed_file *file = map_get(&script->files, key, sizeof(key));
	if (file)
		return file;
	AUTO(elf_end) Elf *elf = elf_file_read(fd);
	if (!elf_file_is_native(elf))
		return NULL;
	file = ARENA_NEW(script->arena, struct probed_file);
	*file = (struct probed_file){ .fd = TAKE_FD(fd),
				      .elf = TAKE(elf),
				      .path = arena_strdup(script->arena, mapping->path) };
	file->module = basename(file->path);
	file->is_stripped = !elf_file_section(file->elf, ".symtab");
	file->is_go = elf_file_section(file->elf, ".go.buildinfo");
	map_put(&script->files, key, sizeof(key), file);
	return file;
}

void file_need_symbols(struct arena *arena, struct probed_file *file)
{
	if (file->symbols.count || file->code)
		return;
	file->code = code_file_read(file->fd);
	binary_list_symbols(file->fd, file->path, take_symbol,
			    &(struct symbol_reading){ arena, file });
	vector_sort(&file->symbols, by_address);
}

void process_files_close(struct script *script)
{
	map_foreach(entry, &script->files) {
		struct probed_file *file = entry->value;
		vector_fini(&file->symbols);
		auto_code_file_free(&file->code);
		elf_end(file->elf);
		close(file->fd);
	}
	map_fini(&script->files);
}

void process_search_take(struct process_search *search, struct probe *probe, uint64_t address)
{
	probe->hook = HOOK_USER;
	probe->file = search->file;
	probe->pid = search->search.description->pid;
	probe->address = address;
	probe->number = elf_file_offset_of(search->file->elf, address);
	for (size_t i = 0; i < ARGUMENT_LIMIT; i++)
		probe->argument_types[i] = &type_long;
	if (probe->number)
		search_take(&search->search, probe);
}

/* libc and libc.so both stand for libc.so.6. */
static bool module_matches(const char *pattern, const char *module, bool is_program)
{
	size_t length = strlen(pattern);
	return field_matches(pattern, module) || (is_program && strcmp(pattern, "a.out") == 0) ||
	       (strncmp(pattern, module, length) == 0 && module[length] == '.');
}

static void search_file(struct search search, struct probed_file *file, pid_t pid, bool is_program)
{
	struct script *script = search.script;
	const void *key[] = { search.description, file };
	if (!module_matches(search.description->module, file->module, is_program) ||
	    !map_add(&script->searches, key, sizeof(key)))
		return;
	AUTO_FREE char *pid_provider = xasprintf("pid%d", search.description->pid);
	bool is_pid = strcmp(search.description->provider, pid_provider) == 0;
	if (!is_pid && !elf_file_section(file->elf, ".note.stapsdt"))
		return;
	file_need_symbols(script->arena, file);
	(is_pid ? offer_pid
		: offer_usdt)(&(struct process_search){ search, file, pid, is_program });
}

void process_list_files(struct script *script, pid_t pid, mapped_file_vector *files)
{
	AUTO_TEXT struct text maps = { 0 };
	proc_read(pid, "maps", &maps);
	for (char *rest = maps.bytes; rest;) {
		struct mapped_file mapped;
		if (!mapping_parse(strsep(&rest, "\n"), &mapped.mapping))
			continue;
		mapped.mapping.pid = pid;
		mapped.file = file_for(script, &mapped.mapping);
		if (!mapped.file)
			continue;
		mapped.mapping.path = mapped.file->path;
		vector_push(files, mapped);
	}
}

void match_process_probes(struct script *script, pid_t pid)
{
	struct stat program = path_status("/proc/%d/exe", pid);
	AUTO_VECTOR mapped_file_vector files = { 0 };
	process_list_files(script, pid, &files);
	vector_foreach(mapped, &files)
		vector_foreach(clause, &script->clauses)
			vector_foreach(description, &(*clause)->descriptions)
				if (description->is_of_processes &&
				    (description->pid ?: pid) == pid)
					search_file((struct search){ script, *clause, description },
						    mapped->file, pid,
						    mapped->mapping.inode == program.st_ino);
}
