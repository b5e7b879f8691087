#include "analysis/sql/columns/event_columns.h"

#include "analysis/facts/store/fact_store.h"
#include "analysis/facts/store/table_writer.h"
#include "analysis/sql/tables/scan.h"
#include "base/hash.h"

#include <inttypes.h>
#include <math.h>

/* Each takes two runs. */
#define MAX_STORED_COLUMNS ((MAX_RUNS - 1) / 2)
/* The last bit of a column set stands for many columns. */
#define STORABLE_COLUMNS 63
#define TEXT_SLOTS 256

/* A row is an array of these. A real is kept as its bits. */
struct stored_cell {
	union {
		int64_t number;
		const char *text;
	};
	int32_t is_null;
};

/* The file's contents begin with this. After the rows' index come the loss and the warnings. */
struct stored_columns {
	column_set present;
	column_set unfit; /* some value has not the column's type, or is a text with a NUL */
};

bool event_column_can_be_stored(const struct sql_table *table, int column)
{
	enum cell_type type = table->columns[column].type;
	return column < STORABLE_COLUMNS && type != CELL_NULL && type != CELL_BLOB;
}

static void describe(struct source *source, column_set present)
{
	struct fact_schema *schema = ARENA_NEW(source->arena, struct fact_schema);
	struct fact_column *columns =
		ARENA_ARRAY(source->arena, struct fact_column, 2 * MAX_STORED_COLUMNS);
	for (size_t i = 0; i < source->table->column_count; i++) {
		source->places[i] =
			column_set_has(present, i) ? (int)schema->column_count : NO_COLUMN;
		if (source->places[i] == NO_COLUMN)
			continue;
		struct member value = MEMBER(stored_cell, number),
			      null = MEMBER(stored_cell, is_null);
		value.offset += schema->size;
		null.offset += schema->size;
		bool is_text = source->table->columns[i].type == CELL_TEXT;
		columns[schema->column_count++] = (struct fact_column){
			.type = is_text ? TYPE_TEXT : TYPE_NUMBER, .member = value, .null_if = null
		};
		columns[schema->column_count++] =
			(struct fact_column){ .type = TYPE_NUMBER, .member = null };
		schema->size += sizeof(struct stored_cell);
	}
	schema->columns = columns;
	source->schema = schema;
}

struct cell event_columns_cell(const struct source *source, int column, const void *row)
{
	const struct stored_cell *cell =
		(const struct stored_cell *)row + source->places[column] / 2;
	enum cell_type type = source->table->columns[column].type;
	if (cell->is_null)
		return NULL_CELL;
	return type == CELL_TEXT ? text_cell(cell->text, strlen(cell->text))
				 : (struct cell){ type, .integer = cell->number };
}

struct column_writer {
	const struct sql_table *table;
	struct stored_columns columns;
	struct block_encoder *encoder;
	struct table_writer *rows;
	/* The table writer stores a text once if it keeps coming at the same address. */
	struct text texts[MAX_STORED_COLUMNS][TEXT_SLOTS];
};

static void column_writer_free(struct column_writer *writer)
{
	block_encoder_free(writer->encoder);
	table_writer_free(writer->rows);
	for (size_t i = 0; i < MAX_STORED_COLUMNS; i++)
		for (size_t j = 0; j < TEXT_SLOTS; j++)
			text_fini(&writer->texts[i][j]);
	free(writer);
}
DEFINE_AUTO(column_writer_free, struct column_writer *)

/* NULL if it has a NUL. */
static const char *hold_text(struct text *slots, struct cell cell)
{
	const char *bytes = cell.text ?: "";
	struct text *slot = &slots[hash_bytes(bytes, cell.length) % TEXT_SLOTS];
	if (slot->bytes && slot->length == cell.length && !memcmp(slot->bytes, bytes, cell.length))
		return slot->bytes;
	if (memchr(bytes, 0, cell.length))
		return NULL;
	slot->length = 0;
	text_append(slot, bytes, cell.length);
	return slot->bytes;
}

static void write_row(struct column_writer *writer, struct scan *scan)
{
	struct stored_cell row[MAX_STORED_COLUMNS];
	size_t count = 0;
	for (column_set left = writer->columns.present; left; left &= left - 1, count++) {
		int column = __builtin_ctzll(left);
		struct cell cell = scan->cell(scan, column);
		row[count] = (struct stored_cell){ .is_null = true };
		if (cell.type == CELL_NULL || (cell.type == CELL_REAL && isnan(cell.real)))
			continue;
		if (cell.type == CELL_TEXT)
			cell.text = hold_text(writer->texts[count], cell);
		if (cell.type != writer->table->columns[column].type ||
		    (cell.type == CELL_TEXT && !cell.text))
			writer->columns.unfit |= column_bit(column);
		else
			row[count] = (struct stored_cell){ .number = cell.integer };
	}
	table_writer_add(writer->rows, row, scan->row_id(scan));
}

static void put_summary(struct text *contents, const struct pass *pass)
{
	CACHE_PUT(contents, pass->loss);
	vector_foreach(warning, &pass->warnings)
		cache_put_text(contents, warning->text);
	cache_put_text(contents, NULL);
}

void event_columns_admit(struct source **source, bool is_for_a_part)
{
	struct trace_set *set = (*source)->set;
	const char *at = (*source)->stored->summary;
	struct loss_totals loss = CACHE_GET(&at, struct loss_totals);
	const char *warning = cache_get_text(&at);
	if (is_for_a_part && (warning || loss_totals_any(&loss)))
		return source_close(TAKE(*source));
	trace_set_tell_gaps(set, TOPIC_EVENTS, COVERAGE_QUALIFIES);
	trace_set_add(set, &loss, NULL);
	for (; warning; warning = cache_get_text(&at))
		trace_set_warn(set, warning);
}

/* It takes over the descriptor. */
static void take_file(struct source *source, int fd, const char *contents)
{
	const char *at = contents;
	describe(source, CACHE_GET(&at, struct stored_columns).present);
	uint64_t size = CACHE_GET(&at, uint64_t);
	source->stored = stored_table_new(source->schema, fd, memcpy(xmalloc(size), at, size),
					  &source->set->store->stacks);
}

static struct error *store_columns(struct source *source, const struct cache_key *key,
				   struct stored_columns columns, column_set wanted)
{
	struct store file = { 0 };
	if (cache_file_begin(&file))
		return NULL;
	describe(source, columns.present);
	AUTO(column_writer_free) struct column_writer *writer = NEW(struct column_writer);
	writer->table = source->table;
	writer->columns = columns;
	writer->encoder = block_encoder_new();
	writer->rows = table_writer_new(source->schema, writer->encoder, file);

	const struct scan_request request = { .table = source->table,
					      .used = columns.present,
					      .begin_ns = INT64_MIN,
					      .end_ns = INT64_MAX };
	AUTO(scan_close) struct scan *scan = NULL;
	TRY(event_scan_open(source->set, &request, &scan));
	while (!(writer->columns.unfit & wanted) && scan->next(scan))
		write_row(writer, scan);
	if (source->set->is_cancelled)
		return NULL;

	// If it stopped early, the file serves only to say which column is unfit.
	bool is_whole = !(writer->columns.unfit & wanted);
	writer->columns.present &= is_whole ? ~(column_set)0 : 0;
	AUTO_TEXT struct text index = { 0 }, contents = { 0 };
	struct store *written = table_writer_describe(writer->rows, &index);
	const struct pass *pass = event_scan_pass(scan);
	put_summary(&index, pass);
	CACHE_PUT(&contents, writer->columns);
	cache_put_bytes(&contents, index.bytes, index.length);
	if (written->os_errno)
		return NULL;
	if (fact_store_may_keep(pass))
		cache_file_keep(written, key, &contents);
	if (is_whole)
		take_file(source, TAKE_FD(written->fd), contents.bytes);
	return NULL;
}

/*
 * The file knows its columns by number. A prompt that was opened before the trace changed keeps its
 * own numbering, so the stamp must say what each column is.
 */
static uint64_t stamp_of(const struct source *source)
{
	const struct sql_table *table = source->table;
	uint64_t stamp = hash_add_text(source->set->store->stamp, table->event_name);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column_origin *origin = &table->origins[i];
		stamp = hash_add_text(stamp, origin->field ?: "");
		stamp = hash_add(stamp, table->columns[i].type << 2 | origin->is_payload << 1 |
						origin->is_label);
	}
	return stamp;
}

struct error *event_columns_open(struct source *source, column_set columns, bool may_store)
{
	const struct sql_table *table = source->table;
	column_set wanted = column_bit(table->time_column);
	for (int i = 0; i < (int)table->column_count; i++) {
		if (column_set_has(columns, i) && !event_column_can_be_stored(table, i))
			return NULL;
		wanted |= column_set_has(columns, i) ? column_bit(i) : 0;
	}
	if (__builtin_popcountll(wanted) > MAX_STORED_COLUMNS)
		return NULL;

	AUTO_FREE char *suffix = xasprintf("-%" PRIx64 ".events", hash_add_text(0, table->name));
	const struct cache_key key = { source->set->store->name, suffix, stamp_of(source) };
	struct store file = { .fd = -1 };
	AUTO_FREE char *contents = cache_file_open(&key, &file);
	AUTO_CLOSE int fd = file.fd;
	const char *at = contents;
	struct stored_columns kept =
		contents ? CACHE_GET(&at, struct stored_columns) : (struct stored_columns){ 0 };
	if (wanted & kept.unfit)
		return NULL;
	if (contents && !(wanted & ~kept.present)) {
		take_file(source, TAKE_FD(fd), contents);
		return NULL;
	}
	kept.present = (kept.present & ~kept.unfit) | wanted;
	if (__builtin_popcountll(kept.present) > MAX_STORED_COLUMNS)
		kept.present = wanted;
	return may_store ? store_columns(source, &key, kept, wanted) : NULL;
}
