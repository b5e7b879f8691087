#include "session/folder.h"

#include "base/arena.h"
#include "ring/ticks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#define SIDE_FILES ".tracelight"
#define SIDE_FILES_VERSION "1\n"
#define WARNING_LIMIT 20
#define WARNINGS_ROOM 4096

struct folder {
	struct arena *arena;
	const char *path;
	bool was_there;
	int side_files, live, warnings_file;
	string_vector warnings;
	uint64_t clock_offset_ns;
};

DEFINE_AUTO(closedir, DIR *)

static struct error *make_path(const char *path)
{
	AUTO_FREE char *partial = xstrdup(path);
	for (char *end = partial; *end;) {
		end = strchrnul(end + 1, '/');
		char saved = *end;
		*end = '\0';
		if (mkdir(partial, 0777) < 0 && errno != EEXIST)
			return error_os(errno, "creating %s", partial);
		*end = saved;
	}
	return NULL;
}

static struct error *refuse(const char *path)
{
	return error_new(
		ERROR_FAILED,
		"%s is not empty, and nothing is ever overwritten; remove it or name another folder with -o",
		path);
}

static struct error *check_empty(const char *path)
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

static uint64_t measure_clock_offset_ns(void)
{
	uint64_t narrowest = UINT64_MAX, offset = 0;
	for (int i = 0; i < 8; i++) {
		struct timespec real;
		uint64_t before = monotonic_ns();
		clock_gettime(CLOCK_REALTIME, &real);
		uint64_t width = monotonic_ns() - before,
			 real_ns = real.tv_sec * NS_PER_SEC + real.tv_nsec;
		if (width < narrowest) {
			narrowest = width;
			offset = real_ns - MIN(real_ns, before + width / 2);
		}
	}
	return offset;
}

static int create_side_file(const struct folder *folder, const char *name)
{
	return openat(folder->side_files, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static struct error *create_side_files(struct folder *folder)
{
	const char *path = arena_printf(folder->arena, "%s/" SIDE_FILES, folder->path);
	// Of two recorders that both found the folder empty, one fails here.
	if (mkdir(path, 0777) < 0)
		return errno == EEXIST ? refuse(folder->path)
				       : error_os(errno, "creating %s", path);

	folder->side_files = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int version = create_side_file(folder, "version");
	if (version < 0 || dprintf(version, SIDE_FILES_VERSION) < 0 ||
	    (folder->live = create_side_file(folder, "live")) < 0 ||
	    flock(folder->live, LOCK_EX) < 0 ||
	    write(folder->live, &(uint64_t){ 0 }, sizeof(uint64_t)) < 0 ||
	    (folder->warnings_file = create_side_file(folder, "warnings")) < 0) {
		struct error *err = error_os(errno, "writing in %s", path);
		folder_discard(folder);
		return err;
	}
	fallocate(folder->warnings_file, FALLOC_FL_KEEP_SIZE, 0, WARNINGS_ROOM);
	return NULL;
}

struct error *folder_create(const char *path, struct folder **out)
{
	AUTO(folder_close) struct folder *folder = NEW(struct folder);
	folder->arena = arena_new();
	folder->path = arena_strdup(folder->arena, path);
	folder->side_files = folder->live = folder->warnings_file = -1;
	folder->clock_offset_ns = measure_clock_offset_ns();
	folder->was_there = access(path, F_OK) == 0;
	TRY(make_path(path));
	TRY(check_empty(path));
	TRY(create_side_files(folder));
	*out = TAKE(folder);
	return NULL;
}

void folder_close(struct folder *folder)
{
	if (folder->live >= 0)
		unlinkat(folder->side_files, "live", 0);
	auto_close(&folder->live);
	auto_close(&folder->warnings_file);
	auto_close(&folder->side_files);
	vector_fini(&folder->warnings);
	arena_free(folder->arena);
	free(folder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	remove(path);
	return 0;
}

void folder_discard(struct folder *folder)
{
	static const char *const ours[] = { SIDE_FILES, "ust", "kernel" };
	for (size_t i = 0; i < ARRAY_SIZE(ours); i++)
		nftw(arena_printf(folder->arena, "%s/%s", folder->path, ours[i]), remove_entry, 8,
		     FTW_DEPTH | FTW_PHYS);
	if (!folder->was_there)
		rmdir(folder->path);
}

/* Trace Compass takes traces whose clocks have the same uuid to be from the same machine. */
static const char *boot_id(struct arena *arena)
{
	char id[37];
	AUTO(fclose) FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
	return file && fscanf(file, "%36s", id) == 1 ? arena_strdup(arena, id) : NULL;
}

struct error *folder_add_trace(struct folder *folder, const char *subfolder,
			       const struct schema_setting *settings, size_t setting_count,
			       struct trace_writer **out)
{
	const char *path = arena_printf(folder->arena, "%s/%s", folder->path, subfolder);
	TRY(make_path(path));

	struct utsname system;
	char date[32];
	uname(&system);
	strftime(date, sizeof(date), "%Y%m%dT%H%M%S%z", localtime(&(time_t){ time(NULL) }));
	AUTO_FREE char *real_path = realpath(folder->path, NULL);
	const struct schema_setting common[] = {
		{ .key = "tracer_major", .number = 2 },
		{ .key = "tracer_minor", .number = 13 },
		{ .key = "tracelight_version", .text = TRACELIGHT_VERSION },
		{ .key = "trace_name", .text = basename(real_path ?: folder->path) },
		{ .key = "trace_creation_datetime", .text = date },
		{ .key = "hostname", .text = system.nodename },
	};
	AUTO_VECTOR VECTOR(struct schema_setting) environment = { 0 };
	for (size_t i = 0; i < setting_count + ARRAY_SIZE(common); i++)
		vector_push(&environment,
			    i < setting_count ? settings[i] : common[i - setting_count]);

	struct schema_trace trace = {
		.clock_uuid = boot_id(folder->arena),
		.clock_offset_ns = folder->clock_offset_ns,
		.environment = environment.items,
		.environment_count = environment.count,
	};
	return trace_writer_open(path, &trace, out);
}

void folder_mark_complete(struct folder *folder, uint64_t time_ns)
{
	// If this fails, those who follow the trace only see its events later.
	(void)!pwrite(folder->live, &time_ns, sizeof(time_ns), 0);
}

void folder_warn(struct folder *folder, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *warning = xvasprintf(format, arguments);
	va_end(arguments);
	for (char *at = warning; (at = strchr(at, '\n'));)
		*at = ' ';

	vector_foreach(known, &folder->warnings)
		if (strcmp(*known, warning) == 0)
			return;
	if (folder->warnings.count > WARNING_LIMIT)
		return;
	const char *line =
		folder->warnings.count < WARNING_LIMIT ? warning : "there were more warnings";
	vector_push(&folder->warnings, arena_strdup(folder->arena, line));
	dprintf(folder->warnings_file, "%s\n", line);
}

const string_vector *folder_warnings(const struct folder *folder)
{
	return &folder->warnings;
}
