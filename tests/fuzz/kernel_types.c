/* The kernel's type information: as the types between a header and names of ours, and as a whole.
 */
#include "record/kernel/load/kernel_types.h"

#include "base/alloc.h"

#include <assert.h>
#include <fcntl.h>
#include <string.h>

#define NAMES "\0task\0pid\0.data..percpu"

static void ask(const struct kernel_types *types)
{
	kernel_types_has_member(types, "task", "pid");
	kernel_types_per_cpu_offset(types, "pid");
	struct btf *wanted = btf__new_empty();
	btf__add_struct(wanted, "task", 0);
	AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	assert(!kernel_types_write_subset(types, wanted, nowhere));
	btf__free(wanted);
}

static void read_types(const void *bytes, size_t size)
{
	AUTO(kernel_types_close) struct kernel_types *types = NULL;
	error_free(kernel_types_over(bytes, size, &types));
	if (types)
		ask(types);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	struct btf_header header = { .magic = BTF_MAGIC,
				     .hdr_len = sizeof(header),
				     .type_len = size,
				     .str_off = size,
				     .str_len = sizeof(NAMES) };
	size_t whole_size = sizeof(header) + size + sizeof(NAMES);
	AUTO_FREE char *whole = xmalloc(whole_size);
	memcpy(mempcpy(mempcpy(whole, &header, sizeof(header)), data, size), NAMES, sizeof(NAMES));
	read_types(whole, whole_size);
	read_types(whole + sizeof(header), size);
	return 0;
}
