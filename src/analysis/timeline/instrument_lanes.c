/*
 * Draws an instrument's events as the <vis> element of its definition says: as bars, stacked bars,
 * durations or continuous plots.
 */
#include "analysis/timeline/builder.h"
#include "base/hash.h"
#include "ctf/metadata/handle.h"

#include <string.h>

/* How the events of one class appear in one graph. A field is NULL if the graph names none. */
struct drawing {
	const struct dtracelet_graph *graph;
	struct lane_description lane;
	const struct ctf_field *key, *color, *height, *duration, *begin;
	const struct ctf_field **plots; /* NULL for those that other classes feed */
	uint32_t label;			/* used if the graph names no colour field */
	bool is_by_own_id; /* its key is `vpid` or `vtid`, which each container has for itself */
};

/* Hash a field's value for use as a map's key. `salt` keeps different graphs or fields apart. */
static uint64_t hash_of_value(const struct ctf_event *event, const struct ctf_field *field,
			      uint64_t salt)
{
	const struct ctf_value *value = ctf_event_value(event, field);
	return hash_add(hash_add(0, salt), field->kind == CTF_TEXT
						   ? hash_bytes(value->text, value->length)
						   : value->u);
}

static void set_scales(struct timeline *timeline, struct lane *lane,
		       const struct dtracelet_graph *graph)
{
	lane_row(lane, 0)->scale =
		(struct scale){ .name = dict_add_text(&timeline->dict, graph->height),
				.top = graph->scale.top };
	for (size_t i = 0; i < graph->plot_count; i++) {
		const struct dtracelet_plot *plot = &graph->plots[i];
		lane_row(lane, i)->scale = (struct scale){
			.name = dict_add_text(&timeline->dict, plot->title ?: plot->field),
			.color = dict_add_text(&timeline->dict, plot->color),
			.top = plot->scale.is_set ? plot->scale.top : graph->scale.top,
		};
	}
}

/*
 * Name a lane for its key. If the key is the id of the event's thread or process, the lane shows
 * that one's name too.
 */
static void name_by_key(struct builder *builder, const struct ctf_field *key,
			struct lane_description *description)
{
	const struct thread *thread = model_thread(builder->model);
	const struct ctf_value *value = ctf_event_value(builder->event, key);
	bool is_id = key->kind == CTF_INTEGER && !key->label_count && value->i > 0 &&
		     value->i <= INT32_MAX;
	description->name = 0;
	if (is_id && (task_id_is(thread->id, (int32_t)value->i) ||
		      task_id_is(thread->process->id, (int32_t)value->i)))
		description->thread = builder_owner(builder, thread)->number;
	if (!description->thread || !task_id_is(thread->id, (int32_t)value->i))
		description->name = dict_add_text(&builder->timeline->dict,
						  text_of_value(builder->event, key).text);
}

static struct lane *lane_of(struct builder *builder, const struct drawing *drawing)
{
	uint64_t key = drawing->key
			       ? hash_of_value(builder->event, drawing->key, drawing->lane.order)
			       : (uint64_t)drawing->lane.order;
	const struct thread *thread = model_thread(builder->model);
	key = drawing->is_by_own_id ? hash_add(key, thread->pid_ns) : key;
	uint32_t host = builder_host(builder, thread);
	struct lane *lane = builder_find_lane(builder, host, key, LANE_INSTRUMENT);
	if (likely(lane))
		return lane;
	struct lane_description description = drawing->lane;
	description.host = host;
	if (drawing->key)
		name_by_key(builder, drawing->key, &description);
	lane = builder_shared_lane(builder, key, description);
	if (lane)
		set_scales(builder->timeline, lane, drawing->graph);
	return lane;
}

static struct label label_of_color(struct builder *builder, const struct drawing *drawing)
{
	struct dict *dict = &builder->timeline->dict;
	if (drawing->lane.has_stacks)
		return (struct label){ .name = dict_add_text(dict, FRAME_UNKNOWN),
				       .stack_id =
					       ctf_event_value(builder->event, drawing->color)->u };
	return (struct label){ .name = dict_add_text(
				       dict, text_of_value(builder->event, drawing->color).text) };
}

static uint32_t color_label(struct builder *builder, const struct drawing *drawing)
{
	struct dict *dict = &builder->timeline->dict;
	if (!drawing->color)
		return drawing->label;
	uint64_t key = hash_of_value(builder->event, drawing->color, (uintptr_t)drawing->color);
	uintptr_t number = (uintptr_t)id_map_get(&builder->color_labels, key);
	if (likely(number) || (!drawing->lane.has_stacks && dict_is_crowded(dict)))
		return number ?: drawing->label;
	number = dict_add_label(dict, label_of_color(builder, drawing));
	id_map_put(&builder->color_labels, key, (void *)number);
	return number;
}

static int64_t within_time(double time_ns)
{
	return time_ns > 0 ? (int64_t)MIN(time_ns, (double)TRACK_TIME_LIMIT / 2) : 0;
}

/* A record is drawn at its timestamp field, which can be long before the event that carries it. */
static struct item place_record(const struct builder *builder, const struct drawing *drawing)
{
	const struct ctf_event *event = builder->event;
	int64_t length_ns =
		drawing->duration ? within_time(number_in_field(event, drawing->duration)) : 0;
	int64_t begin_ns = builder->now_ns - (int64_t)record_age_ns(event, drawing->begin,
								    length_ns, builder->now_ns);
	return (struct item){ .begin_ns = MAX(begin_ns, 0),
			      .end_ns = MIN(MAX(begin_ns + length_ns, 0), TRACK_TIME_LIMIT - 1),
			      .first = { builder->now_ns - MAX(begin_ns, 0),
					 model_ties(builder->model) } };
}

static void draw_plots(struct builder *builder, const struct drawing *drawing, struct lane *lane,
		       struct item item)
{
	double below = 0;
	for (size_t i = 0; i < drawing->graph->plot_count; i++) {
		struct row *row = lane_row(lane, i);
		if (drawing->plots[i])
			row->latest = number_in_field(builder->event, drawing->plots[i]);
		item.value = below + row->latest;
		if (drawing->plots[i] || lane->info.is_stacked)
			track_writer_queue(&builder->writer, WRITE_VALUE, lane, i, item);
		below = lane->info.is_stacked ? item.value : 0;
	}
}

static void draw_record(struct builder *builder, struct class_handler *handler)
{
	for (size_t i = 0; i < handler->drawing_count; i++) {
		const struct drawing *drawing = &handler->drawings[i];
		struct lane *lane = lane_of(builder, drawing);
		if (!lane)
			continue;
		struct item item = place_record(builder, drawing);
		item.label = color_label(builder, drawing);
		builder->last_end_ns = MAX(builder->last_end_ns, item.end_ns);
		if (drawing->plots) {
			draw_plots(builder, drawing, lane, item);
		} else if (drawing->height) {
			item.value = number_in_field(builder->event, drawing->height);
			track_writer_queue(&builder->writer, WRITE_VALUE, lane, 0, item);
		} else if (drawing->duration) {
			track_writer_queue(&builder->writer, WRITE_SLICE, lane, 0, item);
		} else {
			item.value = drawing->lane.has_periods ? builder->sample_value : 0;
			track_writer_queue(&builder->writer, WRITE_ITEM, lane, 0, item);
		}
	}
	builder->sample_value = 0;
}

/* The definition may disagree with the trace's metadata. Returns false if the field is missing. */
static bool bind_field(const struct ctf_event_class *class, const char *name, bool may_be_text,
		       const struct ctf_field **out)
{
	*out = may_be_text ? drawn_field(class, name) : drawn_number(class, name);
	return !name || *out;
}

static bool bind_plots(struct builder *builder, const struct ctf_event_class *class,
		       struct drawing *drawing)
{
	const struct dtracelet_graph *graph = drawing->graph;
	bool has_any = false;
	drawing->plots = ARENA_ARRAY(builder->arena, const struct ctf_field *, graph->plot_count);
	for (size_t i = 0; i < graph->plot_count; i++)
		has_any |= bind_field(class, graph->plots[i].field, false, &drawing->plots[i]);
	drawing->lane.display = DISPLAY_PLOT;
	drawing->lane.is_stacked = graph->is_stacked;
	return has_any;
}

static bool bind_bars(const struct ctf_event_class *class, const struct dtracelet_packet *packet,
		      struct drawing *drawing)
{
	const struct dtracelet_graph *graph = drawing->graph;
	if (!bind_field(class, graph->color, true, &drawing->color) ||
	    !bind_field(class, graph->height, false, &drawing->height) ||
	    !bind_field(class, graph->duration, false, &drawing->duration))
		return false;
	drawing->lane.has_stacks = drawing->color && is_stack_field(packet, drawing->color);
	drawing->lane.has_durations = drawing->duration != NULL;
	drawing->lane.display = drawing->height		   ? DISPLAY_BARS
				: drawing->duration	   ? DISPLAY_SLICES
				: drawing->lane.has_stacks ? DISPLAY_STACKS
							   : DISPLAY_MARKS;
	return true;
}

bool instrument_bind_class(struct builder *builder, const struct ctf_event_class *class,
			   struct class_handler *handler)
{
	struct dict *dict = &builder->timeline->dict;
	struct definition definition = definitions_find(&builder->definitions, class);
	const struct dtracelet *instrument = definition.instrument;
	vector_foreach(problem, &builder->definitions.problems)
		timeline_warn(builder->timeline, "%s", *problem);
	if (!instrument)
		return false;

	AUTO_VECTOR VECTOR(struct drawing) drawings = { 0 };
	struct lane_description lane = { .kind = LANE_INSTRUMENT,
					 .instrument = dict_add_text(dict, instrument->id),
					 .title = dict_add_text(dict, instrument->name),
					 .order = (int64_t)definition.position << 32 };
	uint32_t label = dict_add_label(
		dict, (struct label){ .name = dict_add_text(dict, definition.packet->title) });
	for (size_t i = 0; i < instrument->view_count; i++) {
		const struct dtracelet_view *view = &instrument->views[i];
		for (size_t j = 0; j < view->graph_count; j++, lane.order++) {
			struct drawing drawing = { &view->graphs[j], lane, .label = label };
			drawing.lane.name = dict_add_text(dict, drawing.graph->title) ?: lane.title;
			bind_field(class, view->timestamp, false, &drawing.begin);
			if (bind_field(class, drawing.graph->key, true, &drawing.key) &&
			    (view->is_continuous ? bind_plots(builder, class, &drawing)
						 : bind_bars(class, definition.packet, &drawing)))
				vector_push(&drawings, drawing);
		}
	}
	if (!drawings.count)
		return false;
	vector_foreach(drawing, &drawings) {
		const char *key = drawing->graph->key ?: "";
		drawing->is_by_own_id = strcmp(key, "vpid") == 0 || strcmp(key, "vtid") == 0;
		drawing->lane.has_periods = drawing->lane.display == DISPLAY_STACKS &&
					    model_samples(builder->model, class);
	}
	handler->drawings =
		arena_copy(builder->arena, drawings.items, drawings.count * sizeof(struct drawing));
	handler->drawing_count = drawings.count;
	handler->draw = draw_record;
	return true;
}
