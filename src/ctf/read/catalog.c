#include "ctf/read/catalog.h"

#include "base/os/paths.h"
#include "base/text.h"
#include "ctf/read/index_file.h"
#include "ctf/read/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_FOLDER_DEPTH 64

/* A tick usually asks for the progress, which looks at every file. */
#define TICK_BYTES_PER_FILE 2048

/* How often a scan may be spoilt by a rotation or a clearing, and be made again. */
#define MAX_SCAN_TRIES 100

/* A file as a scan saw it. It is believed only if nothing moved during the scan. */
struct sighting {
	struct ctf_source source;
	struct stream_file *file; /* if its path tells */
	struct trace *trace;
	uint64_t size;
	bool has_head;
	bool is_settled; /* it lies in an archived chunk, so it is believed in any case */
};

struct scan {
	struct catalog *catalog;
	struct arena *arena;
	VECTOR(struct sighting) sightings;
	VECTOR(struct ctf_recording *) recordings;
	size_t root_length;
	struct map visited; /* by device and inode, against links that loop and paths given twice */
	size_t found;	    /* traces and recordings, usable or not */
	VECTOR(struct error *) errors;
};

/* In traces_by_folder, for a folder that has been reported as unusable. */
static struct trace unusable;

void catalog_tick(struct catalog *catalog, uint64_t bytes)
{
	catalog->bytes_read += bytes;
	catalog->bytes_until_tick -= (int64_t)bytes;
	if (!catalog->options.tick || catalog->bytes_until_tick > 0)
		return;
	catalog->bytes_until_tick = (int64_t)catalog->files.count * TICK_BYTES_PER_FILE;
	catalog->options.tick(catalog->options.context);
}

void catalog_notify(struct catalog *catalog, const struct ctf_notice *notice)
{
	if (catalog->options.notify && !catalog->is_muted)
		catalog->options.notify(catalog->options.context, notice);
}

void catalog_tell(struct catalog *catalog, enum ctf_notice_kind kind,
		  const struct ctf_stream *stream, const char *format, ...)
{
	AUTO_FREE char *message = with_path_aliases(FORMAT_VARARGS(format));
	catalog_notify(catalog,
		       &(struct ctf_notice){ .kind = kind, .stream = stream, .message = message });
}

/* A path in a recording leads somewhere else after each rotation or clearing. */
static char *folder_key(const char *folder, const struct ctf_recording *recording)
{
	return xasprintf("%" PRIx64 " %s", recording ? recording->stamp : 0, folder);
}

static struct trace *trace_at(struct scan *scan, const char *folder,
			      const struct ctf_recording *recording)
{
	AUTO_FREE char *key = folder_key(folder, recording);
	return map_get(&scan->catalog->traces_by_folder, key, strlen(key));
}

static void put_trace_at(struct scan *scan, const char *folder,
			 const struct ctf_recording *recording, struct trace *trace)
{
	AUTO_FREE char *key = folder_key(folder, recording);
	map_put(&scan->catalog->traces_by_folder, key, strlen(key), trace);
}

/* An error that a rotation or a clearing may have caused is dropped: the scan will be made again.
 */
static void keep_error(struct scan *scan, const struct ctf_recording *recording, struct error *err)
{
	if (err && recording && !scan->catalog->options.is_recording_steady(recording))
		error_free(err);
	else if (err)
		vector_push(&scan->errors, err);
}

static void give_up_on(struct scan *scan, const char *folder, const struct ctf_recording *recording,
		       struct error *err)
{
	put_trace_at(scan, folder, recording, &unusable);
	keep_error(scan, recording, ctf_count_failure(err));
}

/* A live recording's files come and go. */
static void give_up_on_file(struct scan *scan, const char *path,
			    const struct ctf_recording *recording)
{
	int cause = errno;
	if (!(recording && recording->is_live && cause == ENOENT) &&
	    !trace_at(scan, path, recording))
		give_up_on(scan, path, recording, error_os(cause, "opening %s", path));
}

static void sight_file(struct scan *scan, struct trace *trace,
		       const struct ctf_recording *recording, const char *path, uint64_t size)
{
	struct sighting seen = { .trace = trace,
				 .size = size,
				 .is_settled = recording && recording->is_settled };
	seen.source.path = arena_strdup(scan->arena, path);
	bool is_live = recording && recording->is_live;
	if (is_live)
		seen.source.top_length = strlen(recording->path);
	else
		seen.file = map_get(&scan->catalog->files_by_path, path, strlen(path));
	if (is_live || (!seen.file && scan->catalog->files_by_head.count))
		seen.has_head = ctf_source_identify(&seen.source, &seen.size);
	if (seen.has_head || !is_live)
		vector_push(&scan->sightings, seen);
	else if (errno)
		give_up_on_file(scan, path, recording);
}

static void add_file(struct catalog *catalog, const struct sighting *seen)
{
	const char *path = seen->source.path;
	struct {
		uint8_t head[CTF_SOURCE_HEAD_BYTES];
		const struct trace *trace;
	} key = { .trace = seen->trace };
	memcpy(key.head, seen->source.head, sizeof(key.head));
	struct stream_file *file =
		seen->has_head ? map_get(&catalog->files_by_head, &key, sizeof(key)) : seen->file;
	if (!file) {
		file = ARENA_NEW(catalog->arena, struct stream_file);
		file->source = ARENA_NEW(catalog->arena, struct ctf_source);
		*file->source = seen->source;
		file->source->path = arena_strdup(catalog->arena, path);
		file->trace = seen->trace;
		vector_push(&catalog->files, file);
		if (seen->source.top_length)
			map_put(&catalog->files_by_head, &key, sizeof(key), file);
	}
	if (!seen->file && !seen->source.top_length)
		map_put(&catalog->files_by_path, path, strlen(path), file);
	file->size = MAX(file->size, seen->size);
}

static struct trace *open_trace(struct scan *scan, const char *folder,
				struct ctf_recording *recording)
{
	struct catalog *catalog = scan->catalog;
	const char *below = folder + scan->root_length;
	struct trace *trace = NULL;
	struct error *err =
		trace_add_folder(catalog, folder, below + (*below == '/'), recording, &trace);
	if (!err && !trace)
		return NULL;
	if (!err)
		put_trace_at(scan, folder, recording, trace);
	else if (recording ? recording->is_live : catalog->options.follow && err->kind != ERROR_OS)
		error_free(err); // its metadata may still be incomplete
	else
		give_up_on(scan, folder, recording, err);
	return trace;
}

static bool visit(struct scan *scan, const struct stat *status)
{
	const uint64_t key[] = { status->st_dev, status->st_ino };
	return map_add(&scan->visited, key, sizeof(key));
}

/* The recording whose top is `folder`, brought up to date; or NULL. */
static struct ctf_recording *recording_find(struct scan *scan, const char *folder)
{
	struct catalog *catalog = scan->catalog;
	struct ctf_recording *recording =
		map_get(&catalog->recordings_by_path, folder, strlen(folder));
	if (!recording) {
		if (catalog->options.find_recording)
			recording = catalog->options.find_recording(folder, catalog->arena,
								    catalog->reader);
		if (!recording)
			return NULL;
		recording->path = arena_strdup(catalog->arena, folder);
		map_put(&catalog->recordings_by_path, folder, strlen(folder), recording);
		vector_push(&catalog->recordings, recording);
	}
	catalog->options.update_recording(recording, catalog->reader);
	vector_push(&scan->recordings, recording);
	return recording;
}

/* The recording that `folder` is a part of, in LTTng's layout, such as DIR/kernel; or NULL. */
static struct ctf_recording *recording_find_above(struct scan *scan, const char *folder)
{
	AUTO_FREE char *path = xstrdup(folder);
	// The deepest domain is DIR/ust/uid/UID/64-bit.
	for (int level = 0; level < 4; level++) {
		char *slash = strrchr(path, '/');
		if (!slash)
			break;
		*slash = '\0';
		if (strcmp(slash + 1, "ust") == 0 || strcmp(slash + 1, "kernel") == 0)
			return recording_find(scan, path);
	}
	return NULL;
}

static void scan_folder(struct scan *scan, const char *folder, struct ctf_recording *recording,
			int depth)
{
	// How far a recording is complete is read first, so its files hold at least that much.
	struct ctf_recording *own = recording_find(scan, folder);
	// A chunk's side files are moved last, so with those it is whole, and never changes again.
	if (own && recording && own != recording && !own->is_live)
		own->is_settled = starts_with(folder + strlen(recording->path), "/archives/");
	recording = own ?: recording;
	struct trace *trace = trace_at(scan, folder, recording);
	bool is_trace = trace || S_ISREG(path_status("%s/metadata", folder).st_mode);
	scan->found += is_trace || recording;
	if (is_trace && !trace)
		trace = open_trace(scan, folder, recording);
	if (is_trace && (!trace || trace == &unusable))
		return;

	AUTO(arena_free) struct arena *scratch = arena_new();
	AUTO_VECTOR string_vector names = { 0 };
	if (!folder_list(scratch, AT_FDCWD, folder, VISIBLE_NAMES, alphasort, &names))
		give_up_on(scan, folder, recording, error_os(errno, "listing %s", folder));
	vector_foreach(name, &names) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, *name);
		const struct ctf_recording *known =
			map_get(&scan->catalog->recordings_by_path, path, strlen(path));
		if (known && known->is_settled)
			continue;
		struct stat status;
		if (stat(path, &status) != 0) {
			if (trace)
				give_up_on_file(scan, path, recording);
		} else if (trace && S_ISREG(status.st_mode) && strcmp(*name, "metadata") != 0) {
			sight_file(scan, trace, recording, path, status.st_size);
		} else if (!trace && S_ISDIR(status.st_mode) && depth < MAX_FOLDER_DEPTH &&
			   visit(scan, &status)) {
			scan_folder(scan, path, recording, depth + 1);
		}
	}
}

static struct error *scan_root(struct scan *scan, const char *path)
{
	AUTO_FREE char *root = realpath(path, NULL);
	struct stat status;
	if (!root || stat(root, &status) != 0)
		return error_os(errno, "opening %s", path);
	if (!S_ISDIR(status.st_mode))
		return error_new(ERROR_FAILED,
				 "%s is a file; a trace is the folder that holds "
				 "'metadata', any folder above that, or a pack",
				 path);
	if (!visit(scan, &status))
		return NULL;

	size_t found_before = scan->found, errors_before = scan->errors.count;
	scan->root_length = strlen(root);
	scan_folder(scan, root, recording_find_above(scan, root), 0);
	if (scan->found > found_before || scan->errors.count > errors_before ||
	    scan->catalog->options.follow)
		return NULL;
	vector_foreach(trace, &scan->catalog->traces)
		if (strncmp((*trace)->public.path, root, scan->root_length) == 0 &&
		    (*trace)->public.path[scan->root_length] == '/')
			return NULL; // an earlier path already led to what is here
	return error_new(ERROR_FAILED, "no CTF trace in %s: no folder there has a 'metadata' file",
			 path);
}

/* Files are one stream if their packets give the same id, and times by which to order them. */
static struct stream *stream_for(struct catalog *catalog, struct trace *trace,
				 const struct ctf_packet *packet)
{
	bool has_id = ctf_packet_has(packet, CTF_ROLE_STREAM_ID) &&
		      ctf_packet_has(packet, CTF_ROLE_BEGIN);
	uint64_t id = has_id ? packet->roles.values[CTF_ROLE_STREAM_ID] : trace->next_stream_id++;
	const uint64_t key[] = { (uintptr_t)packet->class, id };
	struct stream *stream = has_id ? map_get(&catalog->streams_by_id, key, sizeof(key)) : NULL;
	if (!stream) {
		stream = stream_new(catalog, trace, packet->class, id);
		vector_push(&catalog->streams, stream);
		if (has_id)
			map_put(&catalog->streams_by_id, key, sizeof(key), stream);
	}
	return stream;
}

static void sort_file(struct catalog *catalog, struct stream_file *file)
{
	struct trace *trace = file->trace;
	file->is_sorted = !trace->is_growing;
	if (!file->size) {
		if (file->is_sorted && ctf_index_outruns(file->source->path, 0))
			catalog_tell(
				catalog, CTF_DAMAGE, NULL,
				"%s: the file ends at byte 0, but its index lists more packets",
				file->source->path);
		return;
	}

	AUTO_FINI(ctf_packet_reader) reader = { .metadata = trace->metadata };
	struct ctf_packet packet;
	AUTO(error_free)
	struct error *err = ctf_packet_read(&reader, file->source, file->size, 0, 0, &packet);
	if (err && trace->is_growing && (packet.is_cut || packet.is_undeclared))
		return;
	file->is_sorted = true;
	if (err) {
		// If a later packet is sound, the file's stream will meet this damage and tell of
		// it.
		uint64_t offset = ctf_packet_search(trace->metadata, file->source, file->size, 1);
		AUTO(error_free)
		struct error *still =
			ctf_packet_read(&reader, file->source, file->size, offset, 0, &packet);
		if (still || offset == file->size) {
			catalog_tell(catalog, CTF_DAMAGE, NULL,
				     "%s: packet at byte 0: %s; the file is skipped",
				     file->source->path, err->message);
			return;
		}
	}
	file->first = file->next = packet_order_of(&packet);
	stream_add_file(stream_for(catalog, trace, &packet), file);
}

static void scan_fini(struct scan *scan)
{
	vector_foreach(err, &scan->errors)
		error_free(*err);
	vector_fini(&scan->errors);
	vector_fini(&scan->sightings);
	vector_fini(&scan->recordings);
	map_fini(&scan->visited);
	arena_free(scan->arena);
}

static struct error *scan_all(struct scan *scan)
{
	struct catalog *catalog = scan->catalog;
	for (size_t i = 0; i < catalog->options.path_count; i++)
		TRY(scan_root(scan, catalog->options.paths[i]));
	// Metadata is written before the packets that use it, so it is read after they are
	// measured.
	vector_foreach(trace, &catalog->traces)
		keep_error(scan, (*trace)->recording, trace_read_metadata(*trace));
	return NULL;
}

static const struct ctf_recording *find_unsteady(const struct scan *scan)
{
	vector_foreach(recording, &scan->recordings)
		if (!scan->catalog->options.is_recording_steady(*recording))
			return *recording;
	return NULL;
}

static void scan_start_over(struct scan *scan)
{
	size_t kept = 0;
	vector_foreach(seen, &scan->sightings)
		if (seen->is_settled)
			scan->sightings.items[kept++] = *seen;
	scan->sightings.count = kept;
	scan->recordings.count = 0;
	map_fini(&scan->visited);
	scan->visited = (struct map){ 0 };
}

/* Scan until no recording is rotated or cleared meanwhile, for that may hide any of its files. */
static struct error *scan_steadily(struct scan *scan)
{
	for (int tries = 1;; tries++) {
		AUTO(error_free) struct error *failure = scan_all(scan);
		const struct ctf_recording *unsteady = find_unsteady(scan);
		if (!unsteady)
			return TAKE(failure);
		scan_start_over(scan);
		if (tries == MAX_SCAN_TRIES)
			return error_new(
				ERROR_FAILED,
				"%s rotates faster than its files can be listed, so reading stops",
				unsteady->path);
	}
}

struct error *catalog_scan(struct catalog *catalog, bool is_first)
{
	AUTO_FINI(scan) scan = { .catalog = catalog, .arena = arena_new() };
	struct error *failure = scan_steadily(&scan);
	if (failure && !is_first) {
		// The folder that was being followed is gone.
		vector_push(&scan.errors, TAKE(failure));
		catalog->options.follow = false;
	}
	if (!failure && is_first && !catalog->traces.count && scan.errors.count)
		failure = scan.errors.items[--scan.errors.count];
	vector_foreach(err, &scan.errors)
		catalog_tell(catalog, CTF_DAMAGE, NULL, "%s", (*err)->message);
	TRY(failure);

	vector_foreach(seen, &scan.sightings)
		add_file(catalog, seen);
	vector_foreach(trace, &catalog->traces)
		trace_update(catalog, *trace);
	vector_foreach(file, &catalog->files)
		if (!(*file)->is_sorted)
			sort_file(catalog, *file);
	return NULL;
}

void catalog_meet_class(struct catalog *catalog, struct trace *trace, struct ctf_event_class *class)
{
	const struct ctf_reader_options *options = &catalog->options;
	bool is_largest = class->slot_count > class->stream_class->plans->most_slots;
	class->index = catalog->class_count++;
	class->trace = &trace->public;
	class->want = options->meet_class ? options->meet_class(options->context, class)
					  : CTF_WANT_FIELDS;
	ctf_plan_event(trace->metadata, class);
	for (size_t i = 0; is_largest && i < catalog->streams.count; i++)
		stream_make_room_for_values(catalog->streams.items[i]);
}

void catalog_meet_all_classes(struct catalog *catalog)
{
	vector_foreach(trace, &catalog->traces) {
		vector_foreach(stream_class, &(*trace)->metadata->stream_classes) {
			ctf_plan_stream((*trace)->metadata, *stream_class);
			vector_foreach(class, &(*stream_class)->events)
				if (!(*class)->plan)
					catalog_meet_class(catalog, *trace, *class);
		}
	}
}

void catalog_fini(struct catalog *catalog)
{
	vector_foreach(stream, &catalog->streams)
		stream_free(*stream);
	vector_foreach(trace, &catalog->traces)
		ctf_metadata_free((*trace)->metadata);
	vector_foreach(recording, &catalog->recordings)
		vector_fini(&(*recording)->knots);
	vector_foreach(file, &catalog->files)
		ctf_source_fini((*file)->source);
	vector_fini(&catalog->streams);
	vector_fini(&catalog->files);
	vector_fini(&catalog->traces);
	vector_fini(&catalog->recordings);
	map_fini(&catalog->recordings_by_path);
	map_fini(&catalog->traces_by_folder);
	map_fini(&catalog->traces_by_uid);
	map_fini(&catalog->files_by_path);
	map_fini(&catalog->files_by_head);
	map_fini(&catalog->streams_by_id);
	free(catalog->scratch.bytes);
	arena_free(catalog->arena);
}
