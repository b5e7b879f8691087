/* Static probes, as <sys/sdt.h> describes them in a file's notes. */
#include "arch/registers.h"
#include "record/dlang/providers/process.h"

#include <string.h>

#define NT_STAPSDT 3
#define REGISTER(name) offsetof(struct registers, name)

struct note {
	uint64_t address, base, semaphore;
};

/* `*at` is moved past a name such as %eax. -1 if it is none that we know. */
static int parse_register(const char **at)
{
	static const struct {
		const char *names;
		uint16_t offset;
	} registers[] = {
		{ " rax eax ax al ", REGISTER(ax) },
		{ " ah ", REGISTER(ax) + 1 },
		{ " rbx ebx bx bl ", REGISTER(bx) },
		{ " bh ", REGISTER(bx) + 1 },
		{ " rcx ecx cx cl ", REGISTER(cx) },
		{ " ch ", REGISTER(cx) + 1 },
		{ " rdx edx dx dl ", REGISTER(dx) },
		{ " dh ", REGISTER(dx) + 1 },
		{ " rsi esi si sil ", REGISTER(si) },
		{ " rdi edi di dil ", REGISTER(di) },
		{ " rbp ebp bp bpl ", REGISTER(bp) },
		{ " rsp esp sp spl ", REGISTER(sp) },
		{ " r8 r8d r8w r8b ", REGISTER(r8) },
		{ " r9 r9d r9w r9b ", REGISTER(r9) },
		{ " r10 r10d r10w r10b ", REGISTER(r10) },
		{ " r11 r11d r11w r11b ", REGISTER(r11) },
		{ " r12 r12d r12w r12b ", REGISTER(r12) },
		{ " r13 r13d r13w r13b ", REGISTER(r13) },
		{ " r14 r14d r14w r14b ", REGISTER(r14) },
		{ " r15 r15d r15w r15b ", REGISTER(r15) },
		{ " rip ", REGISTER(ip) },
	};
	if (**at != '%')
		return -1;
	char word[16];
	int length = strcspn(++*at, ",)");
	snprintf(word, sizeof(word), " %.*s ", MIN(length, 8), *at);
	*at += length;
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		if (strstr(registers[i].names, word))
			return registers[i].offset;
	return -1;
}

/* A sum of numbers and at most one symbol, which counts from `origin`. */
static bool parse_displacement(const struct probed_file *file, const char **at, uint64_t origin,
			       int64_t *sum)
{
	while (**at && **at != '(') {
		char *end;
		*sum += strtoull(*at, &end, 0);
		if (end != *at) {
			*at = end;
			continue;
		}
		*at += **at == '+';
		size_t length = strcspn(*at, "+-(");
		const struct file_symbol *found = NULL;
		vector_foreach(symbol, &file->symbols)
			if (length && strncmp(symbol->name, *at, length) == 0 &&
			    !symbol->name[length])
				found = symbol;
		if (!found)
			return false;
		*sum += found->address - origin;
		*at += length;
	}
	return **at == '(';
}

/* As in -4@%edi, 8@$5, 8@-16(%rbp), 4@(%rax,%rdx,4) and 8@total(%rip). */
static struct argument_place parse_argument(const struct probed_file *file, const char *text,
					    uint64_t address)
{
	static const struct argument_place unknown = { .source = ARGUMENT_UNKNOWN };
	char *end;
	long size = strtol(text, &end, 10);
	if (*end != '@' || size < -8 || size > 8 || __builtin_popcount(labs(size)) != 1)
		return unknown;
	struct argument_place place = { ARGUMENT_IN_CONTEXT, labs(size), .is_signed = size < 0 };
	const char *at = end + 1;
	if (*at == '$') {
		place.source = ARGUMENT_CONSTANT;
		place.number = type_wrap(type_integer(place.size, place.is_signed),
					 strtoull(at + 1, &end, 0));
		return *end ? unknown : place;
	}
	if (*at != '%') {
		place.source = ARGUMENT_IN_MEMORY;
		if (!parse_displacement(file, &at, strstr(at, "(%rip)") ? address : 0,
					&place.number))
			return unknown;
		at++;
	}
	int base = parse_register(&at), index = 0;
	if (*at == ',') {
		at++;
		index = parse_register(&at);
		place.scale = *at == ',' ? strtol(at + 1, NULL, 10) : 1;
	}
	place.base = base;
	place.index = index;
	return base < 0 || index < 0 ? unknown : place;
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
	probe.semaphore_offset = note.semaphore ? file_offset_of(search->file, note.semaphore) : 0;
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
	Elf_Data *data = elf_getdata(file_section(search->file, ".note.stapsdt"), NULL);
	GElf_Nhdr header;
	size_t name_at, body_at;
	for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &name_at, &body_at));)
		if (header.n_type == NT_STAPSDT)
			read_note(search, (const char *)data->d_buf + body_at, header.n_descsz);
}
