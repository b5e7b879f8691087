#include "analysis/facts/store/table_cursor.h"

#include "analysis/facts/store/payloads.h"
#include "analysis/facts/store/thread_cache.h"

/* How many blocks, and how many groups of entries, a cursor that comes back to them keeps. */
#define KEPT_BLOCKS 64
#define KEPT_GROUPS 128

/* Stands for the payload of one place in the batch, which is read only if it is asked for. */
struct lazy_payload {
	struct kept_event public;
	struct table_cursor *cursor;
	size_t index;
};

/* A run, or the block's texts or payloads. */
struct block_part {
	size_t offset, size;
	bool is_loaded;
};

struct open_block {
	struct index_entry entry;
	struct text bytes; /* of which only some parts are loaded */
	struct block_part parts[MAX_RUNS], texts, payloads;
};

struct open_group {
	size_t number; /* from 1; or 0 if there is none yet */
	struct index_entry blocks[GROUP_BLOCKS];
};

/* If it is set, every fact in the batch's buffer already has this value for some run. */
struct filling {
	bool is_set;
	int64_t value;
};

struct table_cursor {
	struct trace_set *set;
	const struct stored_table *table;
	struct table_filter filter;
	size_t tested_run, payload_run; /* 0 for none */
	int os_errno;

	size_t next_block;
	struct open_group *groups[KEPT_GROUPS];
	struct open_block *blocks[KEPT_BLOCKS], *open;
	const struct index_entry *block; /* the open one's */

	size_t row_count, taken; /* of `rows` */
	bool has_all_rows;
	uint16_t rows[BLOCK_ROWS];
	const uint16_t *batch_rows;
	struct filling fillings[MAX_RUNS];

	struct thread_cache threads;

	char *facts;
	int64_t values[BATCH_FACTS], begins[BATCH_FACTS], events[BATCH_FACTS];
	struct lazy_payload lazy_payloads[BATCH_FACTS];
};

static const uint8_t *load(struct table_cursor *cursor, struct block_part *part)
{
	char *bytes = cursor->open->bytes.bytes + part->offset;
	if (!part->is_loaded)
		cursor->os_errno =
			stored_table_read(cursor->table, cursor->block->offset + part->offset,
					  bytes, part->size)
				?: cursor->os_errno;
	part->is_loaded = true;
	return (const uint8_t *)bytes;
}

void table_cursor_read_run(struct table_cursor *cursor, size_t run, const uint16_t *rows,
			   size_t count, int64_t *out)
{
	const uint8_t *bytes = load(cursor, &cursor->open->parts[run]);
	if (count && rows[count - 1] - rows[0] + 1U == count)
		run_unpack(bytes, cursor->block->zones[run], rows[0], count, out);
	else
		run_pick(bytes, cursor->block->zones[run], rows, count, out);
}

const char *table_cursor_texts(struct table_cursor *cursor)
{
	return (const char *)load(cursor, &cursor->open->texts);
}

static void load_payload(const struct kept_event *stored, struct kept_event *out)
{
	const struct lazy_payload *lazy = (const struct lazy_payload *)stored;
	struct table_cursor *cursor = lazy->cursor;
	int64_t number;
	table_cursor_read_run(cursor, cursor->payload_run, &cursor->batch_rows[lazy->index], 1,
			      &number);
	if (!number)
		return;
	const char *at = (const char *)load(cursor, &cursor->open->payloads) + number - 1;
	const struct ctf_event_class *class =
		cursor->table->classes.items[payload_class_number(&at)].class;
	if (class && !cursor->os_errno)
		payload_unpack(at, class, out);
}

static bool is_wanted(const struct table_layout *layout, member_mask members, size_t run)
{
	member_mask bits = member_bit(layout->runs[run].member);
	if (run == layout->begin_run && layout->end_run)
		bits |= member_bit(layout->runs[layout->end_run].member);
	return members & bits;
}

static void point_to_payloads(struct table_cursor *cursor)
{
	const struct table_layout *layout = &cursor->table->layout;
	for (size_t i = 0; i < BATCH_FACTS; i++) {
		const struct kept_event *event = &cursor->lazy_payloads[i].public;
		cursor->lazy_payloads[i] =
			(struct lazy_payload){ { .load = load_payload }, cursor, i };
		memcpy(cursor->facts + i * layout->fact_size +
			       layout->runs[cursor->payload_run].member.offset,
		       &event, sizeof(void *));
	}
}

struct error *table_cursor_new(struct trace_set *set, struct stored_table *table,
			       const struct table_filter *filter, struct table_cursor **out)
{
	const struct table_layout *layout = &table->layout;
	AUTO(table_cursor_free) struct table_cursor *cursor = NEW(struct table_cursor);
	cursor->set = set;
	cursor->table = table;
	cursor->filter = *filter;
	cursor->facts = xcalloc(BATCH_FACTS, layout->fact_size);
	thread_cache_init(&cursor->threads, table, filter->final_threads);
	for (size_t run = 1; run < layout->run_count; run++) {
		if (filter->test.member.size &&
		    filter->test.member.offset == layout->runs[run].member.offset)
			cursor->tested_run = run;
		if (layout->runs[run].storage == AS_PAYLOAD &&
		    is_wanted(layout, filter->members, run))
			cursor->payload_run = run;
	}
	if (cursor->payload_run)
		point_to_payloads(cursor);
	if (cursor->payload_run && table->classes.count && !table->has_found_classes) {
		const struct ctf_reader *reader;
		TRY(trace_set_metadata(set, &reader));
		stored_table_find_classes(table, reader);
	}
	*out = TAKE(cursor);
	return NULL;
}

void table_cursor_free(struct table_cursor *cursor)
{
	for (size_t i = 0; i < KEPT_GROUPS; i++)
		free(cursor->groups[i]);
	for (size_t i = 0; i < KEPT_BLOCKS; i++) {
		if (cursor->blocks[i])
			text_fini(&cursor->blocks[i]->bytes);
		free(cursor->blocks[i]);
	}
	thread_cache_fini(&cursor->threads);
	free(cursor->facts);
	free(cursor);
}

struct error *table_cursor_check(const struct table_cursor *cursor)
{
	return cursor->os_errno ? error_os(cursor->os_errno, "reading facts back from the cache")
				: NULL;
}

static bool may_match(const struct table_cursor *cursor, const struct index_entry *entry)
{
	const struct table_filter *filter = &cursor->filter;
	const struct zone *tested = &entry->zones[cursor->tested_run];
	return entry->times.most >= filter->begin_ns && entry->times.least <= filter->end_ns &&
	       (!cursor->tested_run ||
		(tested->most >= filter->test.least && tested->least <= filter->test.most));
}

const struct index_entry *table_cursor_entry(struct table_cursor *cursor, size_t block)
{
	const struct stored_table *table = cursor->table;
	size_t number = block / GROUP_BLOCKS;
	if (number >= table->groups.count || !table->groups.items)
		return &table->blocks.items[block % GROUP_BLOCKS];
	struct open_group **place =
		&cursor->groups[cursor->filter.comes_back ? number % KEPT_GROUPS : 0];
	struct open_group *group = *place = *place ?: NEW(struct open_group);
	if (group->number != number + 1) {
		group->number = number + 1;
		cursor->os_errno = stored_table_read(table, table->groups.items[number].offset,
						     group->blocks, sizeof(group->blocks))
					   ?: cursor->os_errno;
	}
	return &group->blocks[block % GROUP_BLOCKS];
}

/* Keep the rows for which a run, or else the later of the two times, is in a range. */
static void narrow(struct table_cursor *cursor, size_t run, bool adds_duration, struct zone range)
{
	size_t kept = 0;
	uint64_t span = (uint64_t)range.most - (uint64_t)range.least;
	for (size_t first = 0; first < cursor->row_count; first += BATCH_FACTS) {
		size_t count = MIN(cursor->row_count - first, BATCH_FACTS);
		table_cursor_read_run(cursor, run, cursor->rows + first, count, cursor->begins);
		if (adds_duration) {
			table_cursor_read_run(cursor, cursor->table->layout.end_run,
					      cursor->rows + first, count, cursor->values);
			for (size_t i = 0; i < count; i++)
				cursor->begins[i] = MAX(cursor->begins[i],
							(int64_t)((uint64_t)cursor->begins[i] +
								  (uint64_t)cursor->values[i]));
		}
		for (size_t i = 0; i < count; i++) {
			cursor->rows[kept] = cursor->rows[first + i];
			kept += (uint64_t)cursor->begins[i] - (uint64_t)range.least <= span;
		}
	}
	cursor->has_all_rows &= kept == cursor->row_count;
	cursor->row_count = kept;
}

static void choose_rows(struct table_cursor *cursor)
{
	const struct table_layout *layout = &cursor->table->layout;
	const struct table_filter *filter = &cursor->filter;
	const struct index_entry *block = cursor->block;
	if (!cursor->has_all_rows)
		for (size_t i = 0; i < BLOCK_ROWS; i++)
			cursor->rows[i] = i;
	cursor->has_all_rows = true;
	cursor->row_count = block->count;
	cursor->taken = 0;
	const struct zone *tested = &block->zones[cursor->tested_run];
	if (cursor->tested_run &&
	    (tested->least < filter->test.least || tested->most > filter->test.most))
		narrow(cursor, cursor->tested_run, false,
		       (struct zone){ filter->test.least, filter->test.most });
	// Where time stepped back, a fact may end before it begins, and is then kept.
	if (!layout->begin_run || (layout->end_run && block->zones[layout->end_run].least < 0))
		return;
	if (block->zones[layout->begin_run].most > filter->end_ns)
		narrow(cursor, layout->begin_run, false,
		       (struct zone){ INT64_MIN, filter->end_ns });
	if (block->times.least < filter->begin_ns)
		narrow(cursor, layout->begin_run, layout->end_run,
		       (struct zone){ filter->begin_ns, INT64_MAX });
}

static size_t place_part(struct block_part *part, size_t offset, size_t size)
{
	part->offset = offset;
	part->size = size;
	part->is_loaded = false;
	return offset + size;
}

const struct index_entry *table_cursor_open_block(struct table_cursor *cursor, size_t number)
{
	const struct index_entry *entry = table_cursor_entry(cursor, number);
	struct open_block **place =
		&cursor->blocks[cursor->filter.comes_back ? number % KEPT_BLOCKS : 0];
	struct open_block *block = cursor->open = *place = *place ?: NEW(struct open_block);
	cursor->block = &block->entry;
	if (block->entry.count && block->entry.first_row == entry->first_row)
		return cursor->block;
	block->entry = *entry;
	size_t size = 0;
	for (size_t run = 0; run < cursor->table->layout.run_count; run++)
		size = place_part(&block->parts[run], size,
				  run_bytes(entry->zones[run], entry->count));
	size = place_part(&block->texts, size, entry->text_bytes);
	size = place_part(&block->payloads, size, entry->payload_bytes);
	text_room(&block->bytes, size + sizeof(uint64_t));
	return cursor->block;
}

static bool next_block(struct table_cursor *cursor)
{
	const struct stored_table *table = cursor->table;
	while (cursor->next_block < stored_table_block_count(table) && !cursor->os_errno) {
		size_t number = cursor->next_block++;
		const struct index_entry *group = stored_table_group_at(table, number);
		if (group && !may_match(cursor, group)) {
			cursor->next_block = number + GROUP_BLOCKS;
			continue;
		}
		if (group && cursor->filter.reports_progress &&
		    !trace_set_proceed(cursor->set,
				       (double)group->first_row / (double)table->row_count))
			return false;
		if (may_match(cursor, table_cursor_entry(cursor, number))) {
			table_cursor_open_block(cursor, number);
			choose_rows(cursor);
			return true;
		}
	}
	return false;
}

static COLD struct restored *restore(struct table_cursor *cursor, uint64_t number)
{
	return thread_cache_add(&cursor->threads, number, &cursor->os_errno);
}

/* Set one member in each of `count` facts. `value` may use i. */
#define FILL(type, value)                                                               \
	_Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++, member += fact_size) \
	{                                                                               \
		type filled = (type)(value);                                            \
		memcpy(member, &filled, sizeof(filled));                                \
	}

static void fill(struct table_cursor *cursor, struct run_layout run, struct zone zone,
		 const int64_t *values, size_t count)
{
	size_t fact_size = cursor->table->layout.fact_size;
	char *member = cursor->facts + run.member.offset;
	if (run.storage == AS_NUMBER && run.member.size == 1) {
		FILL(int8_t, values[i])
	} else if (run.storage == AS_NUMBER && run.member.size == 4) {
		FILL(int32_t, values[i])
	} else if (run.storage == AS_NUMBER) {
		FILL(int64_t, values[i])
	} else if (run.storage == AS_DURATION) {
		FILL(uint64_t, (uint64_t)cursor->begins[i] + (uint64_t)values[i])
	} else if (run.storage == AS_TEXT || run.storage == AS_BLOB) {
		uintptr_t before = (uintptr_t)table_cursor_texts(cursor) - 1;
		FILL(uintptr_t, (before + values[i]) & -(uintptr_t)(values[i] != 0))
	} else if (run.storage == AS_THREAD || run.storage == AS_WAKER) {
		struct restored *const *threads = cursor->threads.by_number;
		if (run.storage == AS_THREAD && zone.least) {
			FILL(uintptr_t, threads[values[i]] ?: restore(cursor, values[i]))
			return;
		}
		for (size_t i = 0; i < count; i++)
			if (unlikely((values[i] != 0) & !threads[values[i]]))
				restore(cursor, values[i]);
		size_t offset = run.storage == AS_WAKER ? offsetof(struct restored, waker) : 0;
		FILL(uintptr_t,
		     ((uintptr_t)threads[values[i]] + offset) & -(uintptr_t)(values[i] != 0))
	} else {
		FILL(uintptr_t, object_at(&cursor->table->objects, run.storage, values[i]))
	}
}

/* A member that is the same in a whole block is set once, in all the buffer's facts. */
static void decode_run(struct table_cursor *cursor, size_t index, size_t count)
{
	const struct table_layout *layout = &cursor->table->layout;
	struct run_layout run = layout->runs[index];
	struct filling *filling = &cursor->fillings[index];
	struct zone zone = cursor->block->zones[index];
	bool is_local = run.storage == AS_DURATION || index == layout->begin_run ||
			((run.storage == AS_TEXT || run.storage == AS_BLOB) && zone.least);
	if (zone.least != zone.most || is_local) {
		int64_t *values = index == layout->begin_run ? cursor->begins : cursor->values;
		table_cursor_read_run(cursor, index, cursor->batch_rows, count, values);
		fill(cursor, run, zone, values, count);
		filling->is_set = false;
	} else if (!filling->is_set || filling->value != zone.least) {
		for (size_t i = 0; i < BATCH_FACTS; i++)
			cursor->values[i] = zone.least;
		fill(cursor, run, zone, cursor->values, BATCH_FACTS);
		filling->is_set = true;
		filling->value = zone.least;
	}
}

struct fact_batch table_cursor_read_facts(struct table_cursor *cursor, const uint16_t *rows,
					  size_t count, member_mask members)
{
	const struct table_layout *layout = &cursor->table->layout;
	if (thread_cache_trim(&cursor->threads))
		memset(cursor->fillings, 0, sizeof(cursor->fillings));
	cursor->batch_rows = rows;
	for (size_t run = 1; run < layout->run_count; run++)
		if (is_wanted(layout, members, run) && layout->runs[run].storage != AS_PAYLOAD)
			decode_run(cursor, run, count);
	if (cursor->filter.wants_events)
		table_cursor_read_run(cursor, EVENT_RUN, rows, count, cursor->events);
	return (struct fact_batch){ .facts = cursor->facts,
				    .count = count,
				    .fact_size = layout->fact_size,
				    .events = cursor->events,
				    .first_row = cursor->block->first_row,
				    .rows = rows };
}

bool table_cursor_next(struct table_cursor *cursor, struct fact_batch *batch)
{
	while (cursor->taken == cursor->row_count)
		if (!next_block(cursor))
			return false;
	*batch = table_cursor_read_facts(cursor, cursor->rows + cursor->taken,
					 MIN(cursor->row_count - cursor->taken, BATCH_FACTS),
					 cursor->filter.members);
	cursor->taken += batch->count;
	return !cursor->os_errno;
}
