/* Our reading of the running kernel's types, against libbpf's. */
#include "record/kernel/load/kernel_types.h"

#include "base/os/files.h"
#include "support/unit.h"

#include <sys/mman.h>

struct both {
	struct btf *theirs;
	struct kernel_types *ours;
};

static struct both read_both(void)
{
	struct both both = { .theirs = btf__parse_raw("/sys/kernel/btf/vmlinux") };
	if (!both.theirs)
		skip();
	assert_null(kernel_types_open(&both.ours));
	return both;
}

static void free_both(struct both both)
{
	kernel_types_close(both.ours);
	btf__free(both.theirs);
}

static void test_what_programs_attach_to_has_the_same_id(void **state)
{
	(void)state;
	struct both both = read_both();
	assert_int_equal(
		kernel_types_find(both.ours, BTF_KIND_TYPEDEF, "btf_trace_sched_switch"),
		btf__find_by_name_kind(both.theirs, "btf_trace_sched_switch", BTF_KIND_TYPEDEF));
	assert_int_equal(kernel_types_find(both.ours, BTF_KIND_FUNC, "bpf_iter_task"),
			 btf__find_by_name_kind(both.theirs, "bpf_iter_task", BTF_KIND_FUNC));
	assert_int_equal(kernel_types_find(both.ours, BTF_KIND_TYPEDEF, "bpf_iter_task"), 0);
	free_both(both);
}

static const struct btf_type *bare_type(const struct btf *types, int id)
{
	return btf__type_by_id(types, btf__resolve_type(types, id));
}

static void check_same_layout(const struct btf *a, int a_id, const struct btf *b, int b_id)
{
	const struct btf_type *left = bare_type(a, a_id), *right = bare_type(b, b_id);
	assert_int_equal(btf_kind(left), btf_kind(right));
	if (btf_is_ptr(left))
		return;
	assert_int_equal(btf__resolve_size(a, a_id), btf__resolve_size(b, b_id));
	for (int i = 0; btf_is_composite(left) && i < btf_vlen(left); i++) {
		const struct btf_member *x = &btf_members(left)[i], *y = &btf_members(right)[i];
		assert_string_equal(btf__name_by_offset(a, x->name_off),
				    btf__name_by_offset(b, y->name_off));
		assert_int_equal(btf_member_bit_offset(left, i), btf_member_bit_offset(right, i));
		check_same_layout(a, (int)x->type, b, (int)y->type);
	}
}

static void test_the_subset_keeps_every_member_in_its_place(void **state)
{
	(void)state;
	struct both both = read_both();
	struct btf *wanted = btf__new_empty();
	btf__add_struct(wanted, "task_struct___another_view", 0);
	AUTO_CLOSE int file = memfd_create("subset", MFD_CLOEXEC);
	assert_null(kernel_types_write_subset(both.ours, wanted, file));

	struct btf *subset = btf__parse_raw(fd_path(file).text);
	assert_non_null(subset);
	check_same_layout(both.theirs,
			  btf__find_by_name_kind(both.theirs, "task_struct", BTF_KIND_STRUCT),
			  subset, btf__find_by_name_kind(subset, "task_struct", BTF_KIND_STRUCT));
	assert_true(btf__find_by_name_kind(subset, "mm_struct", BTF_KIND_STRUCT) < 0);
	btf__free(subset);
	btf__free(wanted);
	free_both(both);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_what_programs_attach_to_has_the_same_id),
		cmocka_unit_test(test_the_subset_keeps_every_member_in_its_place),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
