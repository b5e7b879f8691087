/* <vis>: how an instrument's events are drawn. */
#include "base/near_names.h"
#include "trace/instruments/dtracelet_parse.h"

#include <math.h>
#include <string.h>

#define VIEW_LIMIT 8
#define GRAPH_LIMIT 16
#define PLOT_LIMIT 32

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum use {
	USE_ANY,
	USE_KEY,
	USE_NUMBER,
};

static bool is_context(const char *name)
{
	return strcmp(name, "vpid") == 0 || strcmp(name, "vtid") == 0;
}

/* Gives the name as its packet spells it. */
static struct error *find_field(const struct dtracelet *instrument, struct xml_element *element,
				const char *name, enum use use, const char **out)
{
	*out = name;
	if (!name || (use == USE_KEY && is_context(name)))
		return NULL;
	AUTO_VECTOR string_vector names = { 0 };
	for (size_t i = 0; i < instrument->packet_count; i++) {
		const struct dtracelet_packet *packet = &instrument->packets[i];
		const struct dtracelet_field *field = dtracelet_find_field(packet, name);
		if (field && use == USE_NUMBER && field->type > FIELD_DOUBLE)
			return element_error(element, "needs a number, and %s is not one", name);
		if (field) {
			*out = field->name;
			return NULL;
		}
		for (size_t j = 0; j < packet->field_count; j++)
			vector_push(&names, packet->fields[j].name);
	}
	AUTO_FREE char *near = near_names(name, &names);
	return element_error(element, "names the field %s, which no <profpckt> has%s%s", name,
			     near ? "; near names: " : "", near ?: "");
}

static struct error *parse_value(const struct dtracelet *instrument, struct xml_element *element,
				 enum use use, const char **out)
{
	if (!element)
		return NULL;
	TRY(required_attribute(element, "@value", out));
	return find_field(instrument, element, *out, use, out);
}

static struct error *parse_scale(struct xml_element *element, struct dtracelet_scale *scale)
{
	const char *text = xml_text(element, "@scale");
	scale->is_set = text;
	if (!text || strcasecmp(text, "auto") == 0)
		return NULL;
	char *end;
	scale->top = strtod(text, &end);
	if (*end || !isfinite(scale->top) || scale->top <= 0)
		return element_error(element,
				     "has scale=\"%s\", which can only be auto or a number above 0",
				     text);
	return NULL;
}

static bool is_color(const char *text)
{
	size_t length = strlen(text);
	if (*text == '#')
		return (length == 4 || length == 7) &&
		       strspn(text + 1, "0123456789abcdefABCDEF") == length - 1;
	return strspn(text, LETTERS) == length;
}

static struct error *parse_plot(const struct dtracelet *instrument, struct xml_element *element,
				struct dtracelet_plot *plot)
{
	TRY(parse_value(instrument, element, USE_NUMBER, &plot->field));
	plot->title = optional_text(element, "@uname") ?: plot->field;
	plot->color = optional_text(element, "@color");
	if (plot->color && !is_color(plot->color))
		return element_error(element,
				     "has color=\"%s\", which is neither a name nor #RRGGBB",
				     plot->color);
	return parse_scale(element, &plot->scale);
}

static bool is_one_packet(const struct dtracelet *instrument, const struct dtracelet_graph *graph)
{
	const char *const names[] = { graph->key && is_context(graph->key) ? NULL : graph->key,
				      graph->color, graph->height, graph->duration };
	for (size_t i = 0; i < instrument->packet_count; i++) {
		bool has_all = true;
		for (size_t j = 0; j < ARRAY_SIZE(names); j++)
			has_all &= !names[j] ||
				   dtracelet_find_field(&instrument->packets[i], names[j]);
		if (has_all)
			return true;
	}
	return false;
}

static struct error *parse_graph(struct arena *arena, const struct dtracelet *instrument,
				 struct xml_element *element, struct dtracelet_graph *graph)
{
	static const char *const modes[] = { "OVERLAY", "STACKED", NULL };
	int mode = 0;
	graph->title = optional_text(element, "@uname");
	TRY(attribute_choice(element, "@mode", modes, &mode));
	graph->is_stacked = mode == 1;
	TRY(parse_scale(element, &graph->scale));
	TRY(find_field(instrument, element, optional_text(element, "@key"), USE_KEY, &graph->key));
	TRY(parse_value(instrument, xml_child(element, "color"), USE_ANY, &graph->color));
	TRY(parse_value(instrument, xml_child(element, "height"), USE_NUMBER, &graph->height));
	TRY(parse_value(instrument, xml_child(element, "duration"), USE_NUMBER, &graph->duration));
	if (!is_one_packet(instrument, graph))
		return element_error(element, "names fields that no one <profpckt> has together");

	TRY(count_children(element, "plot", PLOT_LIMIT, &graph->plot_count));
	struct dtracelet_plot *plot = ARENA_ARRAY(arena, struct dtracelet_plot, graph->plot_count);
	graph->plots = plot;
	xml_foreach(child, element, "plot")
		TRY(parse_plot(instrument, child, plot++));
	return NULL;
}

static struct error *parse_view(struct arena *arena, const struct dtracelet *instrument,
				struct xml_element *element, struct dtracelet_view *view)
{
	static const char *const types[] = { "Timeline", "TimelineContinuous", NULL };
	int type = 0;
	TRY(attribute_choice(element, "@type", types, &type));
	view->is_continuous = type == 1;
	TRY(parse_value(instrument, xml_child(element, "timestamp"), USE_NUMBER, &view->timestamp));

	TRY(count_children(element, "graph", GRAPH_LIMIT, &view->graph_count));
	struct dtracelet_graph *graph =
		ARENA_ARRAY(arena, struct dtracelet_graph, view->graph_count);
	view->graphs = graph;
	xml_foreach(child, element, "graph") {
		TRY(parse_graph(arena, instrument, child, graph));
		if (view->is_continuous && !graph->plot_count)
			return element_error(child, "needs a <plot>, in a TimelineContinuous");
		graph++;
	}
	return view->graph_count ? NULL : element_error(element, "needs a <graph>");
}

struct error *parse_views(struct arena *arena, struct xml_element *root,
			  struct dtracelet *instrument)
{
	TRY(count_children(root, "vis", VIEW_LIMIT, &instrument->view_count));
	struct dtracelet_view *view =
		ARENA_ARRAY(arena, struct dtracelet_view, instrument->view_count);
	instrument->views = view;
	xml_foreach(element, root, "vis")
		TRY(parse_view(arena, instrument, element, view++));
	return NULL;
}
