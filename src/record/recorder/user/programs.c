#include "record/recorder/user/programs.h"

#include "base/os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* Enough of an ELF file for its headers and build id. */
#define OBJECT_START_BYTES 4096

struct error *process_mappings(struct arena *arena, pid_t pid, mapping_vector *mappings)
{
	const char *path = arena_printf(arena, "/proc/%d/maps", pid);
	AUTO(fclose) FILE *maps = fopen(path, "re");
	if (!maps)
		return error_os(errno, "opening %s", path);
	AUTO_FREE char *line = NULL;
	for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
		uint64_t address, end, offset, inode;
		unsigned major, minor;
		char access[5];
		int name = 0;
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
			   &address, &end, access, &offset, &major, &minor, &inode, &name) == 7 &&
		    !offset && line[name] == '/')
			vector_push(mappings,
				    (struct file_mapping){
					    address, makedev(major, minor), inode,
					    arena_strndup(arena, line + name,
							  strcspn(line + name, "\n")),
					    end - address, strpbrk(access, "rwx") != NULL });
	}
	return NULL;
}

struct file_mapping process_home_hub(struct arena *arena, pid_t pid)
{
	AUTO_VECTOR mapping_vector mappings = { 0 };
	error_free(process_mappings(arena, pid, &mappings));
	vector_foreach(mapping, &mappings)
		if (fnmatch(HUB_PREFIX "[0-9]*.v[0-9]", mapping->path, FNM_PATHNAME) == 0)
			return *mapping;
	return (struct file_mapping){ 0 };
}

static void read_status(pid_t pid, struct program *program)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/status", pid);
	AUTO(fclose) FILE *status = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	program->own_pid = pid;
	for (size_t capacity = 0; status && getline(&line, &capacity, status) > 0;) {
		if (starts_with(line, "NSpid:"))
			program->own_pid = (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
		sscanf(line, "Name:\t%15[^\n]", program->name);
		sscanf(line, "PPid: %d", &program->parent);
		sscanf(line, "Uid: %u", &program->uid);
		sscanf(line, "Gid: %u", &program->gid);
	}
}

pid_t process_parent(pid_t pid)
{
	struct program program = { 0 };
	read_status(pid, &program);
	return program.parent;
}

static const char *read_link(struct arena *arena, int folder, const char *name)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(folder, name, target, sizeof(target));
	return length > 0 ? arena_strndup(arena, target, length) : NULL;
}

/* Only regular files are opened: root looks into processes that it cannot trust. */
static bool read_object(struct arena *arena, const struct program *program,
			const struct file_mapping *mapping, struct program_object *object)
{
	AUTO_FREE char *path = strcmp(mapping->path, program->executable) == 0
				       ? xasprintf("/proc/%d/exe", program->pid)
				       : xasprintf("/proc/%d/root%s", program->pid, mapping->path);
	AUTO_CLOSE int place = open(path, O_PATH | O_CLOEXEC);
	struct stat file;
	if (place < 0 || fstat(place, &file) < 0 || !S_ISREG(file.st_mode))
		return false;
	AUTO_CLOSE int fd = open(fd_path(place).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint8_t start[OBJECT_START_BYTES] = { 0 };
	*object = (struct program_object){ .loaded.path = mapping->path };
	if (read(fd, start, sizeof(start)) <= 0 ||
	    !object_read(start, sizeof(start), mapping->address, &object->loaded))
		return false;
	if (object->loaded.build_id)
		object->loaded.build_id =
			arena_copy(arena, object->loaded.build_id, object->loaded.build_id_size);
	object->key = object_key(start);
	return true;
}

static void read_files(struct arena *arena, struct program *program)
{
	AUTO(closedir) DIR *entries = opendir(arena_printf(arena, "/proc/%d/fd", program->pid));
	AUTO_VECTOR VECTOR(struct open_file) files = { 0 };
	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		const char *name = read_link(arena, dirfd(entries), entry->d_name);
		if (name)
			vector_push(&files, (struct open_file){
						    (int)strtol(entry->d_name, NULL, 10), name });
	}
	program->file_count = files.count;
	program->files =
		files.count ? arena_copy(arena, files.items, files.count * sizeof(*files.items))
			    : NULL;
}

struct program process_describe(pid_t pid)
{
	struct program program = { .pid = pid };
	read_status(pid, &program);
#define READ_NAMESPACE(index, name) \
	program.namespaces[index] = path_status("/proc/%d/ns/" #name, pid).st_ino;
	IDENTITY_NAMESPACES(READ_NAMESPACE)
	return program;
}

static bool is_another_recorder(pid_t pid)
{
	struct stat ours = path_status("/proc/self/exe"), theirs = path_status("/proc/%d/exe", pid);
	return ours.st_mode && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static bool read_program(const struct hub_link *hub, struct arena *arena, pid_t pid,
			 struct program *program)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	AUTO_VECTOR mapping_vector mappings = { 0 };
	bool uses_hub = false;
	error_free(process_mappings(scratch, pid, &mappings));
	vector_foreach(mapping, &mappings)
		uses_hub |= mapping->device == hub->device && mapping->inode == hub->inode;
	if (!uses_hub || is_another_recorder(pid))
		return false;

	*program = process_describe(pid);
	program->objects = ARENA_ARRAY(arena, struct program_object, mappings.count);
	program->executable =
		read_link(arena, AT_FDCWD, arena_printf(scratch, "/proc/%d/exe", pid)) ?: "";
	read_files(arena, program);
	vector_foreach(mapping, &mappings) {
		struct program_object *object = &program->objects[program->object_count];
		// A small object's first page can be mapped twice, once for each segment.
		if ((mapping == mappings.items || mapping[-1].inode != mapping->inode) &&
		    read_object(arena, program, mapping, object)) {
			object->loaded.path = arena_strdup(arena, mapping->path);
			program->object_count++;
		}
	}
	return true;
}

void programs_using(const struct hub_link *hub, struct arena *arena, program_vector *programs)
{
	AUTO(closedir) DIR *entries = opendir("/proc");
	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		struct program program;
		struct stat folder;
		// Unless we are root, a process of another user would refuse us anyway.
		if (pid > 0 && fstatat(dirfd(entries), entry->d_name, &folder, 0) == 0 &&
		    (folder.st_uid == geteuid() || geteuid() == 0) &&
		    read_program(hub, arena, pid, &program))
			vector_push(programs, program);
	}
}

struct program program_copy(struct arena *arena, const struct program *program)
{
	struct program copy = *program;
	copy.executable = arena_strdup(arena, program->executable);
	copy.objects = ARENA_ARRAY(arena, struct program_object, program->object_count);
	copy.files = ARENA_ARRAY(arena, struct open_file, program->file_count);
	for (size_t i = 0; i < program->object_count; i++) {
		struct loaded_object *object = &copy.objects[i].loaded;
		copy.objects[i] = program->objects[i];
		object->path = arena_strdup(arena, object->path);
		if (object->build_id)
			object->build_id =
				arena_copy(arena, object->build_id, object->build_id_size);
	}
	for (size_t i = 0; i < program->file_count; i++)
		copy.files[i] = (struct open_file){ program->files[i].fd,
						    arena_strdup(arena, program->files[i].name) };
	return copy;
}
