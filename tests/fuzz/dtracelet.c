/* Any file is refused, or is a definition whose views name only what it has. */
#include "trace/instruments/dtracelet.h"

#include <assert.h>

static bool has_field(const struct dtracelet *instrument, const char *name)
{
	for (size_t i = 0; name && i < instrument->packet_count; i++)
		if (dtracelet_find_field(&instrument->packets[i], name))
			return true;
	return !name;
}

static void check_graph(const struct dtracelet *instrument, const struct dtracelet_graph *graph)
{
	assert(has_field(instrument, graph->color) && has_field(instrument, graph->height) &&
	       has_field(instrument, graph->duration));
	for (size_t i = 0; i < graph->plot_count; i++)
		assert(graph->plots[i].field && has_field(instrument, graph->plots[i].field));
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct dtracelet *instrument;
	AUTO(error_free)
	struct error *refusal = dtracelet_parse(arena, "fuzz.xml", data, size, &instrument);
	if (refusal) {
		assert(refusal->kind == ERROR_CORRUPT);
		return 0;
	}
	assert(instrument->name && !instrument->script != !instrument->collector);
	for (size_t i = 0; i < instrument->packet_count; i++)
		assert(dtracelet_schema(arena, &instrument->packets[i]).field_count <=
		       DTRACELET_FIELD_LIMIT + !!instrument->packets[i].stack_index);
	for (size_t i = 0; i < instrument->view_count; i++)
		for (size_t j = 0; j < instrument->views[i].graph_count; j++)
			check_graph(instrument, &instrument->views[i].graphs[j]);
	return 0;
}
