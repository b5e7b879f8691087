/* The second pass of packing: copies the range's events and losses into new stream files. */
#include "analysis/pack/packing.h"
#include "ctf/metadata/handle.h"
#include "ctf/write/cutter.h"

#include <string.h>

/*
 * Events that are kept from outside the range get the time of its nearer edge. So that they stay in
 * order, they go in one extra stream for each stream class, with an id that no stream has.
 */
struct cut {
	struct id_map cutters; /* by stream, and those by class */
	uint64_t unused_id;
};

static const char *stream_name(struct packing *packing, const struct ctf_stream *stream,
			       const char *suffix)
{
	const char *folder = folder_in_pack(packing, stream->trace->path);
	const char *name =
		arena_printf(packing->arena, "%s%s%s", folder, basename(stream->path), suffix);
	// Streams from different chunks of a trace can have one name.
	while (map_get(&packing->member_paths, name, strlen(name) + 1))
		name = arena_printf(packing->arena, "%s_", name);
	return name;
}

static struct ctf_cutter *cutter_for(struct packing *packing, const struct ctf_stream *stream,
				     bool is_outside)
{
	struct cut *cut = packing->cut;
	uintptr_t key = is_outside ? (uintptr_t)stream->class : (uintptr_t)stream;
	struct ctf_cutter *cutter = id_map_get(&cut->cutters, key);
	if (cutter)
		return cutter;
	const char *path =
		arena_printf(packing->arena, "%s/stream%zu", packing->staging, cut->cutters.count);
	members_add(packing, stream_name(packing, stream, is_outside ? "_names" : ""), path);
	cutter = ctf_cutter_new(stream, is_outside ? cut->unused_id : stream->id, path,
				packing->begin_ns, packing->end_ns);
	id_map_put(&cut->cutters, key, cutter);
	return cutter;
}

static bool is_needed_by_range(const struct packing *packing, const struct ctf_event *event)
{
	const struct packed_class *class = &packing->classes.items[event->class->index];
	switch (class->role) {
	case STACK_DEFINITION:
		return id_map_get(&packing->stacks, ctf_event_value(event, class->id)->u);
	case FRAME_DEFINITION:
		return id_map_get(&packing->frames, ctf_event_value(event, class->id)->u);
	case LASTING_STATE:
		return event->time_ns < packing->begin_ns;
	default:
		return class->role == NAME_DEFINITION;
	}
}

void cut_take_loss(struct packing *packing, const struct ctf_notice *loss)
{
	if (loss->end_ns < packing->begin_ns || loss->begin_ns > packing->end_ns)
		return;
	struct ctf_cutter *cutter = cutter_for(packing, loss->stream, false);
	if (!ctf_cutter_add_loss(cutter, loss))
		text_printf(&packing->warnings, "%s lost an unknown number of events\n",
			    basename(loss->stream->path));
}

struct error *cut_streams(struct packing *packing)
{
	struct cut cut = { 0 };
	const struct ctf_trace *trace;
	for (size_t i = 0; (trace = ctf_reader_trace(packing->reader, i)); i++)
		members_add(packing,
			    arena_printf(packing->arena, "%smetadata",
					 folder_in_pack(packing, trace->path)),
			    ctf_trace_metadata_path(trace));
	const struct ctf_stream *stream;
	for (size_t i = 0; (stream = ctf_reader_stream(packing->reader, i)); i++)
		cut.unused_id = MAX(cut.unused_id, stream->id + 1);

	packing->cut = &cut;
	ctf_reader_seek(packing->reader, INT64_MIN, INT64_MAX);
	for (const struct ctf_event *event; (event = packing_next(packing));) {
		bool is_outside = !is_in_range(packing, event->time_ns);
		if (!is_outside || is_needed_by_range(packing, event))
			ctf_cutter_add(cutter_for(packing, event->stream, is_outside), event);
	}
	packing->cut = NULL;

	struct error *err = NULL;
	id_map_foreach(slot, &cut.cutters) {
		err = error_first(err, ctf_cutter_finish(slot->value));
		ctf_cutter_free(slot->value);
	}
	id_map_fini(&cut.cutters);
	return err;
}
