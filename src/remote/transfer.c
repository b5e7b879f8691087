#include "remote/transfer.h"

#include "control/state_folder.h"
#include "remote/batch.h"
#include "remote/clock_sync.h"
#include "remote/mirror.h"
#include "remote/tree.h"
#include "ring/ticks.h"
#include "session/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#define SIDE_FILES ".tracelight"
#define SOURCE_VERSION 1

struct transfer {
	struct transfer_state state;
	struct link *link;
	char *path, *label;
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
	free(transfer);
}

const struct transfer_state *transfer_state(const struct transfer *transfer)
{
	return &transfer->state;
}

json_object *transfer_source(const char *folder)
{
	AUTO_FREE char *path = xasprintf("%s/" SOURCE_FILE, folder);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	AUTO_JSON json_object *source = fd < 0 ? NULL : json_object_from_fd(fd);
	return member_number(source, "version") == SOURCE_VERSION && member(source, "host")
		       ? TAKE(source)
		       : NULL;
}

static bool was_finished_by_another(const struct transfer *transfer)
{
	return faccessat(transfer->folder, SOURCE_FILE, F_OK, 0) < 0 &&
	       faccessat(transfer->folder, SIDE_FILES, F_OK, 0) == 0;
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
		transfer->side_files = openat(transfer->folder, SIDE_FILES,
					      O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (transfer->side_files < 0)
		return error_os(errno, "opening %s", folder);

	HOLD_FOLDER(transfer);
	transfer->state.source = transfer_source(folder);
	if (!transfer->state.source)
		return error_new(ERROR_FAILED, "%s awaits nothing from another host", folder);
	int flags = O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
	transfer->live = openat(transfer->folder, LIVE_FILE, flags, 0666);
	if (transfer->live < 0 ||
	    (member(transfer->state.source, "spool") &&
	     (transfer->clock = openat(transfer->folder, ALIGNMENT_FILE, flags, 0666)) < 0))
		return error_os(errno, "writing in %s", folder);
	try_leading(transfer);
	*out = TAKE(transfer);
	return NULL;
}

static uint64_t read_mark(const struct transfer *transfer)
{
	uint64_t complete_ns = 0;
	(void)!pread(transfer->live, &complete_ns, sizeof(complete_ns), 0);
	return complete_ns;
}

/* After a restart the host's clock is another, and says nothing of the trace. */
static bool has_same_clock(const struct transfer *transfer)
{
	AUTO_FREE char *boot = link_fact(transfer->link, "boot");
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
	if (!alignment_read(transfer->clock, knots) ||
	    (knots->count && sample.cycles <= knots->items[knots->count - 1].sample.cycles))
		return NULL;
	struct knot knot = clock_steer(knots, sample, read_mark(transfer));
	const uint64_t version = ALIGNMENT_VERSION;
	if (pwrite(transfer->clock, &version, sizeof(version), 0) < 0 ||
	    pwrite(transfer->clock, &knot, sizeof(knot),
		   (off_t)(sizeof(version) + knots->count * sizeof(knot))) < 0)
		return error_os(errno, "writing %s/" ALIGNMENT_FILE, transfer->path);
	alignment_read(transfer->clock, knots);
	return NULL;
}

static void take_back(const char *folder, bool made_folder)
{
	AUTO_FREE char *side_files = xasprintf("%s/" SIDE_FILES, folder);
	error_free(tree_remove(side_files));
	if (made_folder)
		rmdir(folder);
}

static struct error *write_source(struct link *link, const char *folder, json_object *source)
{
	AUTO_JSON json_object *file = json_object_new_object();
	AUTO_FREE char *boot = link_fact(link, "boot");
	member_set_number(file, "version", SOURCE_VERSION);
	member_set_text(file, "host", link_host(link)->name);
	member_set_text(file, "boot", boot);
	members_copy(file, source, "spool path job");
	AUTO_FREE char *path = xasprintf("%s/" SOURCE_FILE, folder);
	return write_whole_file(AT_FDCWD, path, message_text(file), false);
}

struct error *transfer_begin(struct link *link, const char *folder, json_object *source,
			     struct transfer **out)
{
	bool makes_folder = access(folder, F_OK) < 0;
	AUTO_FREE char *side_files = xasprintf("%s/" SIDE_FILES, folder);
	TRY(make_folders(folder, 0777));
	TRY(folder_check_empty(folder));
	if (mkdir(side_files, 0777) < 0)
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
		if (strncmp(name, SIDE_FILES "/", strlen(SIDE_FILES "/")) != 0)
			return;
	}
	if (!err)
		take_back(transfer->path, transfer->made_folder);
}

/* Those bytes are freed, so unless another receiver has just put them here, they are lost. */
static struct error *check_gap(const struct transfer *transfer, const char *name, json_object *had)
{
	struct stat status = { 0 };
	fstatat(transfer->folder, name, &status, AT_SYMLINK_NOFOLLOW);
	if ((uint64_t)status.st_size > member_number(had, name))
		return NULL;
	return error_new(
		ERROR_FAILED,
		"%s/%.200s has lost bytes that were delivered, and the host has let them go",
		transfer->path, name);
}

static struct error *take_batch(struct transfer *transfer, const struct wire_frame *batch,
				json_object *had)
{
	struct transfer_state *state = &transfer->state;
	json_object *result = batch->message;
	HOLD_FOLDER(transfer);
	if (member(result, "gone"))
		TRY(check_gap(transfer, member_text(result, "gone"), had));
	TRY(mirror_apply(transfer->folder, transfer->path, batch));

	uint64_t complete_ns = member_number(result, "complete_ns");
	bool advances = complete_ns > read_mark(transfer);
	if (advances && pwrite(transfer->live, &complete_ns, sizeof(complete_ns), 0) < 0)
		return error_os(errno, "writing %s/" LIVE_FILE, transfer->path);
	state->compressed_bytes += batch->payload.length;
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
	AUTO_FRAME struct wire_frame batch = { 0 };
	json_object *had = member_object(request, "have");
	members_copy(request, transfer->state.source, "spool path");
	{
		// Never tell of a piece that another receiver may yet take back.
		HOLD_FOLDER(transfer);
		TRY(mirror_sizes(transfer->path, had));
	}
	TRY(link_ask(transfer->link, request, NULL, &batch));
	return take_batch(transfer, &batch, had);
}

struct error *transfer_step(struct transfer *transfer)
{
	struct transfer_state *state = &transfer->state;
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

static struct error *warn_of_cut(const struct transfer *transfer)
{
	AUTO_CLOSE int fd = openat(transfer->folder, SIDE_FILES "/warnings",
				   O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
	if (dprintf(fd, "the recorder on %s had not finished, so the last events may be missing\n",
		    link_host(transfer->link)->name) < 0)
		return error_os(errno, "writing in %s", transfer->path);
	return NULL;
}

struct error *transfer_finish(struct transfer *transfer)
{
	TRY(measure_clock(transfer));
	{
		HOLD_FOLDER(transfer);
		if (was_finished_by_another(transfer))
			return NULL;
		if (transfer->state.was_cut_short)
			TRY(warn_of_cut(transfer));
		unlinkat(transfer->folder, SOURCE_FILE, 0);
		unlinkat(transfer->folder, LIVE_FILE, 0);
	}
	if (member(transfer->state.source, "spool"))
		spool_drop(transfer->link, member_text(transfer->state.source, "spool"));
	return NULL;
}

struct error *transfer_catch_up(struct transfer *transfer)
{
	do
		TRY(transfer_step(transfer));
	while (transfer->state.is_behind);
	return transfer->state.is_whole ? transfer_finish(transfer) : NULL;
}
