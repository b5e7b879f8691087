/*
 * DIR/.tracelight/live exists while a recording runs. The recorder holds a lock on it, and keeps in
 * it the time up to which all streams are complete. DIR/.tracelight/warnings has a caveat a line.
 */
#include "base/format/units.h"
#include "ctf/read/catalog.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#define KNOWN_VERSION 1
#define MAX_WARNINGS_BYTES (64 << 10)

/* How long a recorder may take between making the file and locking it. */
#define STARTING_S 2

static void read_live_mark(struct catalog *catalog, struct recording *recording)
{
	AUTO_FREE char *path = xasprintf("%s/.tracelight/live", recording->path);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	recording->is_live = fd >= 0;
	if (fd < 0)
		return;

	uint64_t mark = 0;
	struct stat status;
	if (pread(fd, &mark, sizeof(mark), 0) == sizeof(mark))
		recording->complete_ns = le64toh(mark);
	if (flock(fd, LOCK_SH | LOCK_NB) != 0 || fstat(fd, &status) != 0)
		return;
	if (!mark && status.st_nlink && labs(time(NULL) - status.st_mtime) < STARTING_S)
		return;

	recording->is_live = false;
	recording->has_ended = true;
	AUTO_FREE char *source = xasprintf("%s/.tracelight/source", recording->path);
	if (status.st_nlink && access(source, F_OK) == 0)
		catalog_tell(
			catalog, CTF_CAVEAT, NULL,
			"%s: its host has not delivered all of it, so the last events may be missing; 'tracelight host resume' brings them",
			recording->path);
	else if (status.st_nlink)
		catalog_tell(catalog, CTF_CAVEAT, NULL,
			     "%s: the recorder did not finish, so the last events may be missing",
			     recording->path);
}

static void tell_warnings(struct catalog *catalog, struct recording *recording)
{
	AUTO_FREE char *path = xasprintf("%s/.tracelight/warnings", recording->path);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return;
	AUTO_FREE char *text = xcalloc(1, MAX_WARNINGS_BYTES + 1);
	ssize_t length = pread(fd, text, MAX_WARNINGS_BYTES, recording->warnings_offset);
	while (recording->is_live && length > 0 && text[length - 1] != '\n')
		text[--length] = '\0';
	recording->warnings_offset += MAX(length, 0);

	char *rest = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
	for (const char *line; (line = strsep(&rest, "\r\n"));)
		if (*line)
			catalog_tell(catalog, CTF_CAVEAT, NULL, "%s", line);
}

static void read_knots(struct catalog *catalog, struct recording *recording)
{
	AUTO_FREE char *path = xasprintf("%s/" ALIGNMENT_FILE, recording->path);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 || recording->has_bad_knots || alignment_read(fd, &recording->knots))
		return;
	recording->has_bad_knots = true;
	catalog_tell(
		catalog, CTF_CAVEAT, NULL,
		"%s: measurement %zu is damaged, or from a later Tracelight; times from there on may not agree with other hosts'",
		path, recording->knots.count + 1);
}

void recording_align(struct catalog *catalog, struct recording *recording, struct ctf_clock *clock)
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

void recording_tell_alignment(struct catalog *catalog, struct recording *recording)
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

static void check_version(struct catalog *catalog, const char *folder)
{
	AUTO_FREE char *path = xasprintf("%s/.tracelight/version", folder);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char text[16] = "";
	long version = fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strtol(text, NULL, 10) : 0;
	if (version > KNOWN_VERSION)
		catalog_tell(
			catalog, CTF_CAVEAT, NULL,
			"%s is %ld, and this Tracelight knows only %d; its spans, instruments and warnings may be misread",
			path, version, KNOWN_VERSION);
}

struct recording *recording_find(struct catalog *catalog, const char *folder)
{
	struct recording *recording = map_get(&catalog->recordings_by_path, folder, strlen(folder));
	if (!recording) {
		AUTO_FREE char *path = xasprintf("%s/.tracelight/", folder);
		if (access(path, F_OK) != 0)
			return NULL;
		recording = ARENA_NEW(catalog->arena, struct recording);
		recording->path = arena_strdup(catalog->arena, folder);
		map_put(&catalog->recordings_by_path, folder, strlen(folder), recording);
		vector_push(&catalog->recordings, recording);
		check_version(catalog, folder);
	}
	if (!recording->has_ended)
		read_live_mark(catalog, recording);
	tell_warnings(catalog, recording);
	read_knots(catalog, recording);
	return recording;
}

struct recording *recording_find_above(struct catalog *catalog, const char *folder)
{
	AUTO_FREE char *path = xstrdup(folder);
	// The deepest domain is DIR/ust/uid/UID/64-bit.
	for (int level = 0; level < 4; level++) {
		char *slash = strrchr(path, '/');
		if (!slash)
			break;
		*slash = '\0';
		if (strcmp(slash + 1, "ust") == 0 || strcmp(slash + 1, "kernel") == 0)
			return recording_find(catalog, path);
	}
	return NULL;
}
