#include "record/kernel/btf_subset.h"

#include "base/map.h"

#include <errno.h>
#include <string.h>

struct subset {
	const struct btf *all;
	struct btf *kept;
	int *copies; /* by id in `all`; 0 until there is one */
	int status;
};

/* Pointers match whatever they point to, so those keep no more types. */
static uint32_t copy_type(struct subset *subset, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(subset->all, id);
	if (btf_is_mod(type) || btf_is_typedef(type))
		return copy_type(subset, type->type);
	if (!id || subset->copies[id])
		return subset->copies[id];
	int copy = btf_is_ptr(type) ? btf__add_ptr(subset->kept, 0)
				    : btf__add_type(subset->kept, subset->all, type);
	if (copy < 0) {
		subset->status = copy;
		return 0;
	}
	subset->copies[id] = copy;

	// Adding a type may move the others, so the copy is looked up after each.
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		uint32_t member = copy_type(subset, btf_members(type)[i].type);
		btf_members(btf__type_by_id(subset->kept, copy))[i].type = member;
	}
	if (btf_is_array(type)) {
		struct btf_array array = *btf_array(type);
		array.type = copy_type(subset, array.type);
		array.index_type = copy_type(subset, array.index_type);
		*btf_array(btf__type_by_id(subset->kept, copy)) = array;
	}
	return copy;
}

/* "" if it is no structure or union. */
static const char *structure_name(const struct btf *types, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(types, id);
	return btf_is_composite(type) ? btf__name_by_offset(types, type->name_off) : "";
}

struct error *btf_subset_write(const struct btf *all, const struct btf *wanted, int fd)
{
	AUTO(btf__free) struct btf *kept = btf__new_empty();
	if (!kept)
		return error_os(errno, "copying the kernel's types");

	AUTO_FINI(map) names = { 0 };
	for (uint32_t id = 1; id < btf__type_cnt(wanted); id++) {
		// As in task_struct___script, a suffix tells apart two views of one structure.
		const char *name = structure_name(wanted, id), *suffix = strstr(name, "___");
		map_put(&names, name, suffix ? (size_t)(suffix - name) : strlen(name), &names);
	}

	uint32_t count = btf__type_cnt(all), size;
	AUTO_FREE int *copies = xcalloc(count, sizeof(*copies));
	struct subset subset = { .all = all, .kept = kept, .copies = copies };
	for (uint32_t id = 1; id < count; id++) {
		const char *name = structure_name(all, id);
		if (*name && map_get(&names, name, strlen(name)))
			copy_type(&subset, id);
	}
	const void *bytes = btf__raw_data(kept, &size);
	if (subset.status || !bytes || write(fd, bytes, size) != size)
		return error_os(-subset.status ?: errno, "copying the kernel's types");
	return NULL;
}
