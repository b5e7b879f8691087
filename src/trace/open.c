#include "trace/open.h"

#include "trace/clock_file.h"
#include "trace/old_trace.h"
#include "trace/pack_file.h"
#include "trace/side_files.h"
#include "trace/turnover.h"

#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#define MAX_WARNINGS_BYTES (64 << 10)

/* How long a recorder may take between making its live file and locking it. */
#define STARTING_S 2

struct recording {
	struct ctf_recording public;
	bool has_ended, has_bad_clock_file;
	long warnings_offset; /* those before it have been told */
};

static void read_live_file(struct recording *recording, struct ctf_reader *reader)
{
	const char *path = recording->public.path;
	AUTO_CLOSE int fd = side_file_open(path, LIVE_FILE);
	recording->public.is_live = fd >= 0;
	if (fd < 0)
		return;

	struct stat status;
	bool has_mark =
		live_mark_read(fd, &recording->public.complete_ns) && recording->public.complete_ns;
	if (flock(fd, LOCK_SH | LOCK_NB) != 0 || fstat(fd, &status) != 0)
		return;
	if (!has_mark && status.st_nlink && labs(time(NULL) - status.st_mtime) < STARTING_S)
		return;

	recording->public.is_live = false;
	recording->has_ended = true;
	if (status.st_nlink && side_file_exists(path, ORIGIN_FILE))
		ctf_reader_warn(reader,
				"%s: its host has not delivered all of it, so the last events may "
				"be missing; 'tracelight host resume' brings them",
				path);
	else if (status.st_nlink)
		ctf_reader_warn(
			reader,
			"%s: the recorder did not finish, so the last events may be missing", path);
}

static void tell_new_warnings(struct recording *recording, struct ctf_reader *reader)
{
	AUTO_CLOSE int fd = side_file_open(recording->public.path, WARNINGS_FILE);
	if (fd < 0)
		return;
	AUTO_FREE char *text = xcalloc(1, MAX_WARNINGS_BYTES + 1);
	ssize_t length = pread(fd, text, MAX_WARNINGS_BYTES, recording->warnings_offset);
	while (recording->public.is_live && length > 0 && text[length - 1] != '\n')
		text[--length] = '\0';
	recording->warnings_offset += MAX(length, 0);

	char *rest = text + byte_order_mark_size(text);
	for (const char *line; (line = strsep(&rest, "\r\n"));)
		if (*line)
			ctf_reader_warn(reader, "%s", line);
}

static void read_clock_file(struct recording *recording, struct ctf_reader *reader)
{
	knot_vector *knots = &recording->public.knots;
	AUTO_CLOSE int fd = side_file_open(recording->public.path, CLOCK_FILE);
	if (fd < 0 || recording->has_bad_clock_file || clock_file_read(fd, knots))
		return;
	recording->has_bad_clock_file = true;
	ctf_reader_warn(reader,
			"%s/" CLOCK_FILE
			": measurement %zu is damaged, or from a later Tracelight; "
			"times from there on may not agree with other hosts'",
			recording->public.path, knots->count + 1);
}

static void update_recording(struct ctf_recording *public, struct ctf_reader *reader)
{
	struct recording *recording = (struct recording *)public;
	uint64_t stamp = turnover_stamp(public->path);
	if (turnover_await(public->path))
		stamp = turnover_stamp(public->path);
	if (stamp != public->stamp) {
		recording->has_ended = false;
		recording->warnings_offset = 0;
	}
	public->stamp = stamp;
	if (!recording->has_ended)
		read_live_file(recording, reader);
	tell_new_warnings(recording, reader);
	read_clock_file(recording, reader);
}

static bool is_recording_steady(const struct ctf_recording *recording)
{
	return !turnover_is_under_way(recording->path) &&
	       turnover_stamp(recording->path) == recording->stamp;
}

/* Asked in this order, since the side files are away for a moment in each turnover. */
static bool is_recording(const char *folder)
{
	return side_file_exists(folder, SIDE_FOLDER "/") || turnover_is_under_way(folder) ||
	       side_file_exists(folder, SIDE_FOLDER "/");
}

static struct ctf_recording *find_recording(const char *folder, struct arena *arena,
					    struct ctf_reader *reader)
{
	if (!is_recording(folder))
		return NULL;
	AUTO_CLOSE int fd = side_file_open(folder, VERSION_FILE);
	char text[16] = "";
	long version = fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strtol(text, NULL, 10) : 0;
	if (version > SIDE_FILES_VERSION)
		ctf_reader_warn(reader,
				"%s/" VERSION_FILE
				" is %ld, and this Tracelight knows only %d; its "
				"spans, instruments and warnings may be misread",
				folder, version, SIDE_FILES_VERSION);
	return &ARENA_NEW(arena, struct recording)->public;
}

struct error *trace_open(const struct ctf_reader_options *options, struct ctf_reader **out)
{
	struct ctf_reader_options with_side_files = *options;
	AUTO_FREE const char **folders = xcalloc(options->path_count + 1, sizeof(*folders));
	for (size_t i = 0; i < options->path_count; i++)
		TRY(trace_folder(options->paths[i], &folders[i]));
	with_side_files.paths = folders;
	with_side_files.find_recording = find_recording;
	with_side_files.update_recording = update_recording;
	with_side_files.is_recording_steady = is_recording_steady;
	AUTO(error_free) struct error *err = ctf_reader_open(&with_side_files, out);
	for (size_t i = 0; err && i < options->path_count; i++)
		TRY(refuse_old_trace(folders[i]));
	return TAKE(err);
}
