#include "model/timeline/cache.h"

#include "base/hash.h"
#include "control/state_folder.h"
#include "model/timeline/lanes.h"
#include "session/home.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define CACHE_VERSION 1
#define WORTHWHILE_EVENTS 100000
#define ALL_CACHES_BYTES (8ULL << 30)

struct trailer {
	uint64_t version, stamp;
	uint64_t contents_bytes, contents_hash;
};

struct saved_row {
	uint64_t count;
	uint64_t node_count; /* a struct level follows for each, after the leaf's */
	int64_t end_ns;
	struct scale scale;
};

DEFINE_AUTO(fts_close, FTS *)
DEFINE_AUTO(closedir, DIR *)

static char *cache_folder(void)
{
	return xasprintf("%s/cache", tracelight_home());
}

static char *cache_path(const char *trace_path)
{
	AUTO_FREE char *folder = cache_folder();
	return xasprintf("%s/%016" PRIx64 ".timeline", folder,
			 hash_bytes(trace_path, strlen(trace_path)));
}

static uint64_t hash_file(const char *path, const struct stat *status)
{
	uint64_t hash = hash_add(hash_add_text(0, path), status->st_size);
	return hash_add(hash_add(hash, status->st_ctim.tv_sec), status->st_ctim.tv_nsec);
}

uint64_t cache_stamp(const char *trace_path)
{
	struct stat program = { 0 };
	stat("/proc/self/exe", &program);
	uint64_t stamp = hash_file(TRACELIGHT_VERSION, &program);
	AUTO(fts_close)
	FTS *walk = fts_open((char *[]){ (char *)trace_path, NULL }, FTS_LOGICAL, NULL);
	for (const FTSENT *entry; walk && (entry = fts_read(walk));)
		if (entry->fts_info == FTS_F)
			stamp += hash_file(entry->fts_path, entry->fts_statp);
	return stamp;
}

struct error *cache_begin(struct timeline *timeline)
{
	AUTO_FREE char *folder = cache_folder();
	error_free(make_folders(folder, 0700));
	const char *places[] = { folder, getenv("TMPDIR") ?: "/var/tmp" };
	for (size_t i = 0; i < ARRAY_SIZE(places) && timeline->store.fd < 0; i++)
		timeline->store.fd = open(places[i], O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	return timeline->store.fd < 0 ? error_os(errno, "making room for summaries in %s or %s",
						 places[0], places[1])
				      : NULL;
}

#define PUT(out, value) text_append(out, &(value), sizeof(value))

static void put_number(struct text *out, uint64_t number)
{
	PUT(out, number);
}

static void put_bytes(struct text *out, const void *bytes, size_t size)
{
	put_number(out, size);
	text_append(out, bytes, size);
}

static void put_lane(struct text *out, const struct lane *lane)
{
	PUT(out, lane->is);
	put_number(out, lane->rows.count);
	vector_foreach(row, &lane->rows) {
		const struct track *track = &row->track;
		struct saved_row saved = { track->count, track->nodes.count, track->end_ns,
					   row->scale };
		PUT(out, saved);
		PUT(out, track->leaf);
		vector_foreach(node, &track->nodes)
			PUT(out, *node);
	}
}

static void put_contents(struct text *out, const struct timeline *timeline)
{
	put_number(out, timeline->names.all.count);
	vector_foreach(name, &timeline->names.all)
		put_bytes(out, name->bytes, name->size);
	put_number(out, timeline->warnings.count);
	vector_foreach(warning, &timeline->warnings)
		put_bytes(out, *warning, strlen(*warning));
	put_number(out, timeline->threads.count);
	vector_foreach(thread, &timeline->threads)
		PUT(out, *thread);
	put_number(out, timeline->stacks.count);
	id_map_foreach(slot, &timeline->stacks)
		PUT(out, *slot);
	put_number(out, timeline->lanes.count);
	vector_foreach(lane, &timeline->lanes)
		put_lane(out, *lane);
	PUT(out, timeline->totals);
}

/* These trust what they read: its hash has been checked, and this build wrote it. */
#define GET(at, type)                               \
	({                                          \
		type got_;                          \
		memcpy(&got_, *(at), sizeof(got_)); \
		*(at) += sizeof(got_);              \
		got_;                               \
	})

static void get_lane(const char **at, struct timeline *timeline)
{
	struct lane *lane = lane_new(timeline, GET(at, struct lane_description));
	for (uint64_t i = 0, count = GET(at, uint64_t); i < count; i++) {
		struct row *row = lane_row(lane, i);
		struct saved_row saved = GET(at, struct saved_row);
		row->scale = saved.scale;
		row->track.count = saved.count;
		row->track.end_ns = saved.end_ns;
		row->track.leaf = GET(at, struct level);
		while (row->track.nodes.count < saved.node_count)
			vector_push(&row->track.nodes, GET(at, struct level));
	}
}

static void get_contents(const char **at, struct timeline *timeline)
{
	for (uint64_t left = GET(at, uint64_t), size; left; left--, *at += size) {
		size = GET(at, uint64_t);
		names_add(&timeline->names, *at, size);
	}
	for (uint64_t left = GET(at, uint64_t), size; left; left--, *at += size) {
		size = GET(at, uint64_t);
		timeline_warn(timeline, "%.*s", (int)size, *at);
	}
	for (uint64_t left = GET(at, uint64_t); left; left--)
		vector_push(&timeline->threads, GET(at, struct timeline_thread));
	for (uint64_t left = GET(at, uint64_t); left; left--) {
		struct id_map_slot slot = GET(at, struct id_map_slot);
		id_map_put(&timeline->stacks, slot.id, slot.value);
	}
	for (uint64_t left = GET(at, uint64_t); left; left--)
		get_lane(at, timeline);
	timeline->totals = GET(at, struct timeline_totals);
}

bool cache_load(struct timeline *timeline, uint64_t stamp)
{
	AUTO_FREE char *path = cache_path(timeline->path);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	struct trailer trailer;
	if (fd < 0 || fstat(fd, &status) != 0 || status.st_uid != geteuid())
		return false;
	off_t end = status.st_size - (off_t)sizeof(trailer);
	if (pread(fd, &trailer, sizeof(trailer), end) != sizeof(trailer) ||
	    trailer.version != CACHE_VERSION || trailer.stamp != stamp ||
	    trailer.contents_bytes > (uint64_t)end)
		return false;

	struct store store = { .fd = fd, .flushed = status.st_size };
	AUTO_FREE uint8_t *contents =
		store_read(&store, end - trailer.contents_bytes, trailer.contents_bytes);
	if (hash_bytes(contents, trailer.contents_bytes) != trailer.contents_hash)
		return false;
	futimens(fd, NULL);
	get_contents(&(const char *){ (const char *)contents }, timeline);
	store.fd = TAKE_FD(fd);
	timeline->store = store;
	return true;
}

/* False once the rest fit, or the one just used is alone. */
static bool remove_least_recent(const char *folder)
{
	AUTO(closedir) DIR *entries = opendir(folder);
	AUTO_FREE char *oldest = NULL;
	time_t oldest_time = 0;
	uint64_t total = 0, count = 0;
	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		struct stat status;
		if (strcmp(strchrnul(entry->d_name, '.'), ".timeline") != 0 ||
		    fstatat(dirfd(entries), entry->d_name, &status, 0) != 0)
			continue;
		total += status.st_size;
		if (!count++ || status.st_mtime < oldest_time) {
			free(oldest);
			oldest = xstrdup(entry->d_name);
			oldest_time = status.st_mtime;
		}
	}
	return count > 1 && total > ALL_CACHES_BYTES && unlinkat(dirfd(entries), oldest, 0) == 0;
}

static bool append_contents(struct timeline *timeline, uint64_t stamp)
{
	HOLD_TIMELINE(timeline);
	if (timeline->totals.events < WORTHWHILE_EVENTS)
		return false;
	AUTO_TEXT struct text contents = { 0 };
	put_contents(&contents, timeline);
	struct trailer trailer = { CACHE_VERSION, stamp, contents.length,
				   hash_bytes(contents.bytes, contents.length) };
	PUT(&contents, trailer);
	// Past the store's own end, so that a full disk costs the cache and not the open timeline.
	return pwrite(timeline->store.fd, contents.bytes, contents.length,
		      (off_t)timeline->store.flushed) == (ssize_t)contents.length;
}

void cache_save(struct timeline *timeline, uint64_t stamp)
{
	if (!append_contents(timeline, stamp) || fdatasync(timeline->store.fd) != 0)
		return;
	AUTO_FREE char *folder = cache_folder();
	AUTO_FREE char *path = cache_path(timeline->path);
	AUTO_FREE char *own = xasprintf("/proc/self/fd/%d", timeline->store.fd);
	unlink(path);
	if (linkat(AT_FDCWD, own, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
		while (remove_least_recent(folder))
			continue;
}
