/* Finding the preempt count in kernels other than the one that runs the test. */
#include "record/kernel/machine.h"

#include "record/kernel/load/kernel_types.h"
#include "support/unit.h"

#define QUEUE_OFFSET 4096
#define COUNT_OFFSET 64

struct kernel {
	const char *why;
	const char *count_variable, *other_variable, *entity_member;
	struct preempt_count_layout want;
};

static struct btf *types_of(const struct kernel *kernel)
{
	struct btf *types = btf__new_empty();
	int number = btf__add_int(types, "int", 4, 0);
	btf__add_struct(types, "sched_entity", 4);
	btf__add_field(types, kernel->entity_member, number, 0, 0);
	int other = btf__add_var(types, kernel->other_variable, BTF_VAR_STATIC, number);
	int count = btf__add_var(types, kernel->count_variable, BTF_VAR_STATIC, number);
	int queue = btf__add_var(types, "runqueues", BTF_VAR_STATIC, number);
	btf__add_datasec(types, ".data..percpu", 2 * QUEUE_OFFSET);
	btf__add_datasec_var_info(types, other, 0, 4);
	btf__add_datasec_var_info(types, count, COUNT_OFFSET, 4);
	btf__add_datasec_var_info(types, queue, QUEUE_OFFSET, 4);
	return types;
}

static void test_each_kernels_preempt_count_is_found(void **state)
{
	(void)state;
	enum {
		DISTANCE = COUNT_OFFSET - QUEUE_OFFSET
	};
	static const struct kernel kernels[] = {
		{ "6.1", "__preempt_count", "other", "cfs_rq", { DISTANCE, 0x00ff0100 } },
		{ "6.2 to 6.14", "pcpu_hot", "other", "cfs_rq", { DISTANCE + 8, 0x00ff0100 } },
		{ "the third byte counts disabled interrupts",
		  "__preempt_count",
		  "local_interrupt_disable_state",
		  "cfs_rq",
		  { DISTANCE, 0x7f000100 } },
		{ "no group scheduling", "__preempt_count", "other", "load", { 0, 0 } },
	};
	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++) {
		struct btf *made = types_of(&kernels[i]);
		uint32_t size;
		const void *bytes = btf__raw_data(made, &size);
		struct kernel_types *types;
		assert_null(kernel_types_over(bytes, size, &types));
		struct preempt_count_layout found = preempt_count_layout_in(types);
		kernel_types_close(types);
		btf__free(made);
		if (memcmp(&found, &kernels[i].want, sizeof(found)) != 0)
			fail_msg("%s: %d, %#x", kernels[i].why, found.distance,
				 found.interrupt_bits);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		test_each_kernels_preempt_count_is_found) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
