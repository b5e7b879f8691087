/* Static probes, as <sys/sdt.h> describes them in a file's notes. */
#include "arch/operand.h"
#include "record/dlang/providers/process.h"

#include <string.h>

#define NT_STAPSDT 3

struct note {
	uint64_t address, base, semaphore;
};

/* False if the operand names a symbol that the file lacks. `address` is the probe's. */
static bool add_symbol(const struct probed_file *file, uint64_t address,
		       struct probe_operand *operand)
{
	const struct file_symbol *found = NULL;
	vector_foreach(symbol, &file->symbols)
		if (strncmp(symbol->name, operand->symbol, operand->symbol_length) == 0 &&
		    !symbol->name[operand->symbol_length])
			found = symbol;
	if (found)
		operand->number += found->address - (operand->base == REGISTER(ip) ? address : 0);
	return found;
}

/* The text is SIZE@OPERAND. A negative size means that the argument is signed. */
static struct argument_place parse_argument(const struct probed_file *file, const char *text,
					    uint64_t address)
{
	char *end;
	long size = strtol(text, &end, 10);
	struct probe_operand operand;
	if (*end != '@' || size < -8 || size > 8 || __builtin_popcount(labs(size)) != 1 ||
	    !probe_operand_parse(end + 1, &operand) ||
	    (operand.symbol && !add_symbol(file, address, &operand)))
		return (struct argument_place){ .kind = ARGUMENT_UNKNOWN };
	if (operand.kind == PROBE_OPERAND_CONSTANT)
		operand.number = type_wrap(type_integer(labs(size), size < 0), operand.number);
	return (struct argument_place){
		.kind = operand.kind == PROBE_OPERAND_CONSTANT ? ARGUMENT_CONSTANT
			: operand.kind == PROBE_OPERAND_MEMORY ? ARGUMENT_IN_MEMORY
							       : ARGUMENT_IN_CONTEXT,
		.size = labs(size),
		.is_signed = size < 0,
		.scale = operand.scale,
		.base = operand.base,
		.index = operand.index,
		.number = operand.number,
	};
}

static const char *function_at(const struct probed_file *file, uint64_t address)
{
	vector_foreach(symbol, &file->symbols)
		if (symbol->is_function && address - symbol->address < symbol->size)
			return symbol->name;
	return "";
}

/* In D a double underscore is written as a dash. */
static char *with_dashes(const char *name)
{
	char *dashed = xstrdup(name), *to = dashed;
	for (; *name; name++) {
		bool is_double = name[0] == '_' && name[1] == '_';
		*to++ = is_double ? '-' : *name;
		name += is_double;
	}
	*to = '\0';
	return dashed;
}

static void offer_note(struct process_search *search, struct note note, const char *const texts[3])
{
	const struct description *description = search->search.description;
	AUTO_FREE char *own_provider = xasprintf("%s%d", texts[0], search->pid);
	AUTO_FREE char *provider = with_dashes(own_provider);
	AUTO_FREE char *name = with_dashes(texts[1]);
	if (!(field_matches(description->provider, provider) ||
	      field_matches(description->provider, own_provider)) ||
	    !(field_matches(description->name, name) || field_matches(description->name, texts[1])))
		return;
	const char *function = function_at(search->file, note.address);
	if (!field_matches(description->function, function))
		return;
	struct probe probe = probe_named(provider, search->file->module, function, name);
	probe.semaphore_offset =
		note.semaphore ? elf_file_offset_of(search->file->elf, note.semaphore) : 0;
	AUTO_FREE char *arguments = xstrdup(texts[2]);
	char *rest = *arguments ? arguments : NULL;
	for (size_t i = 0; rest && i < ARGUMENT_LIMIT; i++)
		probe.entry.arguments[i] =
			parse_argument(search->file, strsep(&rest, " "), note.address);
	process_search_take(search, &probe, note.address);
}

/* Three addresses, then the provider, the name and the arguments. */
static void read_note(struct process_search *search, const char *bytes, size_t size)
{
	struct note note;
	const char *texts[3], *end = bytes + size;
	if (size < sizeof(note))
		return;
	memcpy(&note, bytes, sizeof(note));
	bytes += sizeof(note);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		texts[i] = bytes;
		bytes = memchr(bytes, '\0', end - bytes);
		if (!bytes)
			return;
		bytes++;
	}
	offer_note(search, note, texts);
}

void offer_usdt(struct process_search *search)
{
	Elf_Data *data = elf_getdata(elf_file_section(search->file->elf, ".note.stapsdt"), NULL);
	GElf_Nhdr header;
	size_t name_at, body_at;
	for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &name_at, &body_at));)
		if (header.n_type == NT_STAPSDT)
			read_note(search, (const char *)data->d_buf + body_at, header.n_descsz);
}
