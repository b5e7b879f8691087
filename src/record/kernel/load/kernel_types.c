#include "record/kernel/load/kernel_types.h"

#include "base/id_map.h"
#include "base/map.h"
#include "base/os/files.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#define KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

/* Of structures within structures. The kernel allows no more in BTF that it is given. */
#define DEPTH_LIMIT 32

struct kernel_types {
	void *mapping;
	size_t mapping_size;
	struct text copy; /* where the file cannot be mapped */
	const char *types, *names;
	uint32_t names_size;
	uint32_t count;
	/* By id. Room for the most that could be there, since untouched pages cost nothing. */
	uint32_t *offsets;
	uint8_t *kinds;
};

/* What follows a type's header: so many bytes, and then so many for each of its `vlen` items. */
static const struct {
	uint8_t once, each;
} tails[] = {
	[BTF_KIND_INT] = { .once = sizeof(uint32_t) },
	[BTF_KIND_ARRAY] = { .once = sizeof(struct btf_array) },
	[BTF_KIND_STRUCT] = { .each = sizeof(struct btf_member) },
	[BTF_KIND_UNION] = { .each = sizeof(struct btf_member) },
	[BTF_KIND_ENUM] = { .each = sizeof(struct btf_enum) },
	[BTF_KIND_FUNC_PROTO] = { .each = sizeof(struct btf_param) },
	[BTF_KIND_VAR] = { .once = sizeof(struct btf_var) },
	[BTF_KIND_DATASEC] = { .each = sizeof(struct btf_var_secinfo) },
	[BTF_KIND_DECL_TAG] = { .once = sizeof(struct btf_decl_tag) },
	[BTF_KIND_ENUM64] = { .each = sizeof(struct btf_enum64) },
};

static size_t size_of(const struct btf_type *type)
{
	return sizeof(*type) + tails[btf_kind(type)].once +
	       (size_t)tails[btf_kind(type)].each * btf_vlen(type);
}

static struct error *index_types(struct kernel_types *types, const char *bytes, size_t size)
{
	const struct btf_header *header = (const void *)bytes;
	if (size < sizeof(*header) || header->magic != BTF_MAGIC || !header->str_len ||
	    (header->hdr_len | header->type_off) % sizeof(uint32_t) ||
	    (uint64_t)header->hdr_len + header->type_off + header->type_len > size ||
	    (uint64_t)header->hdr_len + header->str_off + header->str_len > size ||
	    bytes[(size_t)header->hdr_len + header->str_off + header->str_len - 1])
		return error_os(EINVAL, "its header is not that of BTF");
	types->types = bytes + header->hdr_len + header->type_off;
	types->names = bytes + header->hdr_len + header->str_off;
	types->names_size = header->str_len;

	size_t most = 1 + header->type_len / sizeof(struct btf_type), end = header->type_len;
	uint32_t *offsets = xcalloc(most, sizeof(*offsets)), id = 1;
	uint8_t *kinds = xcalloc(most, sizeof(*kinds));
	types->offsets = offsets;
	types->kinds = kinds;
	for (size_t at = 0; at < end; id++) {
		const struct btf_type *type = (const void *)(types->types + at);
		if (end - at < sizeof(*type) || btf_kind(type) >= ARRAY_SIZE(tails) ||
		    end - at < size_of(type))
			return error_os(EINVAL, "type %u is cut short, or of an unknown kind", id);
		offsets[id] = at;
		kinds[id] = btf_kind(type);
		at += size_of(type);
	}
	types->count = id;
	return NULL;
}

struct error *kernel_types_over(const void *bytes, size_t size, struct kernel_types **out)
{
	AUTO(kernel_types_close) struct kernel_types *types = NEW(struct kernel_types);
	TRY(index_types(types, bytes, size));
	*out = TAKE(types);
	return NULL;
}

struct error *kernel_types_open(struct kernel_types **out)
{
	AUTO(kernel_types_close) struct kernel_types *types = NEW(struct kernel_types);
	AUTO_CLOSE int fd = open(KERNEL_TYPES_PATH, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_os(errno, "reading the kernel's types, which needs a kernel with BTF");
	// It can be mapped from Linux 6.16.
	void *mapping = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (mapping != MAP_FAILED) {
		types->mapping = mapping;
		types->mapping_size = status.st_size;
	} else if (!text_append_file(&types->copy, fd)) {
		return error_os(errno, "reading " KERNEL_TYPES_PATH);
	}
	struct error *err = index_types(types, types->mapping ?: types->copy.bytes,
					types->mapping_size ?: types->copy.length);
	if (err)
		return error_wrap(err, "reading " KERNEL_TYPES_PATH);
	*out = TAKE(types);
	return NULL;
}

void kernel_types_close(struct kernel_types *types)
{
	if (types->mapping)
		munmap(types->mapping, types->mapping_size);
	text_fini(&types->copy);
	free(types->offsets);
	free(types->kinds);
	free(types);
}

/* Id 0 is void, and so is any id that is out of range. */
static const struct btf_type *type_at(const struct kernel_types *types, uint32_t id)
{
	static const struct btf_type nothing;
	return id && id < types->count ? (const void *)(types->types + types->offsets[id])
				       : &nothing;
}

static const char *name_at(const struct kernel_types *types, uint32_t offset)
{
	return offset < types->names_size ? types->names + offset : "";
}

/* The first id of this kind after `id`, or 0. */
static uint32_t next_of_kind(const struct kernel_types *types, int kind, uint32_t id)
{
	const uint8_t *next = memchr(types->kinds + id + 1, kind, types->count - id - 1);
	return next ? next - types->kinds : 0;
}

uint32_t kernel_types_find(const struct kernel_types *types, int kind, const char *name)
{
	uint32_t id = next_of_kind(types, kind, 0);
	while (id && strcmp(name_at(types, type_at(types, id)->name_off), name) != 0)
		id = next_of_kind(types, kind, id);
	return id;
}

bool kernel_types_has_member(const struct kernel_types *types, const char *structure,
			     const char *name)
{
	const struct btf_type *type =
		type_at(types, kernel_types_find(types, BTF_KIND_STRUCT, structure));
	for (int i = 0; i < btf_vlen(type); i++)
		if (strcmp(name_at(types, btf_members(type)[i].name_off), name) == 0)
			return true;
	return false;
}

int64_t kernel_types_per_cpu_offset(const struct kernel_types *types, const char *name)
{
	const struct btf_type *section =
		type_at(types, kernel_types_find(types, BTF_KIND_DATASEC, ".data..percpu"));
	for (int i = 0; i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *place = &btf_var_secinfos(section)[i];
		if (strcmp(name_at(types, type_at(types, place->type)->name_off), name) == 0)
			return place->offset;
	}
	return -1;
}

struct subset {
	const struct kernel_types *all;
	struct text types, names;
	uint32_t count;
	struct id_map copies; /* from an id in `all` to its id here */
};

static uint32_t copy_name(struct subset *subset, uint32_t offset)
{
	const char *name = name_at(subset->all, offset);
	uint32_t copy = *name ? subset->names.length : 0;
	if (copy)
		text_append(&subset->names, name, strlen(name) + 1);
	return copy;
}

/* Pointers match whatever they point to, and enumerations by their size, so they keep no more. */
static uint32_t copy_type(struct subset *subset, uint32_t id, int depth)
{
	const struct btf_type *type = type_at(subset->all, id);
	if (btf_is_void(type) || depth == DEPTH_LIMIT)
		return 0;
	if (btf_is_mod(type) || btf_is_typedef(type))
		return copy_type(subset, type->type, depth + 1);
	uint32_t known = (uintptr_t)id_map_get(&subset->copies, id);
	if (known)
		return known;
	// Any id will do meanwhile: only in damaged types does one hold itself.
	id_map_put(&subset->copies, id, (void *)1);

	AUTO_FREE struct btf_type *copy = memcpy(xmalloc(size_of(type)), type, size_of(type));
	copy->name_off = copy_name(subset, type->name_off);
	for (int i = 0; btf_is_composite(copy) && i < btf_vlen(copy); i++) {
		struct btf_member *member = &btf_members(copy)[i];
		member->name_off = copy_name(subset, member->name_off);
		member->type = copy_type(subset, member->type, depth + 1);
	}
	if (btf_is_array(copy)) {
		struct btf_array *array = btf_array(copy);
		array->type = copy_type(subset, array->type, depth + 1);
		array->index_type = copy_type(subset, array->index_type, depth + 1);
	}
	if (btf_is_ptr(copy))
		copy->type = 0;
	if (btf_is_any_enum(copy))
		copy->info -= btf_vlen(copy);
	text_append(&subset->types, copy, size_of(copy));
	id_map_put(&subset->copies, id, (void *)(uintptr_t)++subset->count);
	return subset->count;
}

static void copy_named(struct subset *subset, int kind, const struct map *names)
{
	const struct kernel_types *all = subset->all;
	for (uint32_t id = 0; (id = next_of_kind(all, kind, id));) {
		const char *name = name_at(all, type_at(all, id)->name_off);
		if (*name && map_get(names, name, strlen(name)))
			copy_type(subset, id, 0);
	}
}

struct error *kernel_types_write_subset(const struct kernel_types *types, const struct btf *wanted,
					int fd)
{
	AUTO_FINI(map) names = { 0 };
	for (uint32_t id = 1; id < btf__type_cnt(wanted); id++) {
		const struct btf_type *type = btf__type_by_id(wanted, id);
		if (!btf_is_composite(type))
			continue;
		// As in task_struct___script, a suffix tells apart two views of one structure.
		const char *name = btf__name_by_offset(wanted, type->name_off),
			   *suffix = strstr(name, "___");
		map_add(&names, name, suffix ? (size_t)(suffix - name) : strlen(name));
	}

	struct subset subset = { .all = types };
	text_append(&subset.names, "", 1);
	copy_named(&subset, BTF_KIND_STRUCT, &names);
	copy_named(&subset, BTF_KIND_UNION, &names);
	struct btf_header header = { .magic = BTF_MAGIC,
				     .version = BTF_VERSION,
				     .hdr_len = sizeof(header),
				     .type_len = subset.types.length,
				     .str_off = subset.types.length,
				     .str_len = subset.names.length };
	bool is_written = write_all(fd, &header, sizeof(header)) &&
			  write_all(fd, subset.types.bytes, subset.types.length) &&
			  write_all(fd, subset.names.bytes, subset.names.length);
	struct error *err = is_written ? NULL : error_os(errno, "copying the kernel's types");
	text_fini(&subset.types);
	text_fini(&subset.names);
	id_map_fini(&subset.copies);
	return err;
}
