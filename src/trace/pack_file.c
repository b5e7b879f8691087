#include "trace/pack_file.h"

#include "base/hash.h"
#include "base/lock.h"
#include "base/os/child.h"
#include "base/os/paths.h"
#include "base/os/program.h"
#include "base/text.h"
#include "trace/cache_folder.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/socket.h>

struct error *(*find_unpacker)(char **path);

struct open_pack {
	char entry_name[48];
	pthread_mutex_t lock; /* guards the rest, and is held while unpacking */
	char *folder;	      /* NULL until it is unpacked */
	int hold;
	int socket; /* with `unpacker`, only while the folder is a temporary one */
	_Atomic pid_t unpacker;
};

static pthread_mutex_t packs_lock = PTHREAD_MUTEX_INITIALIZER; /* guards the list */
static VECTOR(struct open_pack *) packs;

bool is_named_as_pack(const char *path)
{
	size_t length = strlen(path), suffix_length = strlen(PACK_SUFFIX);
	return length >= suffix_length &&
	       strcasecmp(path + length - suffix_length, PACK_SUFFIX) == 0;
}

bool begins_as_pack(const char *path)
{
	if (!S_ISREG(path_status("%s", path).st_mode))
		return false;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char magic[4];
	return fd >= 0 && read(fd, magic, sizeof(magic)) == sizeof(magic) &&
	       memcmp(magic, "\x28\xb5\x2f\xfd", sizeof(magic)) == 0;
}

bool is_pack_file(const char *path)
{
	return is_named_as_pack(path) ? S_ISREG(path_status("%s", path).st_mode)
				      : begins_as_pack(path);
}

static uint64_t hash_status(uint64_t hash, const struct stat *status)
{
	hash = hash_add(hash_add(hash, status->st_ino), status->st_size);
	return hash_add(hash_add(hash, status->st_ctim.tv_sec), status->st_ctim.tv_nsec);
}

uint64_t unpacked_stamp(const char *entry)
{
	AUTO_FREE char *files = xasprintf("%s/" UNPACKED_FILES, entry);
	AUTO(fts_close) FTS *walk = walk_open(files, FTS_PHYSICAL | FTS_NOCHDIR);
	uint64_t stamp = 1;
	for (const FTSENT *file; walk && (file = fts_read(walk));)
		if (file->fts_info == FTS_F)
			stamp += hash_status(hash_add_text(0, file->fts_path + strlen(files)),
					     file->fts_statp);
	return stamp;
}

/* The stamp also shows if someone has deleted a part of the files, as anyone may in a cache. */
int unpacked_hold(const char *entry)
{
	AUTO_CLOSE int fd = open(entry, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0 || !cache_entry_is_trusted(&status) ||
	    TEMP_FAILURE_RETRY(flock(fd, LOCK_SH)) != 0)
		return -1;
	AUTO_CLOSE int file = openat(fd, UNPACKED_STAMP, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	uint64_t stamp;
	if (file < 0 || read(file, &stamp, sizeof(stamp)) != sizeof(stamp) ||
	    stamp != unpacked_stamp(entry))
		return -1;
	futimens(fd, NULL);
	return TAKE_FD(fd);
}

static void end_unpacker(struct open_pack *pack)
{
	shutdown(pack->socket, SHUT_RDWR);
	close(pack->socket);
	child_wait(pack->unpacker);
	pack->unpacker = 0;
}

/* An unpacker would remove its folder anyway, but only after this process had ended. */
static void remove_temporary_folders(void)
{
	HOLD(&packs_lock);
	vector_foreach(pack, &packs) {
		if ((*pack)->unpacker) {
			close((*pack)->hold);
			end_unpacker(*pack);
		}
	}
}

static struct open_pack *find_pack(const char *real_path, const struct stat *status)
{
	struct open_pack wanted = { .lock = PTHREAD_MUTEX_INITIALIZER, .hold = -1 };
	snprintf(wanted.entry_name, sizeof(wanted.entry_name), "%016" PRIx64 ".%016" PRIx64 ".pack",
		 hash_add_text(0, real_path), hash_status(0, status));
	HOLD(&packs_lock);
	vector_foreach(pack, &packs)
		if (strcmp((*pack)->entry_name, wanted.entry_name) == 0)
			return *pack;
	if (!packs.count)
		atexit(remove_temporary_folders);
	struct open_pack *pack = NEW(struct open_pack);
	*pack = wanted;
	vector_push(&packs, pack);
	return pack;
}

static struct error *start_unpacker(struct open_pack *pack, const char *path, int fd)
{
	AUTO_FREE char *program = NULL;
	struct error *err = find_unpacker(&program);
	if (err)
		return error_wrap(err, "%s is a pack, which 'tar xf' unpacks", path);
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_os(errno, "unpacking %s", path);
	AUTO_CLOSE int ours = ends[0], theirs = ends[1];
	pid_t pid;
	// In a session of its own, it outlives a Ctrl-C, and cleans up.
	TRY(child_start(
		&(struct child_options){ .program = program,
					 .words = (const char *[]){ program_path(), UNPACKER_VERB,
								    path, pack->entry_name, NULL },
					 .stdio = (int[]){ fd, theirs, CHILD_INHERIT },
					 .group = CHILD_NEW_SESSION },
		&pid));
	pack->socket = TAKE_FD(ours);
	pack->unpacker = pid;
	return NULL;
}

static struct error *unpack(struct open_pack *pack, const char *path, int fd, char **entry)
{
	TRY(start_unpacker(pack, path, fd));
	AUTO_TEXT struct text answer = { 0 };
	text_append_file(&answer, pack->socket);
	enum unpacker_answer kind = answer.length ? *answer.bytes : 0;
	if (kind == UNPACKED_IN_CACHE || kind == UNPACKED_FOR_NOW)
		pack->hold = unpacked_hold(answer.bytes + 1);
	if (pack->hold < 0 || kind != UNPACKED_FOR_NOW)
		end_unpacker(pack);
	if (kind == UNPACKING_FAILED)
		return error_new(ERROR_FAILED, "%s", answer.bytes + 1);
	if (pack->hold < 0)
		return error_new(ERROR_FAILED, "unpacking %s was interrupted", path);
	*entry = xstrdup(answer.bytes + 1);
	return NULL;
}

/* As after `tar xf`, the trace is the pack's one top folder. An archive made by hand may lack it.
 */
static char *find_top_folder(const char *entry)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR string_vector names = { 0 };
	const char *top = arena_printf(arena, "%s/" UNPACKED_FILES, entry);
	folder_list(arena, AT_FDCWD, top, "*", NULL, &names);
	if (names.count == 1 && S_ISDIR(path_status("%s/%s", top, names.items[0]).st_mode))
		top = arena_printf(arena, "%s/%s", top, names.items[0]);
	return realpath(top, NULL) ?: xstrdup(top);
}

struct error *trace_folder(const char *path, const char **folder)
{
	*folder = path;
	if (!find_unpacker || !is_pack_file(path))
		return NULL;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO_FREE char *real_path = fd < 0 ? NULL : realpath(path, NULL);
	struct stat status;
	if (!real_path || fstat(fd, &status) != 0)
		return error_os(errno, "opening %s", path);

	struct open_pack *pack = find_pack(real_path, &status);
	HOLD(&pack->lock);
	if (!pack->folder) {
		AUTO_FREE char *cache = cache_folder(), *made = NULL;
		AUTO_FREE char *entry = xasprintf("%s/%s", cache, pack->entry_name);
		pack->hold = unpacked_hold(entry);
		if (pack->hold < 0)
			TRY(unpack(pack, path, fd, &made));
		pack->folder = find_top_folder(made ?: entry);
		path_alias_add(pack->folder, path);
	}
	*folder = pack->folder;
	return NULL;
}
