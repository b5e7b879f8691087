#include "record/remote/transfer.h"

#include "base/os/clock.h"
#include "base/os/files.h"
#include "record/recorder/folder.h"
#include "record/remote/clock_sync.h"
#include "record/remote/destinations.h"
#include "record/remote/mirror.h"
#include "trace/side_files.h"
#include "trace/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>

#define SOURCE_VERSION 1

struct transfer {
	struct transfer_state state;
	struct link *link;
	char *path, *label;
	char *held_path; /* leads to the folder wherever it is moved */
	int folder, live, clock;
	int side_files; /* locked while anything in the folder changes */
	bool made_folder;
	uint64_t sampled_ns;
};

static void auto_release(const int *fd)
{
	flock(*fd, LOCK_UN);
}

#define HOLD_FOLDER(transfer)                                                      \
	__attribute__((cleanup(auto_release), unused)) int held_ =                 \
		((void)TEMP_FAILURE_RETRY(flock((transfer)->side_files, LOCK_EX)), \
		 (transfer)->side_files)

void transfer_close(struct transfer *transfer)
{
	auto_close(&transfer->folder);
	auto_close(&transfer->live);
	auto_close(&transfer->clock);
	auto_close(&transfer->side_files);
	json_object_put(transfer->state.source);
	json_object_put(transfer->state.totals);
	vector_fini(&transfer->state.knots);
	free(transfer->path);
	free(transfer->label);
	free(transfer->held_path);
	free(transfer);
}

const struct transfer_state *transfer_state(const struct transfer *transfer)
{
	return &transfer->state;
}

int transfer_folder(const struct transfer *transfer)
{
	return transfer->folder;
}

json_object *transfer_source(const char *folder)
{
	AUTO_FREE char *path = xasprintf("%s/" ORIGIN_FILE, folder);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	AUTO_JSON json_object *source = fd < 0 ? NULL : json_object_from_fd(fd);
	return member_number(source, "version") == SOURCE_VERSION && member(source, "host")
		       ? TAKE(source)
		       : NULL;
}

static bool was_finished_by_another(const struct transfer *transfer)
{
	AUTO_JSON json_object *source = transfer_source(transfer->held_path);
	return member_flag(source, "whole") ||
	       (faccessat(transfer->folder, ORIGIN_FILE, F_OK, 0) < 0 &&
		faccessat(transfer->folder, SIDE_FOLDER, F_OK, 0) == 0);
}

static void try_leading(struct transfer *transfer)
{
	transfer->state.is_leader = flock(transfer->live, LOCK_EX | LOCK_NB) == 0;
}

struct error *transfer_resume(struct link *link, const char *folder, struct transfer **out)
{
	AUTO(transfer_close) struct transfer *transfer = NEW(struct transfer);
	transfer->link = link;
	transfer->live = transfer->clock = transfer->side_files = -1;
	transfer->state.folder = transfer->path = realpath(folder, NULL);
	transfer->state.label = transfer->label = xstrdup(folder);
	transfer->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (transfer->path && transfer->folder >= 0)
		transfer->side_files = openat(transfer->folder, SIDE_FOLDER,
					      O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (transfer->side_files < 0)
		return error_os(errno, "opening %s", folder);

	transfer->held_path = xstrdup(fd_path(transfer->folder).text);
	HOLD_FOLDER(transfer);
	transfer->state.source = transfer_source(transfer->held_path);
	if (!transfer->state.source)
		return error_new(ERROR_FAILED, "%s awaits nothing from another host", folder);
	int flags = O_RDWR | O_CREAT;
	transfer->live = private_open(transfer->folder, LIVE_FILE, flags);
	if (transfer->live < 0 ||
	    (member(transfer->state.source, "spool") &&
	     (transfer->clock = private_open(transfer->folder, CLOCK_FILE, flags)) < 0))
		return error_os(errno, "writing in %s", folder);
	// Without the note this transfer still works, and `destroy` says that it found no folder.
	error_free(destination_note(folder));
	try_leading(transfer);
	*out = TAKE(transfer);
	return NULL;
}

static uint64_t read_mark(const struct transfer *transfer)
{
	uint64_t complete_ns = 0;
	live_mark_read(transfer->live, &complete_ns);
	return complete_ns;
}

/* After a restart the host's clock is another, and says nothing of the trace. */
static bool has_same_clock(const struct transfer *transfer)
{
	AUTO_FREE char *boot = link_greeting_text(transfer->link, "boot");
	return transfer->clock >= 0 && member_is(transfer->state.source, "boot", boot);
}

static struct error *measure_clock(struct transfer *transfer)
{
	knot_vector *knots = &transfer->state.knots;
	struct clock_sample sample;
	if (!has_same_clock(transfer))
		return NULL;
	TRY(clock_sample_take(transfer->link, &sample));
	transfer->sampled_ns = monotonic_ns();

	HOLD_FOLDER(transfer);
	if (!clock_file_read(transfer->clock, knots) ||
	    (knots->count && sample.cycles <= knots->items[knots->count - 1].sample.cycles))
		return NULL;
	struct knot knot = clock_steer(knots, sample, read_mark(transfer));
	const uint64_t version = CLOCK_FILE_VERSION;
	if (pwrite(transfer->clock, &version, sizeof(version), 0) < 0 ||
	    pwrite(transfer->clock, &knot, sizeof(knot),
		   (off_t)(sizeof(version) + knots->count * sizeof(knot))) < 0)
		return error_os(errno, "writing %s/" CLOCK_FILE, transfer->path);
	clock_file_read(transfer->clock, knots);
	return NULL;
}

static void take_back(const char *folder, bool made_folder)
{
	AUTO_FREE char *side_files = xasprintf("%s/" SIDE_FOLDER, folder);
	error_free(tree_remove(side_files));
	if (made_folder)
		rmdir(folder);
}

static struct error *write_source(struct link *link, const char *folder, json_object *source)
{
	AUTO_JSON json_object *file = json_object_new_object();
	AUTO_FREE char *boot = link_greeting_text(link, "boot");
	member_set_number(file, "version", SOURCE_VERSION);
	member_set_text(file, "host", link_host(link)->name);
	member_set_text(file, "boot", boot);
	members_copy(file, source, "spool path job starts");
	AUTO_FREE char *place =
		member_flag(source, "is_destination") ? realpath(folder, NULL) : NULL;
	member_set_text(file, "destination", place);
	AUTO_FREE char *path = xasprintf("%s/" ORIGIN_FILE, folder);
	return write_whole_file(AT_FDCWD, path, message_text(file), false);
}

struct error *transfer_begin(struct link *link, const char *folder, json_object *source,
			     struct transfer **out)
{
	bool makes_folder = access(folder, F_OK) < 0;
	AUTO_FREE char *side_files = xasprintf("%s/" SIDE_FOLDER, folder);
	TRY(make_folders(folder, FILE_OUTPUT));
	TRY(folder_check_empty(folder));
	if (private_mkdir(AT_FDCWD, side_files, 0) < 0)
		return error_os(errno, "creating %s", side_files);

	AUTO(transfer_close) struct transfer *transfer = NULL;
	struct error *err = write_source(link, folder, source)
				    ?: transfer_resume(link, folder, &transfer)
				    ?: measure_clock(transfer);
	if (err) {
		take_back(folder, makes_folder);
		return err;
	}
	transfer->made_folder = makes_folder;
	*out = TAKE(transfer);
	return NULL;
}

void transfer_discard(struct transfer *transfer)
{
	AUTO_JSON json_object *sizes = json_object_new_object();
	AUTO(error_free) struct error *err = mirror_sizes(transfer->path, sizes);
	json_object_object_foreach(sizes, name, size) {
		(void)size;
		if (!starts_with(name, SIDE_FOLDER "/"))
			return;
	}
	if (!err)
		take_back(transfer->path, transfer->made_folder);
}

static uint64_t start_of(const struct transfer *transfer, const char *name)
{
	return member_number(member(transfer->state.source, "starts"), name);
}

/* Those bytes are freed, so unless another receiver has just put them here, they are lost. */
static struct error *check_gap(const struct transfer *transfer, const char *name, json_object *had)
{
	struct stat status = link_status(transfer->folder, name);
	if (status.st_size + start_of(transfer, name) > member_number(had, name))
		return NULL;
	return error_new(
		ERROR_FAILED,
		"%s/%.200s has lost bytes that were delivered, and the host has let them go",
		transfer->path, name);
}

/* A copy that began in the middle of a stream counts its bytes from there. The host does not. */
static void add_starts(const struct transfer *transfer, json_object *sizes)
{
	json_object *starts = member(transfer->state.source, "starts");
	if (!json_object_is_type(starts, json_type_object))
		return;
	json_object_object_foreach(starts, name, start)
		member_set_number(sizes, name,
				  member_number(sizes, name) + json_object_get_uint64(start));
}

static void subtract_starts(const struct transfer *transfer, json_object *pieces)
{
	list_foreach(piece, pieces) {
		const char *name = member_text(piece, "name");
		uint64_t start = name ? start_of(transfer, name) : 0;
		if (start)
			member_set_number(piece, "offset", member_number(piece, "offset") - start);
	}
}

static struct error *take_batch(struct transfer *transfer, const struct wire_frame *batch,
				json_object *had)
{
	struct transfer_state *state = &transfer->state;
	json_object *result = batch->message;
	HOLD_FOLDER(transfer);
	if (member(result, "gone"))
		TRY(check_gap(transfer, member_text(result, "gone"), had));
	subtract_starts(transfer, member(result, "pieces"));
	TRY(mirror_apply(transfer->folder, transfer->path, batch));

	uint64_t complete_ns = member_number(result, "complete_ns");
	bool advances = complete_ns > read_mark(transfer);
	if (advances && !live_mark_write(transfer->live, complete_ns))
		return error_os(errno, "writing %s/" LIVE_FILE, transfer->path);
	state->is_moving = advances || batch->payload.length;
	state->is_behind = member_flag(result, "more");
	state->is_whole = !state->is_behind && !member_flag(result, "recording");
	state->was_cut_short = member_flag(result, "unfinished");
	json_object_put(state->totals);
	state->totals = json_object_get(member(result, "totals"));
	return NULL;
}

static struct error *pull(struct transfer *transfer)
{
	AUTO_JSON json_object *request = request_for("pull");
	AUTO_FINI(wire_frame) batch = { 0 };
	json_object *had = member_object(request, "have");
	members_copy(request, transfer->state.source, "spool path");
	{
		// Never tell of a piece that another receiver may yet take back.
		HOLD_FOLDER(transfer);
		struct error *err = mirror_sizes(transfer->held_path, had);
		if (err)
			return error_wrap(err, "writing in %s", transfer->path);
	}
	add_starts(transfer, had);
	TRY(link_ask(transfer->link, request, NULL, &batch));
	return take_batch(transfer, &batch, had);
}

/* Other commands find the folder by its path, which may be stale as soon as it is read. */
static struct error *follow_folder(struct transfer *transfer)
{
	char path[PATH_MAX] = "";
	struct stat status;
	if (readlink(transfer->held_path, path, sizeof(path) - 1) < 0 ||
	    fstat(transfer->folder, &status) < 0)
		return error_os(errno, "writing in %s", transfer->path);
	if (!status.st_nlink)
		return error_os(ENOENT, "writing in %s", transfer->path);
	if (strcmp(path, transfer->path) == 0)
		return NULL;
	free(transfer->path);
	transfer->state.folder = transfer->path = xstrdup(path);
	error_free(destination_note(transfer->path));
	return NULL;
}

struct error *transfer_step(struct transfer *transfer)
{
	struct transfer_state *state = &transfer->state;
	TRY(follow_folder(transfer));
	if (!state->is_leader)
		try_leading(transfer);
	if (monotonic_ns() - transfer->sampled_ns >= clock_interval_ns(&state->knots))
		TRY(measure_clock(transfer));
	struct error *err = pull(transfer);
	if (!err || !was_finished_by_another(transfer))
		return err;
	error_free(err);
	state->is_behind = state->was_cut_short = false;
	state->is_whole = true;
	return NULL;
}

static struct error *add_warning(const struct transfer *transfer, const char *before,
				 const char *after)
{
	AUTO_CLOSE int fd =
		private_open(transfer->folder, WARNINGS_FILE, O_WRONLY | O_CREAT | O_APPEND);
	if (dprintf(fd, "%s %s%s\n", before, member_text(transfer->state.source, "host"), after) <
	    0)
		return error_os(errno, "writing in %s", transfer->path);
	return NULL;
}

static struct error *warn_of_missing_start(const struct transfer *transfer)
{
	return member(transfer->state.source, "starts")
		       ? add_warning(transfer, "the first events are missing:",
				     " had delivered them to another folder")
		       : NULL;
}

/* After this, a transfer that finds the spool gone knows that nothing went with it. */
static struct error *mark_whole(struct transfer *transfer)
{
	HOLD_FOLDER(transfer);
	if (was_finished_by_another(transfer))
		return NULL;
	TRY(warn_of_missing_start(transfer));
	if (transfer->state.was_cut_short)
		TRY(add_warning(transfer, "the recorder on",
				" had not finished, so the last events may be missing"));
	member_set_flag(transfer->state.source, "whole", true);
	return write_whole_file(transfer->folder, ORIGIN_FILE, message_text(transfer->state.source),
				true);
}

static void stop_awaiting(struct transfer *transfer)
{
	HOLD_FOLDER(transfer);
	unlinkat(transfer->folder, ORIGIN_FILE, 0);
	unlinkat(transfer->folder, LIVE_FILE, 0);
}

/* The spool goes first, so one that no folder awaits holds events that were never delivered. */
struct error *transfer_finish(struct transfer *transfer)
{
	TRY(measure_clock(transfer));
	TRY(mark_whole(transfer));
	if (member(transfer->state.source, "spool")) {
		AUTO_JSON json_object *request = request_for("drop-spool");
		AUTO_FINI(wire_frame) reply = { 0 };
		members_copy(request, transfer->state.source, "spool");
		TRY(link_exchange(transfer->link, request, NULL, &reply));
	}
	stop_awaiting(transfer);
	return NULL;
}

struct error *transfer_abandon(const char *folder)
{
	AUTO(transfer_close) struct transfer *transfer = NULL;
	TRY(transfer_resume(NULL, folder, &transfer));
	if (!transfer->state.is_leader)
		return error_new(ERROR_FAILED, "another process is receiving %s", folder);
	if (!member_flag(transfer->state.source, "whole")) {
		TRY(warn_of_missing_start(transfer));
		TRY(add_warning(transfer, "the last events are missing: the rest of the trace on",
				" was never delivered"));
	}
	stop_awaiting(transfer);
	return NULL;
}

struct error *transfer_redirect(struct link *link, const char *spool, const char *folder,
				struct transfer **out)
{
	AUTO_JSON json_object *awaited = transfer_source(folder);
	if (member_is(awaited, "spool", spool))
		return transfer_resume(link, folder, out);
	AUTO_JSON json_object *request = request_for("spool-starts");
	AUTO_FINI(wire_frame) result = { 0 };
	member_set_text(request, "spool", spool);
	TRY(link_ask(link, request, NULL, &result));
	AUTO_JSON json_object *source = json_object_new_object();
	json_object *starts = member(result.message, "starts");
	member_set_text(source, "spool", spool);
	if (json_object_is_type(starts, json_type_object) && json_object_object_length(starts))
		members_copy(source, result.message, "starts");
	return transfer_begin(link, folder, source, out);
}

void transfer_list_awaiting(struct arena *arena, const char *root, string_vector *folders)
{
	AUTO_VECTOR string_vector parts = { 0 };
	tree_list_names(arena, root, &parts);
	vector_push(&parts, NULL);
	vector_foreach(part, &parts) {
		const char *folder = *part ? arena_printf(arena, "%s/%s", root, *part) : root;
		AUTO_JSON json_object *source = transfer_source(folder);
		if (source)
			vector_push(folders, folder);
	}
}

struct error *transfer_find_awaiting(struct arena *arena, const char *root, string_vector *folders)
{
	transfer_list_awaiting(arena, root, folders);
	return folders->count
		       ? NULL
		       : error_new(ERROR_FAILED, "%s awaits nothing from another host", root);
}

struct error *transfer_catch_up(struct transfer *transfer)
{
	do
		TRY(transfer_step(transfer));
	while (transfer->state.is_behind);
	return transfer->state.is_whole ? transfer_finish(transfer) : NULL;
}
