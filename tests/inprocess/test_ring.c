#include "support/unit.h"

#include "inprocess/ring/plain_writer.h"
#include "inprocess/ring/writer.h"

#include <sched.h>
#include <sys/mman.h>

#define CLASS_ID 7
#define LONGEST_PIECE 5000

/* One channel in private memory, with both its sides. */
struct bench {
	struct hub hub;
	struct ring_writer writer;
	void *mapping;
	size_t size;
	struct ring_reader reader;
	uint64_t next_written, last_read, read_count;
	int32_t announced_tid;
};

static struct bench *bench_new(bool uses_locks)
{
	cpu_set_t here;
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	assert_int_equal(sched_setaffinity(0, sizeof(here), &here), 0);

	uint32_t cpus = sysconf(_SC_NPROCESSORS_CONF);
	struct channel_settings settings = { .geometry = { { 12, 2 }, cpus, 1, REGION_PAGE } };
	struct tier tier = { 0 };
	assert_true(geometry_next_tier(&settings.geometry, &tier));
	bool uses_rseq = !uses_locks && rseq_area_offset();
	struct bench *bench = NEW(struct bench);
	bench->size = tier_extent(&tier, uses_rseq).size;
	bench->mapping =
		mmap(NULL, bench->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	bench->writer = ring_writer_for(&bench->hub, 0, NULL, &settings);
	ring_writer_set_revision(&bench->writer, 1);
	ring_writer_set_rings(&bench->writer, &tier, uses_rseq, bench->mapping);
	const struct mapped_bank *bank =
		&bench->writer.banks[uses_rseq ? BANK_CPU_RINGS : BANK_LOCKED_RINGS];
	bench->reader = ring_reader_over(&bank->rings[sched_getcpu()],
					 bank->data + sched_getcpu() * shape_ring_size(bank->shape),
					 bank->shape);
	bench->reader.places = &bank->places[sched_getcpu()];
	return bench;
}

/* Its slots are its number and its writer; its two pieces together count up from its number. */
static void write_record(struct bench *bench, int32_t tid, struct ring_mark *mark, size_t first,
			 size_t second)
{
	static uint8_t bytes[2 * LONGEST_PIECE];
	uint64_t slots[] = { ++bench->next_written, tid };
	for (size_t i = 0; i < first + second; i++)
		bytes[i] = slots[0] + i;
	struct tracelight_abi_piece pieces[] = { { bytes, first }, { bytes + first, second } };
	struct record_shape shape = record_shape(CLASS_ID, sizeof(slots), first + second);
	struct identity identity = { .tid = tid };
	ring_write(&bench->writer,
		   &(struct author){ .mark = mark, .epoch = 1, .identity = &identity, .holder = 1 },
		   &(struct record_parts){ &shape, slots, pieces, pieces + 2 });
}

static void check_record(struct bench *bench, const struct record *record)
{
	if (record->class_id == RECORD_ANNOUNCEMENT) {
		bench->announced_tid =
			((const struct identity *)((const struct announcement *)record + 1))->tid;
		return;
	}
	const uint64_t *slots = (const uint64_t *)(record + 1);
	assert_int_equal(record->class_id, CLASS_ID);
	assert_true(slots[0] > bench->last_read);
	assert_int_equal(slots[1], bench->announced_tid);
	for (size_t i = 0; i < record->size - sizeof(*record) - 2 * sizeof(*slots); i++)
		assert_int_equal(((const uint8_t *)(slots + 2))[i], (uint8_t)(slots[0] + i));
	bench->last_read = slots[0];
	bench->read_count++;
}

static void read_all(struct bench *bench)
{
	uint64_t head;
	assert_int_equal(ring_reader_head(&bench->reader, &head), HEAD_READY);
	while (bench->reader.position < head) {
		size_t size;
		if (bench->reader.position % 4096 == 0)
			bench->announced_tid = -1;
		const uint8_t *bytes = ring_reader_peek(&bench->reader, head, &size);
		struct record_iterator records = record_iterator_over(bytes, size);
		while (record_iterator_next(&records))
			check_record(bench, (const struct record *)records.record);
		assert_false(records.is_corrupt);
		ring_reader_advance(&bench->reader, size);
	}
}

static void a_kernel_ring_is_not_read_while_any_writer_is_unfinished(void **state)
{
	(void)state;
	struct ring ring = { .head = 64 << NESTED_HEAD_SHIFT | 1 };
	struct ring_reader reader = { .ring = &ring, .subbuf_shift = 12, .has_nested_head = true };
	uint64_t head;
	assert_int_equal(ring_reader_head(&reader, &head), HEAD_BUSY);
	ring.head--;
	for (ring.holder = 1; ring.holder; ring.holder <<= 8)
		assert_int_equal(ring_reader_head(&reader, &head), HEAD_BUSY);
	assert_int_equal(ring_reader_head(&reader, &head), HEAD_READY);
	assert_int_equal(head, 64);
}

static void the_iterator_stops_at_padding_and_at_impossible_sizes(void **state)
{
	(void)state;
	static const struct {
		const char *why;
		struct record second;
		bool is_read, is_corrupt;
	} cases[] = {
		{ "it ends exactly at the end", { 24, CLASS_ID, 0 }, true, false },
		{ "its size is rounded up", { 17, CLASS_ID, 0 }, true, false },
		{ "padding has any size", { 999, RECORD_PADDING, 0 }, false, false },
		{ "it is smaller than a header", { 15, CLASS_ID, 0 }, false, true },
		{ "it passes the end", { 25, CLASS_ID, 0 }, false, true },
		{ "rounding its size up would wrap", { UINT32_MAX, CLASS_ID, 0 }, false, true },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct record bytes[3] = { { 16, CLASS_ID, 0 }, cases[i].second };
		struct record_iterator records = record_iterator_over((uint8_t *)bytes, 16 + 24);
		int count = 0;
		while (record_iterator_next(&records))
			count++;
		if (count != 1 + cases[i].is_read || records.is_corrupt != cases[i].is_corrupt)
			fail_msg("%s", cases[i].why);
	}
}

static void a_plain_ring_that_is_read_when_it_asks_loses_only_what_cannot_fit(void **state)
{
	(void)state;
	struct plain_writer writer;
	assert_true(plain_writer_init(&writer, (struct ring_shape){ 12, 1 }, 0));
	struct bench bench = { .reader =
				       ring_reader_over(&writer.ring, writer.data, writer.shape) };
	uint64_t seed = 1, too_long = 0;
	for (uint64_t number = 1; number <= 2000; number++) {
		struct {
			uint64_t number, tid;
			uint8_t piece[LONGEST_PIECE];
		} body = { .number = number, .tid = random_next(&seed) % 2 };
		size_t size = number % 100 ? random_next(&seed) % 1000 : LONGEST_PIECE;
		too_long += size == LONGEST_PIECE;
		for (size_t i = 0; i < size; i++)
			body.piece[i] = number + i;
		struct record header = { sizeof(header) + 2 * sizeof(uint64_t) + size, CLASS_ID,
					 0 };
		if (plain_writer_write(&writer, &(struct identity){ .tid = (int32_t)body.tid },
				       header, &body))
			read_all(&bench);
	}
	read_all(&bench);
	assert_int_equal(writer.ring.lost, too_long);
	assert_int_equal(bench.read_count, 2000 - too_long);
	plain_writer_fini(&writer);
}

static bool fits_a_subbuf(size_t pieces_size)
{
	size_t announcement = sizeof(struct announcement) + IDENTITY_SHORT_SIZE;
	size_t step = record_shape(CLASS_ID, 2 * sizeof(uint64_t), pieces_size).step;
	return announcement + step <= 4096 - SUBBUF_RESERVE;
}

static uint64_t unread_subbufs(const struct bench *bench)
{
	return bench->reader.ring->head / 4096 - bench->reader.position / 4096;
}

/* A record may be lost only if it is too long, or if all four sub-buffers wait to be read. */
static void every_record_is_read_whole_or_counted(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 20; seed++) {
		uint64_t random = seed;
		struct ring_mark marks[3] = { 0 };
		struct bench *bench = bench_new(seed % 2);
		for (int i = 0; i < 2000; i++) {
			int32_t tid = (int32_t)(random_next(&random) % 8) % 3;
			size_t longest = random_next(&random) % 10 ? 40 : LONGEST_PIECE;
			size_t first = random_next(&random) % longest;
			size_t second = random_next(&random) % 20;
			uint64_t lost = bench->reader.ring->lost;
			write_record(bench, tid, &marks[tid], first, second);
			if (bench->reader.ring->lost != lost && fits_a_subbuf(first + second))
				assert_int_equal(unread_subbufs(bench), 4);
			if (random_next(&random) % 50 == 0)
				read_all(bench);
		}
		read_all(bench);
		assert_in_range(bench->read_count, 200, 1800); // many of each fate
		assert_int_equal(bench->read_count + bench->reader.ring->lost, bench->next_written);
		munmap(bench->mapping, bench->size);
		free(bench);
	}
}

static void a_ring_uses_only_as_much_memory_as_has_waited_to_be_read(void **state)
{
	(void)state;
	for (uint32_t backlog = 0; backlog < 4; backlog++) {
		struct ring_mark mark = { 0 };
		struct bench *bench = bench_new(backlog % 2);
		struct ring *ring = bench->reader.ring;
		while (ring->head < 100UL * 4096) {
			write_record(bench, 1, &mark, 8, 0);
			if (unread_subbufs(bench) >= backlog)
				read_all(bench);
		}
		read_all(bench);
		assert_int_equal(bench->read_count, bench->next_written);
		assert_int_equal(ring->backed, MAX(backlog, 1) + 1);
		munmap(bench->mapping, bench->size);
		free(bench);
	}
}

static void a_writer_that_slept_cannot_move_a_later_subbuf(void **state)
{
	(void)state;
	struct ring_places places = { 0 };
	struct ring ring = { 0 };
	for (uint64_t subbuf = 0; subbuf < 6; subbuf++) {
		ring.head = subbuf * 4096;
		assert_true(place_choose(&places, &ring, 2, subbuf, ring.head, MIN(subbuf, 2)));
		assert_int_equal(place_of(&places, 2, subbuf), subbuf % 3);
	}
	struct ring_places before = places;
	assert_false(place_choose(&places, &ring, 2, 1, 4096, 0));
	// A second writer at the head finds the choice made, though more places are free by now.
	assert_true(place_choose(&places, &ring, 2, 5, ring.head, 0));
	assert_memory_equal(&places, &before, sizeof(places));
}

static void tiers_shrink_to_the_least_and_never_overlap(void **state)
{
	(void)state;
	static const struct ring_geometry geometries[] = {
		{ { 19, 6 }, 2, 64, REGION_SIZE },   { { 12, 1 }, 1, 1, REGION_PAGE },
		{ { 30, 6 }, 768, 64, REGION_SIZE }, { { 12, 24 }, 3, 5, REGION_PAGE },
		{ { 30, 1 }, 7, 8, REGION_PAGE },
	};
	for (size_t i = 0; i < ARRAY_SIZE(geometries); i++) {
		const struct ring_geometry *geometry = &geometries[i];
		uint64_t used = geometry->region_size, ring_size = UINT64_MAX;
		assert_true(geometry_is_valid(geometry));
		for (struct tier tier = { 0 }; geometry_next_tier(geometry, &tier);) {
			assert_true(shape_ring_size(tier.banks[0].shape) < ring_size);
			ring_size = shape_ring_size(tier.banks[0].shape);
			for (const struct bank *bank = tier.banks; bank < tier.banks + BANK_KINDS;
			     bank++) {
				assert_true(bank->offset >= used &&
					    bank->offset % REGION_PAGE == 0);
				used = bank->offset + bank->count * shape_ring_size(bank->shape);
				if (bank != tier.banks)
					continue;
				assert_true(tier.headers >= used);
				used = tier.headers +
				       (2 * geometry->cpu_count + geometry->spare_count) *
					       (sizeof(struct ring) + sizeof(struct ring_places));
			}
		}
		assert_int_equal(ring_size, 2 << SUBBUF_SHIFT_MIN);
		assert_true(geometry_file_size(geometry) > used);
	}
}

static void ticks_become_times_in_order_after_any_number_of_points(void **state)
{
	(void)state;
	uint64_t random = 1, ticks = 1ULL << 50, ns = 1000, last_ns = 0;
	AUTO_FREE struct tick_map *map = NEW(struct tick_map);
	for (int i = 0; i < 10 * TICK_MAP_POINTS; i++) {
		tick_map_add(map, (struct tick_point){ ticks, ns });
		uint64_t step_ns = 1 + random_next(&random) % (10 * NS_PER_MS);
		ticks += 3 * step_ns;
		ns += step_ns;
	}
	for (uint64_t at = 1ULL << 50; at < map->points[map->count - 1].ticks;
	     at += random_next(&random) % 30000000) {
		struct tick_line line = tick_map_line(map, at);
		uint64_t exact = 1000 + (at - (1ULL << 50)) / 3, found = tick_line_ns(&line, at);
		assert_true(tick_line_covers(&line, at) && found >= last_ns);
		assert_in_range(found, exact - 20, exact);
		last_ns = found;
	}
	struct tick_line beyond = tick_map_line(map, UINT64_MAX);
	assert_int_equal(tick_line_ns(&beyond, UINT64_MAX), map->points[map->count - 1].ns);
}

static struct hub_path hub_for(const char *home)
{
	setenv("TRACELIGHT_HOME", home, true);
	return home_hub_path("7");
}

static void spellings_of_one_home_share_a_hub(void **state)
{
	(void)state;
	setenv("HOME", "/home/someone", true);
	assert_int_equal(chdir("/usr"), 0);
	assert_string_equal(hub_for("/usr/a/b").text, hub_for("./a//b/").text);
	assert_string_not_equal(hub_for("/usr/a/b").text, hub_for("/usr/ab").text);
	assert_string_equal(hub_for("").text, hub_for("/home/someone/.tracelight/").text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_kernel_ring_is_not_read_while_any_writer_is_unfinished),
		cmocka_unit_test(the_iterator_stops_at_padding_and_at_impossible_sizes),
		cmocka_unit_test(a_plain_ring_that_is_read_when_it_asks_loses_only_what_cannot_fit),
		cmocka_unit_test(every_record_is_read_whole_or_counted),
		cmocka_unit_test(a_ring_uses_only_as_much_memory_as_has_waited_to_be_read),
		cmocka_unit_test(a_writer_that_slept_cannot_move_a_later_subbuf),
		cmocka_unit_test(tiers_shrink_to_the_least_and_never_overlap),
		cmocka_unit_test(ticks_become_times_in_order_after_any_number_of_points),
		cmocka_unit_test(spellings_of_one_home_share_a_hub),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
