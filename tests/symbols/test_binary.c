/* Naming addresses in a file that changes while it is in use. */
#include "symbols/binary.h"

#include "base/os/files.h"
#include "support/unit.h"
#include "symbols/code_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

extern const char __ehdr_start[];

static void test_names_outlast_a_file_that_is_cut_short(void **state)
{
	(void)state;
	AUTO_CLOSE int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int copy = memfd_create("copy", MFD_CLOEXEC);
	for (char block[1 << 16];;) {
		ssize_t size = read(self, block, sizeof(block));
		if (size <= 0)
			break;
		assert_int_equal(write(copy, block, size), size);
	}
	struct fd_path path = fd_path(copy);
	AUTO(code_file_free) struct code_file *code = code_file_read(copy);
	const uint8_t *id;
	struct binary_identity identity = { .path = path.text,
					    .build_id_size = code_file_build_id(code, &id),
					    .loaded_ns = INT64_MAX };
	if (identity.build_id_size)
		memcpy(identity.build_id, id, identity.build_id_size);
	AUTO(binary_close) struct binary *binary = NULL;
	assert_null(binary_open(&identity, &binary));

	assert_int_equal(ftruncate(copy, 0), 0);
	const struct symbol *symbol = binary_resolve(
		binary,
		(uintptr_t)test_names_outlast_a_file_that_is_cut_short - (uintptr_t)__ehdr_start,
		false);
	assert_string_equal(symbol->function, __func__);
	assert_string_equal(basename(symbol->file), "test_binary.c");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		test_names_outlast_a_file_that_is_cut_short) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
