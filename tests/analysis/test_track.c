/* A track's summaries, at any zoom and in any range, against a plain scan of its items. */
#include "analysis/timeline/timeline.h"

#include "support/unit.h"

#include <sys/mman.h>

typedef VECTOR(struct item) item_vector;

struct subject {
	struct timeline timeline;
	struct lane lane;
	struct row row;
	item_vector items;
	uint64_t seed;
};

/* Of any size up to 2^bits, each number of digits as likely as the next. */
static int64_t random_size(struct subject *subject, unsigned bits)
{
	uint64_t mask = (1ULL << random_next(&subject->seed) % (bits + 1)) - 1;
	return (int64_t)(random_next(&subject->seed) & mask);
}

static struct item_event random_event(struct subject *subject)
{
	return (struct item_event){ random_size(subject, 59) - random_size(subject, 20),
				    random_size(subject, 32) - 1 };
}

/* In bursts, with ties, and with a rare long pause or spike. */
static void add_items(struct subject *subject, size_t count)
{
	struct track *track = &subject->row.track;
	unsigned pace = random_next(&subject->seed) % 16;
	while (count--) {
		unsigned bits = random_next(&subject->seed) % 500 ? pace : 36;
		struct item item = { .begin_ns = track->end_ns + random_size(subject, bits),
				     .label = subject->items.count
					      << random_next(&subject->seed) % 14 };
		if (random_next(&subject->seed) % 8 == 0)
			item.first = random_event(subject);
		if (random_next(&subject->seed) % 8 == 0)
			item.last = random_event(subject);
		item.end_ns = item.begin_ns + (track->has_lengths ? random_size(subject, bits) : 0);
		item.value = track->has_values ? (double)(random_size(subject, bits) - 50) : 0;
		track_append(track, &subject->timeline.store, &item);
		vector_push(&subject->items, item);
	}
}

static double weight(const struct subject *subject, const struct item *item)
{
	return subject->row.track.has_lengths ? (double)(item->end_ns - item->begin_ns)
					      : item->value;
}

static void check_cell(const struct subject *subject, const struct track_cell *cell,
		       const struct item *first, const struct item *last)
{
	const struct item *heaviest = first;
	double low = weight(subject, first), total = 0;
	for (const struct item *item = first; item <= last; item++) {
		heaviest = weight(subject, item) > weight(subject, heaviest) ? item : heaviest;
		low = MIN(low, weight(subject, item));
		total += weight(subject, item);
	}
	assert_int_equal(cell->begin_ns, first->begin_ns);
	assert_int_equal(cell->end_ns, last->end_ns);
	assert_int_equal(cell->count, last - first + 1);
	assert_int_equal(cell->label, heaviest->label);
	assert_true(cell->high == weight(subject, heaviest));
	assert_true(cell->total == total);
	if (subject->row.track.has_values)
		assert_true(cell->low == low && cell->last == last->value);
}

static void check_cells(struct subject *subject, int64_t from_ns, int64_t to_ns, int shift)
{
	AUTO_VECTOR cell_vector cells = { 0 };
	const struct item *end = subject->items.items + subject->items.count;
	size_t count = 0;
	row_cells(&subject->timeline, &subject->lane, &subject->row, from_ns, to_ns, shift, &cells);
	for (const struct item *first = subject->items.items, *last;
	     first < end && first->begin_ns < to_ns; first = last + 1) {
		for (last = first;
		     last + 1 < end && last[1].begin_ns >> shift == first->begin_ns >> shift;)
			last++;
		bool holds = subject->lane.info.display == DISPLAY_PLOT &&
			     (last + 1 == end || last[1].begin_ns >= from_ns);
		if (first->begin_ns < from_ns && last->end_ns <= from_ns && !holds)
			continue;
		assert_true(count < cells.count);
		check_cell(subject, &cells.items[count++], first, last);
	}
	assert_int_equal(count, cells.count);
}

static void check_item(const struct item *item, const struct item *wanted)
{
	assert_non_null(item);
	assert_int_equal(item->begin_ns, wanted->begin_ns);
	assert_int_equal(item->end_ns, wanted->end_ns);
	assert_true(item->value == wanted->value);
	assert_int_equal(item->label, wanted->label);
	assert_int_equal(item->first.lag_ns, wanted->first.lag_ns);
	assert_int_equal(item->first.ties, wanted->first.ties);
	assert_int_equal(item->last.lag_ns, wanted->last.lag_ns);
	assert_int_equal(item->last.ties, wanted->last.ties);
}

static void check_walk(struct subject *subject, int64_t from_ns, int64_t to_ns)
{
	AUTO_FINI(track_walk)
	walk = { &subject->row.track, &subject->timeline.store, from_ns, .to_ns = to_ns };
	vector_foreach(item, &subject->items)
		if (item->end_ns >= from_ns && item->begin_ns < to_ns)
			check_item(track_walk_next(&walk), item);
	assert_null(track_walk_next(&walk));
}

static void check_pick(struct subject *subject, int64_t from_ns, int64_t to_ns)
{
	const struct item *heaviest = NULL, *before = NULL;
	vector_foreach(item, &subject->items) {
		bool touches = item->begin_ns < to_ns &&
			       (item->begin_ns >= from_ns || item->end_ns > from_ns);
		if (touches && (!heaviest || weight(subject, item) > weight(subject, heaviest)))
			heaviest = item;
		before = item->begin_ns < from_ns ? item : before;
	}
	const struct item *wanted = heaviest
					    ?: subject->lane.info.display == DISPLAY_PLOT ? before
											  : NULL;
	struct item picked;
	bool is_found = row_pick(&subject->timeline, &subject->lane, &subject->row, from_ns, to_ns,
				 &picked);
	assert_int_equal(is_found, wanted != NULL);
	if (wanted)
		check_item(&picked, wanted);
}

static void check_random_view(struct subject *subject)
{
	size_t near = random_next(&subject->seed) % subject->items.count;
	int shift = (int)(random_next(&subject->seed) % 44);
	int64_t before_ns = random_size(subject, shift + 10);
	int64_t from_ns = MAX(subject->items.items[near].begin_ns - before_ns, 0);
	int64_t width_ns = (1 + random_size(subject, 12)) << shift;
	check_pick(subject, from_ns, from_ns + 1 + random_size(subject, shift));
	check_walk(subject, from_ns, from_ns + random_size(subject, shift));
	from_ns = from_ns >> shift << shift;
	check_cells(subject, from_ns, from_ns + width_ns, shift);
}

static void test_agrees_with_a_scan_as_it_grows(void **state)
{
	static const enum display displays[] = { DISPLAY_SLICES, DISPLAY_MARKS, DISPLAY_BARS,
						 DISPLAY_PLOT };
	(void)state;
	for (uint64_t round = 0; round < 12; round++) {
		enum display display = displays[round % ARRAY_SIZE(displays)];
		struct subject subject = { .timeline.store = { .fd = memfd_create("store", 0),
							       .need = STORE_NEEDED },
					   .lane.info.display = display,
					   .row.track = { .has_lengths = display == DISPLAY_SLICES,
							  .has_values = display >= DISPLAY_BARS },
					   .seed = round };
		// The first rounds reach a third level of nodes.
		while (subject.items.count < (round < ARRAY_SIZE(displays) ? 140000 : 20000)) {
			add_items(&subject, 1 + random_size(&subject, 15));
			if (random_next(&subject.seed) % 4 == 0)
				track_spill(&subject.row.track, &subject.timeline.store);
			for (int view = 0; view < 4; view++)
				check_random_view(&subject);
		}
		assert_int_equal(subject.timeline.store.os_errno, 0);
		track_fini(&subject.row.track);
		store_fini(&subject.timeline.store);
		vector_fini(&subject.items);
	}
}

static void test_a_coarse_view_reads_no_leaf(void **state)
{
	(void)state;
	struct store store = { .fd = memfd_create("store", 0), .need = STORE_NEEDED };
	struct track track = { 0 };
	for (int64_t i = 0; i < 1000000; i++)
		track_append(&track, &store, &(struct item){ i * 1000, .end_ns = i * 1000 });
	// Only the nodes at the right edge are left.
	store_flush(&store);
	assert_int_equal(ftruncate(store.fd, 0), 0);
	AUTO_VECTOR cell_vector cells = { 0 };
	cells_add_track(&cells, 24, &track, &store, 0, 1 << 30);
	size_t items = 0;
	vector_foreach(cell, &cells)
		items += cell->count;
	assert_int_equal(items, 1000000);
	assert_int_equal(cells.count, 60);
	assert_int_equal(store.os_errno, 0);
	track_fini(&track);
	store_fini(&store);
}

static void test_a_cut_item_keeps_its_events(void **state)
{
	(void)state;
	struct store store = { .fd = -1 };
	struct track track = { .has_lengths = true };
	struct item item;
	track_append(&track, &store, &(struct item){ 0, .end_ns = 100 });
	track_append(&track, &store, &(struct item){ 10, 30, .first.ties = 2 });
	assert_true(track_item_before(&track, &store, 101, &item));
	check_item(&item, &(struct item){ 100, 100, .first = { -90, 2 }, .last = { -70, 0 } });
	track_fini(&track);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_agrees_with_a_scan_as_it_grows),
		cmocka_unit_test(test_a_coarse_view_reads_no_leaf),
		cmocka_unit_test(test_a_cut_item_keeps_its_events),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
