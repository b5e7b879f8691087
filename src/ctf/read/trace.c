/* One trace's metadata, as the catalog keeps it up to date. */
#include "base/format/units.h"
#include "ctf/read/catalog.h"
#include "ctf/read/window.h"

#include <string.h>
#include <sys/stat.h>

static struct error *load_metadata(struct ctf_metadata *metadata, const char *path)
{
	AUTO_TEXT struct text text = { 0 };
	TRY(ctf_count_failure(ctf_metadata_read(path, &text)));
	// After a rotation, the file is written again from its start.
	if (text.length < metadata->parsed_bytes)
		return NULL;
	struct error *err = ctf_metadata_parse(metadata, text.bytes, text.length);
	return err ? error_wrap(err, "%s", path) : NULL;
}

static int64_t file_size(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 ? status.st_size : -1;
}

static int64_t env_number(const struct ctf_metadata *metadata, const char *name)
{
	const struct ctf_env_entry *entry = ctf_env_find(metadata, name);
	return entry ? MAX(MIN(entry->number, 999), 0) : 0;
}

static enum packet_fault find_packet_fault(const struct ctf_metadata *metadata)
{
	const char *tracer = ctf_env_text(metadata, "tracer_name") ?: "";
	int64_t version =
		env_number(metadata, "tracer_major") * 1000000 +
		env_number(metadata, "tracer_minor") * 1000 +
		(env_number(metadata, "tracer_patch") ?: env_number(metadata, "tracer_patchlevel"));
	if (strcmp(tracer, "lttng-ust") == 0 && version < 2011000)
		return PACKETS_END_EARLY;
	if (strcmp(tracer, "lttng-modules") == 0 &&
	    (version < 2009013 || (version >= 2010000 && version < 2010010)))
		return PACKETS_END_EARLY;
	return strcmp(tracer, "barectf") == 0 && version < 2003001 ? PACKETS_BEGIN_LATE
								   : PACKETS_ARE_EXACT;
}

static size_t class_count(const struct ctf_metadata *metadata)
{
	return metadata->stream_classes.count + metadata->event_class_count;
}

static const char *trace_name(struct catalog *catalog, const struct ctf_metadata *metadata,
			      const char *path)
{
	const char *host = ctf_env_text(metadata, "hostname");
	return arena_printf(catalog->arena, "%s%s%s", host ?: "", host && *path ? "/" : "", path);
}

/* From now on the trace grows in `folder`, whichever chunk it was first found in. */
static void set_live_folder(struct catalog *catalog, struct trace *trace, const char *folder,
			    struct ctf_recording *recording)
{
	vector_foreach(other, &catalog->traces) {
		if (*other == trace || strcmp((*other)->live_folder ?: "", folder) != 0)
			continue;
		(*other)->live_folder = NULL;
		// Unless a chunk in the archives has it, its metadata is now another trace's.
		AUTO_FREE char *path = xasprintf("%s/metadata", folder);
		if (strcmp((*other)->metadata_path, path) == 0)
			(*other)->metadata_size = INT64_MAX;
		catalog_tell(
			catalog, CTF_CAVEAT, NULL,
			"%s was cleared, so any events that had not been read by then are missing",
			folder);
	}
	trace->live_folder = arena_strdup(catalog->arena, folder);
	trace->recording = recording;
}

struct error *trace_add_folder(struct catalog *catalog, const char *folder, const char *name,
			       struct ctf_recording *recording, struct trace **out)
{
	AUTO_FREE char *path = xasprintf("%s/metadata", folder);
	int64_t size = file_size(path);
	AUTO(ctf_metadata_free) struct ctf_metadata *metadata = ctf_metadata_new();
	TRY(load_metadata(metadata, path));

	const char *uid = metadata->uid && *metadata->uid ? metadata->uid : NULL;
	struct trace *trace = uid ? map_get(&catalog->traces_by_uid, uid, strlen(uid)) : NULL;
	bool is_live = recording && recording->is_live;
	if (is_live && (trace ? class_count(metadata) < class_count(trace->metadata)
			      : !metadata->stream_classes.count))
		return NULL;
	if (trace) {
		trace->public.name = trace_name(catalog, metadata, "");
	} else {
		trace = ARENA_NEW(catalog->arena, struct trace);
		trace->public.path = arena_strdup(catalog->arena, folder);
		trace->public.name = trace_name(catalog, metadata, name);
		trace->recording = recording;
		trace->packet_fault = find_packet_fault(metadata);
		trace->public.recording_path = recording ? recording->path : NULL;
		trace->begin_ns = INT64_MIN;
		trace->end_ns = INT64_MAX;
		vector_push(&catalog->traces, trace);
		if (uid)
			map_put(&catalog->traces_by_uid, uid, strlen(uid), trace);
	}
	*out = trace;
	if (recording)
		recording->trace = &trace->public;
	if (is_live)
		set_live_folder(catalog, trace, folder, recording);

	// Each chunk repeats the metadata of those before it, so the fullest serves for all.
	bool is_in_use = trace->public.metadata;
	if (!is_live && trace->metadata &&
	    class_count(metadata) + is_in_use <= class_count(trace->metadata))
		return NULL;
	trace->metadata_path = arena_strdup(catalog->arena, path);
	trace->metadata_size = is_in_use ? size - 1 : size;
	if (!is_in_use) {
		auto_ctf_metadata_free(&trace->metadata);
		trace->metadata = TAKE(metadata);
	}
	return NULL;
}

/* Put a clock of the recording on its receiver's, if it was streamed and is not read alone. */
static void align_clock(struct catalog *catalog, struct ctf_recording *recording,
			struct ctf_clock *clock)
{
	if (!recording->knots.count)
		return;
	bool is_alone = catalog->recordings.count == 1;
	vector_foreach(trace, &catalog->traces)
		is_alone &= (*trace)->recording == recording;
	if (is_alone)
		return;
	clock->offset_s = clock->offset_ns = 0;
	clock->offset_cycles = 0;
	clock->alignment = &recording->knots;
	recording->is_aligned = true;
}

/* Say how exact that is: once while the recording is live, and once after. */
static void tell_alignment(struct catalog *catalog, struct ctf_recording *recording)
{
	const knot_vector *knots = &recording->knots;
	int due = recording->is_live ? 1 : 2;
	if (!recording->is_aligned || recording->alignment_notices >= due)
		return;
	recording->alignment_notices = due;
	catalog_tell(
		catalog, CTF_CAVEAT, NULL,
		"the times of %s are aligned with the receiver's clock to within %s%s (its clock drifts by %+.0f ppm)",
		basename(recording->path), format_duration(alignment_error_ns(knots)).text,
		recording->is_live ? " so far" : "",
		(double)-knots->items[knots->count - 1].drift_ppb / 1000);
}

static void shift_clocks(struct catalog *catalog, struct trace *trace)
{
	struct ctf_metadata *metadata = trace->metadata;
	for (; trace->shifted_clocks < metadata->clocks.count; trace->shifted_clocks++) {
		struct ctf_clock *clock = metadata->clocks.items[trace->shifted_clocks];
		if (trace->recording)
			align_clock(catalog, trace->recording, clock);
		clock->is_absolute |= catalog->options.force_correlate;
		if (!ctf_clock_shift(clock, catalog->options.clock_offset_s, 0) ||
		    !ctf_clock_shift_ns(clock, catalog->options.clock_offset_ns))
			metadata->has_bad_offset = true;
	}
	if (metadata->has_bad_offset)
		catalog_tell(catalog, CTF_CAVEAT, NULL,
			     "%s: a clock's offset is over 292 years, and is left out of the times",
			     trace->metadata_path);
	metadata->has_bad_offset = false;
}

struct error *trace_read_metadata(struct trace *trace)
{
	int64_t size = trace->metadata_size == INT64_MAX ? -1 : file_size(trace->metadata_path);
	if (size <= trace->metadata_size)
		return NULL;
	struct error *err = load_metadata(trace->metadata, trace->metadata_path);
	trace->metadata_size = err ? INT64_MAX : size; // after an error, never again
	return err;
}

void trace_update(struct catalog *catalog, struct trace *trace)
{
	if (!trace->public.metadata && catalog->options.follow && !trace->recording)
		catalog_tell(
			catalog, CTF_CAVEAT, NULL,
			"%s: its tracer does not say when it is complete, so it is followed until interrupted, and streams may be out of order",
			trace->public.path);
	trace->public.metadata = trace->metadata;
	trace->is_growing = trace->recording ? trace->recording->is_live : catalog->options.follow;

	if (trace->metadata->is_cut && !trace->is_growing && !trace->has_told_cut) {
		trace->has_told_cut = true;
		catalog_tell(
			catalog, CTF_DAMAGE, NULL,
			"%s: line %u: the text ends inside this declaration, which is left out",
			trace->metadata_path, trace->metadata->parsed_lines + 1);
	}
	shift_clocks(catalog, trace);
	if (trace->recording)
		tell_alignment(catalog, trace->recording);
}
