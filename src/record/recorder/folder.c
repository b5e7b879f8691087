#include "record/recorder/folder.h"

#include "base/arena.h"
#include "base/os/boot.h"
#include "base/os/files.h"
#include "record/recorder/coverage_log.h"
#include "trace/instruments/stored.h"
#include "trace/own_files.h"
#include "trace/side_files.h"
#include "trace/turnover.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>

#define WARNING_LIMIT 20
#define WARNINGS_ROOM 4096

struct subtrace {
	const char *subfolder;
	struct trace_writer *writer;
};

struct folder {
	struct arena *arena;
	const char *trace_name, *id;
	uint64_t clock_offset_ns;
	VECTOR(struct subtrace) traces;
	string_vector warnings;
	struct coverage_log coverage;
	const char *span_rules;
	const dtracelet_vector *instruments;

	char *path;
	bool was_there;
	int side_files, live, warnings_file;
	uint64_t complete_ns; /* the latest mark, with which the next chunk starts */
	time_t chunk_began;
	unsigned chunk_count;
};

static struct error *refuse(const char *path)
{
	return error_new(
		ERROR_FAILED,
		"%s is not empty, and nothing is ever overwritten; remove it or name another folder",
		path);
}

struct error *folder_check_empty(const char *path)
{
	AUTO(closedir) DIR *entries = opendir(path);
	if (!entries)
		return error_os(errno, "opening %s", path);
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    strcmp(entry->d_name, "lost+found") != 0)
			return refuse(path);
	return NULL;
}

static int create_side_file(const struct folder *folder, const char *file)
{
	return private_open(folder->side_files, side_file_name(file), O_WRONLY | O_CREAT | O_EXCL);
}

static struct error *create_side_files(struct folder *folder, const char *root)
{
	AUTO_FREE char *path = xasprintf("%s/" SIDE_FOLDER, root);
	if (private_mkdir(AT_FDCWD, path, FILE_OUTPUT) < 0 && errno != EEXIST)
		return error_os(errno, "creating %s", path);
	folder->side_files = private_open(AT_FDCWD, path, O_PATH | O_DIRECTORY);
	// Of two recorders that both found the folder empty, one fails here.
	AUTO_CLOSE int version = create_side_file(folder, VERSION_FILE);
	if (version < 0) {
		struct error *err =
			errno == EEXIST ? refuse(root) : error_os(errno, "writing in %s", path);
		folder_end(folder);
		rmdir(path);
		return err;
	}

	folder->path = xstrdup(root);
	AUTO_CLOSE int id = create_side_file(folder, ID_FILE);
	if (dprintf(version, "%d\n", SIDE_FILES_VERSION) < 0 || id < 0 ||
	    dprintf(id, "%s\n", folder->id) < 0 ||
	    (folder->live = create_side_file(folder, LIVE_FILE)) < 0 ||
	    flock(folder->live, LOCK_EX) < 0 ||
	    !live_mark_write(folder->live, folder->complete_ns) ||
	    (folder->warnings_file = create_side_file(folder, WARNINGS_FILE)) < 0 ||
	    !coverage_log_open(&folder->coverage, create_side_file(folder, COVERAGE_FILE)))
		return error_os(errno, "writing in %s", path);
	AUTO_CLOSE int spans = folder->span_rules ? create_side_file(folder, SPANS_FILE) : -1;
	if (folder->span_rules && dprintf(spans, "%s", folder->span_rules) < 0)
		return error_os(errno, "writing in %s", path);
	if (folder->instruments)
		TRY(stored_instruments_save(root, folder->instruments));
	fallocate(folder->warnings_file, FALLOC_FL_KEEP_SIZE, 0, WARNINGS_ROOM);
	vector_foreach(warning, &folder->warnings)
		folder_note(folder, *warning);
	return NULL;
}

struct folder *folder_new(const char *trace_name)
{
	struct folder *folder = NEW(struct folder);
	folder->arena = arena_new();
	folder->trace_name = arena_strdup(folder->arena, trace_name);
	folder->id = arena_printf(folder->arena, "%08x%08x%08x%08x", arc4random(), arc4random(),
				  arc4random(), arc4random());
	folder->side_files = folder->live = folder->warnings_file = folder->coverage.file = -1;
	folder->clock_offset_ns = measure_clock_offset_ns();
	return folder;
}

void folder_keep_spans(struct folder *folder, const char *lines)
{
	folder->span_rules = lines;
}

void folder_keep_instruments(struct folder *folder, const dtracelet_vector *instruments)
{
	folder->instruments = instruments;
}

void folder_free(struct folder *folder)
{
	folder_end(folder);
	vector_foreach(trace, &folder->traces)
		trace_writer_free(trace->writer);
	vector_fini(&folder->traces);
	vector_fini(&folder->warnings);
	coverage_log_fini(&folder->coverage);
	arena_free(folder->arena);
	free(folder);
}

static struct error *place_trace(const struct folder *folder, const struct subtrace *trace,
				 bool is_new)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder->path, trace->subfolder);
	TRY(make_folders(path, FILE_OUTPUT));
	return trace_writer_move(trace->writer, path, is_new);
}

static struct error *begin_chunk(struct folder *folder, const char *path, bool is_new)
{
	folder->chunk_began = time(NULL);
	struct error *err = create_side_files(folder, path);
	vector_foreach(trace, &folder->traces)
		err = err ?: place_trace(folder, trace, is_new);
	return err ? error_first(err, folder_discard(folder, false)) : NULL;
}

char *folder_for_run(const char *path, bool appends)
{
	AUTO(error_free) struct error *refusal = appends ? folder_check_empty(path) : NULL;
	if (!refusal || refusal->kind == ERROR_OS)
		return xstrdup(path);
	for (unsigned run = 2;; run++) {
		AUTO_FREE char *subfolder = xasprintf("%s/run-%u", path, run);
		if (access(subfolder, F_OK) < 0)
			return TAKE(subfolder);
	}
}

struct error *folder_begin(struct folder *folder, const char *path, bool appends)
{
	AUTO_FREE char *root = folder_for_run(path, appends);
	folder->complete_ns = 0; // a snapshot's events are older than the last poll
	folder->was_there = access(root, F_OK) == 0;
	TRY(make_folders(root, FILE_OUTPUT));
	TRY(folder_check_empty(root));
	return begin_chunk(folder, root, true);
}

void folder_end(struct folder *folder)
{
	vector_foreach(trace, &folder->traces)
		trace_writer_move(trace->writer, NULL, false);
	if (folder->live >= 0)
		unlinkat(folder->side_files, side_file_name(LIVE_FILE), 0);
	coverage_log_close(&folder->coverage);
	auto_close(&folder->live);
	auto_close(&folder->warnings_file);
	auto_close(&folder->side_files);
	folder->side_files = folder->live = folder->warnings_file = -1;
	free(TAKE(folder->path));
}

const char *folder_path(const struct folder *folder)
{
	return folder->path;
}

const char *folder_id(const struct folder *folder)
{
	return folder->id;
}

/* The user may have moved the folder away, and another recording may have taken its name. */
static bool is_in_place(const struct folder *folder)
{
	AUTO_FREE char *path = xasprintf("%s/" SIDE_FOLDER, folder->path);
	struct stat named, opened;
	return lstat(path, &named) == 0 && fstat(folder->side_files, &opened) == 0 &&
	       named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

struct error *folder_discard(struct folder *folder, bool goes_on)
{
	if (!folder->path)
		return NULL;
	AUTO_FREE char *root = xstrdup(folder->path);
	bool is_ours = is_in_place(folder);
	AUTO_CLOSE __attribute__((unused)) int turnover = turnover_begin(root);
	folder_end(folder);
	coverage_log_forget_past(&folder->coverage);
	if (is_ours)
		TRY(trace_delete_top(root));
	if (goes_on)
		return begin_chunk(folder, root, true);
	if (!folder->was_there)
		rmdir(root);
	return NULL;
}

struct date {
	char text[32];
};

static struct date format_date(time_t when)
{
	struct date date;
	strftime(date.text, sizeof(date.text), "%Y%m%dT%H%M%S%z", localtime(&when));
	return date;
}

struct error *folder_archive(struct folder *folder, bool goes_on, char **path)
{
	if (!folder->path)
		return error_new(ERROR_FAILED, "the session's folder could not be written");
	if (!is_in_place(folder))
		return error_new(ERROR_FAILED, "%s was moved or removed while recording",
				 folder->path);
	AUTO_FREE char *root = xstrdup(folder->path);
	AUTO_FREE char *archive =
		xasprintf("%s/archives/%s-%s-%u", root, format_date(folder->chunk_began).text,
			  format_date(time(NULL)).text, folder->chunk_count);
	AUTO_CLOSE __attribute__((unused)) int turnover = turnover_begin(root);
	TRY(make_folders(archive, FILE_OUTPUT));
	folder_end(folder);
	coverage_log_forget_past(&folder->coverage);
	folder->chunk_count++;
	TRY(trace_move_top(root, archive));
	if (goes_on)
		TRY(begin_chunk(folder, root, false));
	*path = TAKE(archive);
	return NULL;
}

struct error *folder_trace(struct folder *folder, const char *subfolder,
			   const struct schema_setting *settings, size_t setting_count,
			   struct trace_writer **out)
{
	vector_foreach(known, &folder->traces) {
		if (strcmp(known->subfolder, subfolder) == 0) {
			*out = known->writer;
			return NULL;
		}
	}

	struct utsname system;
	uname(&system);
	struct date date = format_date(time(NULL));
	const struct schema_setting common[] = {
		{ .key = "tracer_major", .number = 2 },
		{ .key = "tracer_minor", .number = 13 },
		{ .key = "tracelight_version", .text = TRACELIGHT_VERSION },
		{ .key = "trace_name", .text = folder->trace_name },
		{ .key = "trace_creation_datetime", .text = date.text },
		{ .key = "hostname", .text = system.nodename },
	};
	AUTO_VECTOR VECTOR(struct schema_setting) environment = { 0 };
	for (size_t i = 0; i < setting_count + ARRAY_SIZE(common); i++)
		vector_push(&environment,
			    i < setting_count ? settings[i] : common[i - setting_count]);

	struct schema_trace trace = {
		// Trace Compass takes traces with the same clock UUID to be from one machine.
		.clock_uuid = boot_id(folder->arena),
		.clock_offset_ns = folder->clock_offset_ns,
		.environment = environment.items,
		.environment_count = environment.count,
	};
	struct subtrace added = { arena_strdup(folder->arena, subfolder),
				  trace_writer_new(&trace) };
	vector_push(&folder->traces, added);
	*out = added.writer;
	return folder->path ? place_trace(folder, &added, true) : NULL;
}

bool folder_has_error(const struct folder *folder)
{
	vector_foreach(trace, &folder->traces)
		if (trace_writer_has_error(trace->writer))
			return true;
	return false;
}

struct error *folder_take_error(struct folder *folder)
{
	struct error *err = NULL;
	vector_foreach(trace, &folder->traces)
		err = error_first(err, trace_writer_take_error(trace->writer));
	return err;
}

struct error *folder_flush(struct folder *folder)
{
	vector_foreach(trace, &folder->traces)
		trace_writer_flush(trace->writer);
	return folder_take_error(folder);
}

void folder_note(struct folder *folder, const char *line)
{
	if (folder->warnings_file >= 0)
		dprintf(folder->warnings_file, "%s\n", line);
}

void folder_mark_complete(struct folder *folder, uint64_t time_ns)
{
	folder->complete_ns = time_ns;
	// If this fails, those who follow the trace only see its events later.
	if (folder->live >= 0)
		live_mark_write(folder->live, time_ns);
}

void folder_warn(struct folder *folder, const char *format, ...)
{
	AUTO_FREE char *warning = FORMAT_VARARGS(format);
	for (char *at = warning; (at = strchr(at, '\n'));)
		*at = ' ';

	if (strings_contain(&folder->warnings, warning))
		return;
	if (folder->warnings.count > WARNING_LIMIT)
		return;
	const char *line =
		folder->warnings.count < WARNING_LIMIT ? warning : "there were more warnings";
	vector_push(&folder->warnings, arena_strdup(folder->arena, line));
	folder_note(folder, line);
}

const string_vector *folder_warnings(const struct folder *folder)
{
	return &folder->warnings;
}

static void check_coverage_written(struct folder *folder, bool is_written)
{
	if (!is_written)
		folder_warn(folder, "a part of the coverage is missing: %m");
}

void folder_cover(struct folder *folder, const struct coverage_period *period)
{
	check_coverage_written(folder, coverage_log_period(&folder->coverage, period));
}

void folder_miss(struct folder *folder, const char *source, pid_t pid, const char *program,
		 const char *format, ...)
{
	AUTO_FREE char *reason = FORMAT_VARARGS(format);
	struct coverage_miss miss = { source, pid, program ?: "", reason, false };
	check_coverage_written(folder, coverage_log_miss(&folder->coverage, miss));
}

void folder_leave_out(struct folder *folder, const char *source, const char *reason)
{
	struct coverage_miss miss = { source, 0, "", reason, .is_left_out = true };
	check_coverage_written(folder, coverage_log_miss(&folder->coverage, miss));
}

const struct coverage *folder_misses(const struct folder *folder)
{
	return &folder->coverage.missed;
}
