/* What to draw of some lanes in a range, in columns. */
#include "web/api/event_out.h"
#include "web/routes.h"

#define CELL_LIMIT 4096
#define LANE_LIMIT 256
/* Lanes can have many rows. Real views need a tenth of this. */
#define ENTRY_LIMIT 2000000

struct tile {
	int64_t from_ns, to_ns;
	int shift;
	cell_vector cells; /* of the row at hand */
	size_t entry_count;
	VECTOR(uint32_t) labels;  /* in the order of their first use */
	struct id_map label_uses; /* the position there, from 1 */
};

static void tile_fini(struct tile *tile)
{
	vector_fini(&tile->cells);
	vector_fini(&tile->labels);
	id_map_fini(&tile->label_uses);
}

static int64_t label_index(struct tile *tile, uint32_t label)
{
	uintptr_t position = (uintptr_t)id_map_get(&tile->label_uses, label);
	if (unlikely(!position)) {
		vector_push(&tile->labels, label);
		position = tile->labels.count;
		id_map_put(&tile->label_uses, label, (void *)position);
	}
	return (int64_t)position - 1;
}

#define OUT_COLUMN(key, put, value)                \
	do {                                       \
		out_begin_list(out, key);          \
		vector_foreach(cell, &tile->cells) \
			put(out, NULL, value);     \
		out_end_list(out);                 \
	} while (0)

static void out_row(struct json_out *out, struct tile *tile, const struct track *track,
		    enum display display)
{
	out_begin_object(out, NULL);
	OUT_COLUMN("at", out_integer, cell->begin_ns);
	if (track->has_lengths)
		OUT_COLUMN("length", out_integer, cell->end_ns - cell->begin_ns);
	if (display <= DISPLAY_LOSS)
		OUT_COLUMN("busy", out_real, cell->total);
	OUT_COLUMN("count", out_integer, cell->count);
	OUT_COLUMN("label", out_integer, label_index(tile, cell->label));
	if (display >= DISPLAY_BARS)
		OUT_COLUMN("high", out_real, cell->high);
	if (display == DISPLAY_PLOT) {
		OUT_COLUMN("low", out_real, cell->low);
		OUT_COLUMN("last", out_real, cell->last);
	}
	out_end_object(out);
}

static struct error *out_lane_tile(struct request *request, struct tile *tile,
				   const struct lane *lane)
{
	struct json_out *out = request->out;
	out_begin_object(out, NULL);
	out_integer(out, "id", lane->id);
	out_begin_list(out, "rows");
	vector_foreach(row, &lane->rows) {
		row_cells(request->timeline, lane, row, tile->from_ns, tile->to_ns, tile->shift,
			  &tile->cells);
		tile->entry_count += tile->cells.count;
		if (tile->entry_count > ENTRY_LIMIT)
			return error_new(ERROR_USAGE,
					 "that is over %d entries: ask for fewer lanes or cells",
					 ENTRY_LIMIT);
		out_row(out, tile, &row->track, lane->is.display);
	}
	out_end_list(out);
	out_end_object(out);
	return NULL;
}

static struct error *read_grid(struct request *request, struct tile *tile)
{
	int64_t cell_ns = 0;
	TRY(request_integer(request, "cell", 1, TRACK_TIME_LIMIT / 2, &cell_ns));
	if (__builtin_popcountll(cell_ns) != 1)
		return error_new(ERROR_USAGE, "'cell' must be a power of two");
	TRY(request_range(request, &tile->from_ns, &tile->to_ns));
	if (!request_text(request, "to"))
		tile->to_ns = MAX(request->timeline->totals.end_ns, tile->from_ns);
	tile->shift = __builtin_ctzll(cell_ns);
	tile->from_ns &= -cell_ns;
	tile->to_ns = ALIGN_UP(tile->to_ns, cell_ns);
	if ((tile->to_ns - tile->from_ns) / cell_ns > CELL_LIMIT)
		return error_new(ERROR_USAGE, "the range can have at most %d cells", CELL_LIMIT);
	return NULL;
}

struct error *get_tiles(struct request *request)
{
	struct json_out *out = request->out;
	__attribute__((cleanup(tile_fini))) struct tile tile = { 0 };
	AUTO_VECTOR lane_vector lanes = { 0 };
	HOLD_TIMELINE(request->timeline);
	TRY(read_grid(request, &tile));
	TRY(request_lanes(request, "lanes", LANE_LIMIT, &lanes));
	out_begin_list(out, "lanes");
	vector_foreach(lane, &lanes)
		TRY(out_lane_tile(request, &tile, *lane));
	out_end_list(out);
	out_begin_list(out, "labels");
	vector_foreach(label, &tile.labels)
		out_label(out, NULL, request->timeline, *label);
	out_end_list(out);
	return timeline_check_store(request->timeline);
}
