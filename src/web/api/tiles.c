/*
 * The route for a tile: what to draw of some lanes in a range of time. The range is cut into cells
 * of about a pixel, and each property of the cells is one JSON array, which the page loads whole.
 */
#include "analysis/timeline/read_ahead.h"
#include "web/api/event_json.h"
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

#define PUT_COLUMN(key, put, value)                \
	do {                                       \
		json_begin_array(json, key);       \
		vector_foreach(cell, &tile->cells) \
			put(json, NULL, value);    \
		json_end_array(json);              \
	} while (0)

static void put_row(struct json_writer *json, struct tile *tile, const struct track *track,
		    enum display display)
{
	json_begin_object(json, NULL);
	PUT_COLUMN("at", json_put_int, cell->begin_ns);
	if (track->has_lengths)
		PUT_COLUMN("length", json_put_int, cell->end_ns - cell->begin_ns);
	if (display <= DISPLAY_LOSS)
		PUT_COLUMN("busy", json_put_number, cell->total);
	PUT_COLUMN("count", json_put_int, cell->count);
	PUT_COLUMN("label", json_put_int, label_index(tile, cell->label));
	if (display >= DISPLAY_BARS)
		PUT_COLUMN("high", json_put_number, cell->high);
	if (display == DISPLAY_PLOT) {
		PUT_COLUMN("low", json_put_number, cell->low);
		PUT_COLUMN("last", json_put_number, cell->last);
	}
	json_end_object(json);
}

static struct error *put_lane_tile(struct request *request, struct tile *tile,
				   const struct lane *lane)
{
	struct json_writer *json = request->json;
	json_begin_object(json, NULL);
	json_put_int(json, "id", lane->id);
	json_begin_array(json, "rows");
	vector_foreach(row, &lane->rows) {
		row_cells(request->timeline, lane, row, tile->from_ns, tile->to_ns, tile->shift,
			  &tile->cells);
		tile->entry_count += tile->cells.count;
		if (tile->entry_count > ENTRY_LIMIT)
			return error_new(ERROR_USAGE,
					 "that is over %d entries: ask for fewer lanes or cells",
					 ENTRY_LIMIT);
		put_row(json, tile, &row->track, lane->info.display);
	}
	json_end_array(json);
	json_end_object(json);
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
	struct json_writer *json = request->json;
	AUTO_FINI(tile) tile = { 0 };
	AUTO_VECTOR lane_vector lanes = { 0 };
	HOLD_TIMELINE(request->timeline);
	TRY(read_grid(request, &tile));
	TRY(request_lanes(request, "lanes", LANE_LIMIT, &lanes));
	json_begin_array(json, "lanes");
	struct read_ahead ahead = { lanes.items, lanes.count, tile.from_ns, tile.to_ns,
				    .shift = tile.shift };
	vector_foreach(lane, &lanes) {
		read_ahead_step(&ahead, request->timeline);
		TRY(put_lane_tile(request, &tile, *lane));
	}
	json_end_array(json);
	json_begin_array(json, "labels");
	vector_foreach(label, &tile.labels)
		json_put_label(json, NULL, request->timeline, *label);
	json_end_array(json);
	return timeline_check_store(request->timeline);
}
