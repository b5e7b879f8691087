#include "inprocess/ring/objects.h"

#include "base/compiler.h"
#include "base/cursor.h"

#include <tracelight/detail/slots.h>

#define SMALLEST_PAGE 4096

uint64_t object_key(const void *elf_start)
{
	uint64_t key = 0;
	for (size_t i = 0; i < OBJECT_KEY_BYTES; i += sizeof(uint64_t)) {
		uint64_t word;
		memcpy(&word, (const char *)elf_start + i, sizeof(word));
		key = (key ^ key >> 29 ^ word) * 0x9e3779b97f4a7c15;
	}
	return key;
}

static void find_build_id(struct cursor notes, struct loaded_object *object)
{
	while (cursor_remaining(&notes) && !notes.overrun) {
		Elf64_Nhdr note = cursor_read(&notes, Elf64_Nhdr);
		const char *owner = cursor_take(&notes, ALIGN_UP((uint64_t)note.n_namesz, 4));
		const uint8_t *bytes = cursor_take(&notes, ALIGN_UP((uint64_t)note.n_descsz, 4));
		if (bytes && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
		    memcmp(owner, "GNU", 4) == 0) {
			object->build_id = bytes;
			object->build_id_size = note.n_descsz;
		}
	}
}

bool object_read(const void *elf_start, size_t size, uint64_t address, struct loaded_object *object)
{
	struct cursor file = cursor_over(elf_start, size), segments = file;
	Elf64_Ehdr header = cursor_read(&file, Elf64_Ehdr);
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;

	uint64_t lowest = UINT64_MAX, highest = 0;
	cursor_take(&segments, header.e_phoff);
	for (int i = 0; i < header.e_phnum && !segments.overrun; i++) {
		Elf64_Phdr segment = cursor_read(&segments, Elf64_Phdr);
		if (segment.p_type == PT_LOAD) {
			lowest = MIN(lowest, segment.p_vaddr);
			highest = MAX(highest, segment.p_vaddr + segment.p_memsz);
		}
		if (segment.p_type == PT_NOTE && segment.p_offset <= size &&
		    segment.p_filesz <= size - segment.p_offset)
			find_build_id(cursor_over((const char *)elf_start + segment.p_offset,
						  segment.p_filesz),
				      object);
	}
	object->is_position_independent = header.e_type == ET_DYN;
	object->base = address;
	object->size = highest - (lowest & -SMALLEST_PAGE);
	return highest > lowest;
}

uintptr_t object_table(uintptr_t base, const Elf64_Dyn *dynamic, Elf64_Sxword tag)
{
	while (dynamic->d_tag != DT_NULL && dynamic->d_tag != tag)
		dynamic++;
	if (dynamic->d_tag == DT_NULL)
		return 0;
	// The loader relocates these in place, unless the section is read-only.
	return dynamic->d_un.d_ptr + (dynamic->d_un.d_ptr < base ? base : 0);
}

/* Each import has a relocation. No table counts the symbols, not even the hash table. */
void object_visit_imports(uintptr_t base, const Elf64_Dyn *dynamic,
			  void (*visit)(const char *name, void *context), void *context)
{
	const Elf64_Sym *symbols = (const void *)object_table(base, dynamic, DT_SYMTAB);
	const char *names = (const void *)object_table(base, dynamic, DT_STRTAB);
	const struct {
		uintptr_t start;
		size_t size, nameless_count;
	} tables[] = {
		{ object_table(base, dynamic, DT_JMPREL), object_table(0, dynamic, DT_PLTRELSZ),
		  0 },
		{ object_table(base, dynamic, DT_RELA), object_table(0, dynamic, DT_RELASZ),
		  object_table(0, dynamic, DT_RELACOUNT) },
	};
	for (size_t i = 0; symbols && names && i < ARRAY_SIZE(tables); i++) {
		const Elf64_Rela *table = (const void *)tables[i].start;
		for (size_t j = tables[i].nameless_count; j < tables[i].size / sizeof(*table);
		     j++) {
			const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(table[j].r_info)];
			if (symbol->st_shndx == SHN_UNDEF &&
			    ELF64_ST_BIND(symbol->st_info) != STB_WEAK)
				visit(names + symbol->st_name, context);
		}
	}
}

// clang-format off
#define NUMBER(label, bytes) { .name = (label), .size = (bytes) }
#define STRING(label) { .name = (label), .shape = TRACELIGHT_ABI_STRING, .size = 1 }
#define BASE { .name = "baddr", .size = 8, .flags = TRACELIGHT_ABI_HEX }
#define BUILD_ID BASE, NUMBER("_build_id_length", 8), \
	{ .name = "build_id", .shape = TRACELIGHT_ABI_SEQUENCE, .size = 1, .flags = TRACELIGHT_ABI_HEX }
#define CLASS(label, ...) { label, { .fields = (const struct tracelight_abi_field[]){ __VA_ARGS__ } } }

static const struct {
	const char *name;
	struct tracelight_abi_class class;
} classes[DUMP_CLASS_COUNT] = {
	[DUMP_START] = CLASS("lttng_ust_statedump:start", { 0 }),
	[DUMP_PROCNAME] = CLASS("lttng_ust_statedump:procname",
		{ .name = "procname", .shape = TRACELIGHT_ABI_ARRAY, .size = 1, .count = 17,
		  .flags = TRACELIGHT_ABI_TEXT | TRACELIGHT_ABI_SIGNED }, { 0 }),
	[DUMP_BIN_INFO] = CLASS("lttng_ust_statedump:bin_info", BASE, NUMBER("memsz", 8), STRING("path"),
		NUMBER("is_pic", 1), NUMBER("has_build_id", 1), NUMBER("has_debug_link", 1), { 0 }),
	[DUMP_BUILD_ID] = CLASS("lttng_ust_statedump:build_id", BUILD_ID, { 0 }),
	[DUMP_FILE] = CLASS("lttng_ust_statedump:file_descriptor", NUMBER("fd", 4), STRING("filename"), { 0 }),
	[DUMP_END] = CLASS("lttng_ust_statedump:end", { 0 }),
	[DUMP_LOAD] = CLASS("lttng_ust_lib:load", BASE, NUMBER("memsz", 8), STRING("path"),
		NUMBER("has_build_id", 1), NUMBER("has_debug_link", 1), { 0 }),
	[DUMP_LOAD_BUILD_ID] = CLASS("lttng_ust_lib:build_id", BUILD_ID, { 0 }),
};
// clang-format on

struct tracelight_abi_event dump_event(enum dump_class class)
{
	return (struct tracelight_abi_event){ .name = classes[class].name,
					      .event_class = &classes[class].class };
}

/* Runs the statements, which fill `at`, and emits the result. */
#define EMIT(sink, class, ...)                                                                 \
	do {                                                                                   \
		TRACELIGHT__DECLARE_SLOTS(6);                                                  \
		struct tracelight__cursor *at = &tracelight__at;                               \
		tracelight__put_integer(at, 0, 8);                                             \
		__VA_ARGS__;                                                                   \
		(sink)->emit(sink, class, tracelight__slots,                                   \
			     (at->word - tracelight__slots) * 8 + at->used,                    \
			     at->piece == tracelight__pieces ? no_pieces : tracelight__pieces, \
			     at->piece - tracelight__pieces);                                  \
	} while (0)

static const struct tracelight_abi_piece no_pieces[1];

void dump_start(const struct dump_sink *sink, const char *process_name)
{
	EMIT(sink, DUMP_START, (void)0);
	EMIT(sink, DUMP_PROCNAME,
	     tracelight__put_piece(at, process_name, strnlen(process_name, 16)));
}

void dump_object(const struct dump_sink *sink, const struct loaded_object *object,
		 bool is_newly_loaded)
{
	EMIT(sink, is_newly_loaded ? DUMP_LOAD : DUMP_BIN_INFO, {
		tracelight__put_integer(at, object->base, 8);
		tracelight__put_integer(at, object->size, 8);
		tracelight__put_string(at, object->path);
		if (!is_newly_loaded)
			tracelight__put_integer(at, object->is_position_independent, 1);
		tracelight__put_integer(at, object->build_id != NULL, 1);
		tracelight__put_integer(at, false, 1);
	});
	if (object->build_id)
		EMIT(sink, is_newly_loaded ? DUMP_LOAD_BUILD_ID : DUMP_BUILD_ID, {
			tracelight__put_integer(at, object->base, 8);
			tracelight__put_sequence(at, object->build_id, object->build_id_size, 8, 1,
						 0);
		});
}

void dump_file(const struct dump_sink *sink, int fd, const char *name)
{
	EMIT(sink, DUMP_FILE, {
		tracelight__put_integer(at, fd, 4);
		tracelight__put_string(at, name);
	});
}

void dump_end(const struct dump_sink *sink)
{
	EMIT(sink, DUMP_END, (void)0);
}
