/* Address spaces and the stack store, on this very program. */
#include "record/stacks/stacks.h"

#include "base/os/clock.h"
#include "record/kernel/proc.h"
#include "support/unit.h"
#include "symbols/kernel_lookup.h"
#include "symbols/kernel_symbols.h"

#include <ucontext.h>

#define PAGE 0x1000ULL

static struct address_space *own_space(void)
{
	AUTO_TEXT struct text maps = { 0 };
	assert_true(proc_read(getpid(), "maps", &maps));
	struct address_space *space = address_space_new();
	address_space_map_listed(space, maps.bytes, getpid());
	return space;
}

static void map_file(struct address_space *space, const char *path, uint64_t first_page,
		     uint64_t pages, uint64_t since_ns)
{
	address_space_map(space, &(struct mapping){ .start = first_page * PAGE,
						    .size = pages * PAGE,
						    .path = path,
						    .since_ns = since_ns });
}

static void an_address_is_read_as_things_were_at_its_time(void **state)
{
	static const struct {
		const char *why;
		uint64_t page, time_ns;
		const char *want;
	} cases[] = {
		{ "before anything was there", 1, 5, FRAME_UNKNOWN },
		{ "the latest", 1, 40, "c+0x0" },
		{ "one that was replaced, asked after the latest", 1, 15, "a+0x0" },
		{ "beside a smaller one", 2, 40, "b+0x1000" },
		{ "past the end", 3, 40, FRAME_UNKNOWN },
		{ "anonymous memory", 5, 60, FRAME_GENERATED },
		{ "the file that was there before it", 5, 45, "d+0x0" },
	};
	(void)state;
	AUTO(stack_store_free) struct stack_store *store = stack_store_new(NULL);
	AUTO(address_space_free) struct address_space *space = address_space_new();
	map_file(space, "/absent/a", 1, 2, 10);
	map_file(space, "/absent/b", 1, 2, 20);
	map_file(space, "/absent/c", 1, 1, 30);
	map_file(space, "/absent/d", 5, 1, 40);
	map_file(space, "//anon", 5, 1, 50);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct frame *frame =
			stack_store_frame_at(store, space, cases[i].time_ns, cases[i].page * PAGE);
		if (strcmp(frame->function, cases[i].want) != 0)
			fail_msg("%s: got %s", cases[i].why, frame->function);
	}
}

/* The oracle is the plain list of all mappings. They span several times the history's length. */
static void random_mappings_are_read_as_a_list_of_them_says(void **state)
{
	(void)state;
	enum {
		COUNT = 3000,
		PAGES = 12
	};
	static struct {
		uint64_t first, pages;
	} made[COUNT];
	const uint64_t step_ns = MAPPING_HISTORY_NS / 500;
	AUTO(stack_store_free) struct stack_store *store = stack_store_new(NULL);
	AUTO(address_space_free) struct address_space *space = address_space_new();
	uint64_t seed = 1;
	for (size_t i = 0; i < COUNT; i++) {
		made[i].first = 1 + random_next(&seed) % PAGES;
		made[i].pages = 1 + random_next(&seed) % 4;
		AUTO_FREE char *path = xasprintf("/absent/%zu", i % 97);
		map_file(space, path, made[i].first, made[i].pages, (i + 1) * step_ns);

		size_t asked = i - random_next(&seed) % MIN(i + 1, 500), at = asked + 1;
		uint64_t page = 1 + random_next(&seed) % PAGES;
		while (at && page - made[at - 1].first >= made[at - 1].pages)
			at--;
		AUTO_FREE char *want = at ? xasprintf("%zu+0x%llx", (at - 1) % 97,
						      (page - made[at - 1].first) * PAGE)
					  : xstrdup(FRAME_UNKNOWN);
		assert_string_equal(
			stack_store_frame_at(store, space, (asked + 1) * step_ns, page * PAGE)
				->function,
			want);
	}
}

static void a_file_with_another_build_id_gives_no_names(void **state)
{
	(void)state;
	extern const char __executable_start[], etext[];
	AUTO_FREE char *path = realpath("/proc/self/exe", NULL);
	AUTO(stack_store_free) struct stack_store *store = stack_store_new(NULL);
	for (uint8_t size = 0; size < 2; size++) {
		AUTO(address_space_free) struct address_space *space = address_space_new();
		uint64_t start = (uintptr_t)__executable_start;
		address_space_map(space, &(struct mapping){ .start = start,
							    .size = (uintptr_t)etext - start,
							    .is_whole_object = true,
							    .path = path,
							    .build_id_size = size });
		const char *name =
			stack_store_frame_at(store, space, 0, (uintptr_t)stack_store_new)->function;
		assert_int_equal(strcmp(name, "stack_store_new") == 0, !size);
	}
}

static const char *root_of(struct stack_store *store, uint64_t id)
{
	static const struct frame *frames[STACK_FRAME_LIMIT];
	size_t count = stack_store_frames(store, id, frames, ARRAY_SIZE(frames));
	assert_true(count > 0);
	return frames[count - 1]->function;
}

static __attribute__((no_sanitize("address"))) void copy_words(volatile uint64_t *to,
							       const uint64_t *from, size_t count)
{
	for (size_t i = 0; i < count; i++)
		to[i] = from[i];
}

/* Whatever is cut off or overwritten, unwinding ends, and a short copy is marked as cut. */
static void damaged_copies_of_a_real_stack(void **state)
{
	(void)state;
	extern void *__libc_stack_end;
	static ucontext_t context;
	getcontext(&context);
	const greg_t *r = context.uc_mcontext.gregs;
	struct registers registers = {
		.ip = r[REG_RIP], .sp = r[REG_RSP], .bp = r[REG_RBP], .bx = r[REG_RBX]
	};
	size_t count = ((uintptr_t)__libc_stack_end - registers.sp) / sizeof(uint64_t);
	AUTO_FREE uint64_t *words = xcalloc(count, sizeof(*words));
	copy_words(words, (const uint64_t *)registers.sp, count);
	AUTO_FREE uint64_t *real = xcalloc(count, sizeof(*real));
	copy_words(real, words, count);

	AUTO(stack_store_free) struct stack_store *store = stack_store_new(NULL);
	AUTO(address_space_free) struct address_space *space = own_space();
	struct stack_copy copy = { &registers, words, count * sizeof(*words) };
	uint64_t whole = stack_store_add_copy(store, space, 0, &copy), seed = 1;
	assert_string_equal(root_of(store, whole), "_start");
	for (struct stack_copy part = copy; part.size--;) {
		uint64_t id = stack_store_add_copy(store, space, 0, &part);
		if (id != whole)
			assert_string_equal(root_of(store, id), FRAME_TRUNCATED);
	}
	for (int round = 0; round < 2000; round++) {
		words[random_next(&seed) % count] = words[random_next(&seed) % count];
		registers.ip = r[REG_RIP] + random_next(&seed) % 20000;
		assert_true(*root_of(store, stack_store_add_copy(store, space, 0, &copy)));
	}

	// A walk is remembered only from the space's last change on, so time 0 is the oracle.
	// The change is where no word points, as a small number would into the first pages.
	map_file(space, "/absent/a", 0x1a5a5a5, 1, 10);
	for (int round = 0; round < 20000; round++) {
		if (round % 40 == 0) {
			copy_words(words, real, count);
			registers.ip = r[REG_RIP] + round % 80 * (random_next(&seed) % 500);
			registers.bp = r[REG_RBP];
		}
		uint64_t *changed = round % 8 ? &words[random_next(&seed) % count] : &registers.bp;
		*changed = random_next(&seed) % 2
				   ? real[random_next(&seed) % count]
				   : registers.sp + random_next(&seed) % count * sizeof(*words);
		assert_int_equal(stack_store_add_copy(store, space, 10, &copy),
				 stack_store_add_copy(store, space, 0, &copy));
	}

	copy_words(words, real, count);
	registers.ip = r[REG_RIP];
	registers.bp = r[REG_RBP];
	assert_int_equal(stack_store_add_copy(store, space, 10, &copy), whole);
	map_file(space, "/absent/b", registers.ip / PAGE, 1, 20);
	assert_int_not_equal(stack_store_add_copy(store, space, 20, &copy), whole);
}

static void a_full_store_starts_afresh_with_the_same_ids(void **state)
{
	(void)state;
	AUTO(stack_store_free) struct stack_store *store = stack_store_new(NULL);
	AUTO(address_space_free) struct address_space *space = own_space();
	uint64_t address = (uintptr_t)stack_store_new + 1;
	uint64_t id = stack_store_add_addresses(store, space, 0, &address, 1, false);
	for (uint64_t top = 0, i = 0; i < 1 << 20; i++)
		top = stack_store_add_kernel(store, top, NULL, 0);
	stack_store_write(store, WRITE_NAMED_STACKS);
	assert_int_equal(stack_store_frames(store, id, &(const struct frame *){ NULL }, 1), 0);
	assert_int_equal(stack_store_add_addresses(store, space, 0, &address, 1, false), id);
	assert_string_equal(root_of(store, id), "stack_store_new");
}

static void the_kernel_names_addresses_as_its_list_does(void **state)
{
	(void)state;
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO(kernel_lookup_close) struct kernel_lookup *lookup = kernel_lookup_open();
	AUTO_VECTOR extent_vector functions = { 0 };
	kernel_symbols_read(arena, &functions);
	if (geteuid() != 0 || !functions.count)
		skip();
	assert_non_null(lookup);
	size_t found = 0;
	uint64_t offset;
	vector_foreach(function, &functions) {
		if (strcmp(function->name, "vfs_read") != 0)
			continue;
		assert_string_equal(
			kernel_lookup_function(lookup, arena, function->start + 17, &offset),
			function->name);
		assert_int_equal(offset, 17);
		found++;
	}
	assert_int_equal(found, 1);
	assert_null(kernel_lookup_function(lookup, arena, PAGE, &offset));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_address_is_read_as_things_were_at_its_time),
		cmocka_unit_test(random_mappings_are_read_as_a_list_of_them_says),
		cmocka_unit_test(a_file_with_another_build_id_gives_no_names),
		cmocka_unit_test(damaged_copies_of_a_real_stack),
		cmocka_unit_test(a_full_store_starts_afresh_with_the_same_ids),
		cmocka_unit_test(the_kernel_names_addresses_as_its_list_does),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
