#include "record/dlang/returns/file_code.h"

#include "symbols/code_file.h"

#include <string.h>

/* How many symbols may lie between an address and that of its function: aliases and labels. */
#define SYMBOL_LOOKBACK 32
#define GO_PROLOGUE_LIMIT 5

bool file_read_code(const struct probed_file *file, struct code_range range, uint8_t *bytes)
{
	uint64_t offset = elf_file_offset_of(file->elf, range.start);
	return offset && pread(file->fd, bytes, range.size, (off_t)offset) == (ssize_t)range.size;
}

static bool file_decode(const struct probed_file *file, uint64_t address,
			struct machine_instruction *out)
{
	uint8_t bytes[INSTRUCTION_SIZE_LIMIT];
	return file_read_code(file, (struct code_range){ address, sizeof(bytes) }, bytes) &&
	       instruction_decode(bytes, sizeof(bytes), address, out);
}

/* The index of the first symbol past the address. */
static size_t symbol_after(const struct probed_file *file, uint64_t address)
{
	size_t after = 0;
	for (size_t high = file->symbols.count; after < high;) {
		size_t middle = after + (high - after) / 2;
		if (file->symbols.items[middle].address <= address)
			after = middle + 1;
		else
			high = middle;
	}
	return after;
}

struct code_range file_room_of_function(const struct probed_file *file, uint64_t start)
{
	size_t after = symbol_after(file, start);
	if (file->is_stripped || !after || !file->symbols.items[after - 1].is_function ||
	    file->symbols.items[after - 1].address != start)
		return (struct code_range){ 0 };
	uint64_t end =
		after < file->symbols.count ? file->symbols.items[after].address : UINT64_MAX;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && start - segment.p_vaddr < segment.p_filesz)
			end = MIN(end, segment.p_vaddr + segment.p_filesz);
	return (struct code_range){ start, end - start };
}

struct code_range file_function_at(const struct probed_file *file, uint64_t address,
				   const char **name)
{
	size_t after = symbol_after(file, address);
	for (size_t i = after; i > 0 && after - i < SYMBOL_LOOKBACK; i--) {
		const struct file_symbol *symbol = &file->symbols.items[i - 1];
		struct code_range range = { symbol->address, symbol->size };
		*name = symbol->name;
		if (symbol->is_function && range_holds(range, address))
			return range;
	}
	*name = NULL;
	if (!file->code)
		return (struct code_range){ 0 };
	uint64_t start = code_file_function_start(file->code, address);
	struct code_range range = { start, code_file_function_end(file->code, start) - start };
	return range_holds(range, address) ? range : (struct code_range){ 0 };
}

bool is_cold_part(const char *name)
{
	return field_matches("*.cold", name) || field_matches("*.cold.[0-9]*", name);
}

struct code_range file_cold_part(const struct probed_file *file, const char *name)
{
	struct code_range found = { 0 };
	size_t length = strlen(name), function_count = 0;
	vector_foreach(symbol, &file->symbols) {
		if (*symbol->name != *name || strncmp(symbol->name, name, length) != 0)
			continue;
		function_count += !symbol->name[length];
		if (strcmp(symbol->name + length, ".cold") == 0)
			found = (struct code_range){ symbol->address, symbol->size };
	}
	return function_count == 1 ? found : (struct code_range){ 0 };
}

static struct import import_of(const struct probed_file *file, const GElf_Shdr *table,
			       const GElf_Rela *relocation)
{
	struct import import = { 0 };
	uint64_t type = GELF_R_TYPE(relocation->r_info);
	if (type == ARCH_RELOCATION_INDIRECT) {
		import.slot = relocation->r_offset;
		vector_foreach(symbol, &file->symbols)
			if (symbol->resolver == (uint64_t)relocation->r_addend)
				import.address = symbol->address ?: import.address;
	}
	Elf_Scn *symbols = elf_getscn(file->elf, table->sh_link);
	GElf_Shdr header;
	GElf_Sym symbol;
	if ((type == ARCH_RELOCATION_PLT || type == ARCH_RELOCATION_GOT) &&
	    gelf_getshdr(symbols, &header) &&
	    gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol)) {
		import.slot = relocation->r_offset;
		import.name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
	}
	return import;
}

struct import file_import_in_slot(const struct probed_file *file, uint64_t slot)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Rela relocation;
		for (int i = 0; gelf_getrela(data, i, &relocation); i++)
			if (relocation.r_offset == slot)
				return import_of(file, &header, &relocation);
	}
	return (struct import){ 0 };
}

static bool is_in_stubs(const struct probed_file *file, uint64_t address)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Shdr header;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (gelf_getshdr(elf_file_section(file->elf, names[i]), &header) &&
		    address - header.sh_addr < header.sh_size)
			return true;
	return false;
}

struct import file_import_of_stub(const struct probed_file *file, uint64_t address)
{
	uint8_t bytes[PLT_STUB_SIZE_LIMIT];
	if (!is_in_stubs(file, address) ||
	    !file_read_code(file, (struct code_range){ address, sizeof(bytes) }, bytes))
		return (struct import){ 0 };
	return file_import_in_slot(file, plt_stub_slot(bytes, address));
}

bool is_go_function(const struct probed_file *file, const char *name)
{
	return file->is_go && strchr(name, '.') && !field_matches("*.abi0", name);
}

uint64_t go_function_entry(const struct probed_file *file, uint64_t start)
{
	struct machine_instruction instruction = { .end = start };
	for (int i = 0; i < GO_PROLOGUE_LIMIT && file_decode(file, instruction.end, &instruction);
	     i++)
		if (instruction.checks_go_stack &&
		    file_decode(file, instruction.end, &instruction) &&
		    instruction.flow == FLOW_JUMP)
			return instruction.end;
	return start;
}
