/* What each process's descriptors refer to, from the state dump and from its system calls. */
#include "model/state.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

/* The kernel's default for fs.nr_open. Higher descriptors go unnamed. */
#define MAX_DESCRIPTORS (1 << 20)

enum effect_kind {
	OPENS_PATH,
	OPENS,
	OPENS_PAIR,
	DUPLICATES,
	CONTROLS,
	CLOSES,
	CLOSES_RANGE,
};

struct file_effect {
	const char *call;
	enum effect_kind kind;
	const char *name; /* of what it opens */
};

static const struct file_effect effects[] = {
	{ "open", OPENS_PATH, NULL },
	{ "openat", OPENS_PATH, NULL },
	{ "openat2", OPENS_PATH, NULL },
	{ "creat", OPENS_PATH, NULL },
	{ "socket", OPENS, "socket" },
	{ "accept", OPENS, "socket" },
	{ "accept4", OPENS, "socket" },
	{ "epoll_create", OPENS, "epoll" },
	{ "epoll_create1", OPENS, "epoll" },
	{ "eventfd", OPENS, "eventfd" },
	{ "eventfd2", OPENS, "eventfd" },
	{ "inotify_init", OPENS, "inotify" },
	{ "inotify_init1", OPENS, "inotify" },
	{ "io_uring_setup", OPENS, "io_uring" },
	{ "memfd_create", OPENS, "memfd" },
	{ "pidfd_open", OPENS, "pidfd" },
	{ "signalfd", OPENS, "signalfd" },
	{ "signalfd4", OPENS, "signalfd" },
	{ "timerfd_create", OPENS, "timerfd" },
	{ "pipe", OPENS_PAIR, "pipe" },
	{ "pipe2", OPENS_PAIR, "pipe" },
	{ "socketpair", OPENS_PAIR, "socket" },
	{ "dup", DUPLICATES, NULL },
	{ "dup2", DUPLICATES, NULL },
	{ "dup3", DUPLICATES, NULL },
	{ "fcntl", CONTROLS, NULL },
	{ "fcntl64", CONTROLS, NULL },
	{ "close", CLOSES, NULL },
	{ "close_range", CLOSES_RANGE, NULL },
};

const struct file_effect *file_effect_of(const char *call)
{
	for (size_t i = 0; i < ARRAY_SIZE(effects); i++)
		if (strcmp(effects[i].call, call) == 0)
			return &effects[i];
	return NULL;
}

bool is_file_path(const char *name)
{
	for (size_t i = 0; *name != '/' && i < ARRAY_SIZE(effects); i++)
		if (effects[i].name && strcmp(effects[i].name, name) == 0)
			return false;
	// The kernel's own are like "socket:[7]" and "anon_inode:inotify".
	return *name == '/' || (*name && !strpbrk(name, ":[<"));
}

static struct descriptor *descriptor_at(const struct process *process, int64_t fd)
{
	return (uint64_t)fd < process->descriptors.count ? &process->descriptors.items[fd] : NULL;
}

const char *process_file_name(const struct process *process, int64_t fd)
{
	const struct descriptor *descriptor = descriptor_at(process, fd);
	return descriptor && descriptor->file ? descriptor->file->name : NULL;
}

struct open_file *file_hold(const struct process *process, int64_t fd)
{
	const struct descriptor *descriptor = descriptor_at(process, fd);
	if (!descriptor || !descriptor->file)
		return NULL;
	descriptor->file->holds++;
	return descriptor->file;
}

void file_release(struct open_file *file)
{
	if (file && !--file->holds)
		free(file);
}

struct open_file *file_new(const char *folder, struct ctf_value name)
{
	if (!name.length)
		return NULL;
	size_t folder_length = folder && name.text[0] != '/' ? strlen(folder) : 0;
	if (folder_length > PATH_MAX)
		folder_length = 0;
	struct open_file *file = xmalloc(sizeof(*file) + folder_length + name.length + 2);
	char *end = file->name;
	if (folder_length)
		end = stpcpy(stpcpy(end, folder), folder[folder_length - 1] == '/' ? "" : "/");
	*(char *)mempcpy(end, name.text, name.length) = '\0';
	file->holds = 1;
	return file;
}

/* Takes over the hold on `file`, which may be NULL. */
static void set_descriptor(struct process *process, int64_t fd, struct open_file *file,
			   bool closes_on_exec)
{
	while (file && fd < MAX_DESCRIPTORS && (int64_t)process->descriptors.count <= fd)
		vector_push(&process->descriptors, (struct descriptor){ 0 });
	struct descriptor *descriptor = descriptor_at(process, fd);
	file_release(descriptor ? descriptor->file : file);
	if (descriptor)
		*descriptor = (struct descriptor){ file, closes_on_exec };
}

void files_copy(struct process *to, const struct process *from)
{
	for (size_t fd = 0; fd < from->descriptors.count; fd++)
		set_descriptor(to, (int64_t)fd, file_hold(from, (int64_t)fd),
			       from->descriptors.items[fd].closes_on_exec);
}

void files_close(struct process *process, bool only_on_exec)
{
	vector_foreach(descriptor, &process->descriptors)
		if (!only_on_exec || descriptor->closes_on_exec)
			file_release(TAKE(descriptor->file));
}

static int64_t argument(const struct open_call *call, enum field field, int64_t otherwise)
{
	return number_in(call->entry, call->arguments.values, field, otherwise);
}

/* A descriptor is an int, however wide and whatever the sign of the field that holds it. */
static int32_t fd_argument(const struct open_call *call, enum field field)
{
	return (int32_t)argument(call, field, -1);
}

static void control(struct process *process, const struct open_call *call, int64_t result)
{
	int64_t command = argument(call, FIELD_COMMAND, -1), fd = fd_argument(call, FIELD_FD);
	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		set_descriptor(process, result, file_hold(process, fd), command == F_DUPFD_CLOEXEC);
	else if (command == F_SETFD)
		set_descriptor(process, fd, file_hold(process, fd),
			       argument(call, FIELD_ARGUMENT, 0) & FD_CLOEXEC);
}

static void close_range_of(struct process *process, const struct open_call *call)
{
	bool is_deferred = argument(call, FIELD_FLAGS, 0) & CLOSE_RANGE_CLOEXEC;
	uint32_t last = fd_argument(call, FIELD_LAST_FD);
	for (uint32_t fd = fd_argument(call, FIELD_FD); fd <= last && descriptor_at(process, fd);
	     fd++)
		set_descriptor(process, fd, is_deferred ? file_hold(process, fd) : NULL, true);
}

void files_apply_call(struct model *model, const struct open_call *call, int64_t result)
{
	struct process *process = model->thread->process;
	const struct file_effect *effect = call->entry->call->effect;
	if (result < 0 && effect->kind != CLOSES)
		return;
	// SOCK_CLOEXEC, EFD_CLOEXEC and their like are all this bit.
	bool closes_on_exec = argument(call, FIELD_FLAGS, 0) & O_CLOEXEC;
	struct ctf_value name =
		effect->name
			? (struct ctf_value){ .text = effect->name, .length = strlen(effect->name) }
			: text_in(call->entry, call->arguments.values, FIELD_FILENAME);
	switch (effect->kind) {
	case OPENS_PATH:
	case OPENS:
		set_descriptor(
			process, result,
			file_new(process_file_name(process, fd_argument(call, FIELD_FOLDER_FD)),
				 name),
			closes_on_exec);
		break;
	case OPENS_PAIR:
		for (uint64_t i = 0; i < MIN(count_of(model, FIELD_FD_PAIR), 2); i++)
			set_descriptor(process, element_of(model, FIELD_FD_PAIR, i),
				       file_new(NULL, name), closes_on_exec);
		break;
	case DUPLICATES:
		set_descriptor(process, result, file_hold(process, fd_argument(call, FIELD_OLD_FD)),
			       closes_on_exec);
		break;
	case CONTROLS:
		control(process, call, result);
		break;
	case CLOSES:
		// Another thread may have been given the number before this one returned.
		if (call->file &&
		    process_file_name(process, fd_argument(call, FIELD_FD)) == call->file->name)
			set_descriptor(process, fd_argument(call, FIELD_FD), NULL, false);
		break;
	case CLOSES_RANGE:
		close_range_of(process, call);
	}
}

void on_descriptor_dump(struct model *model)
{
	// Up to LTTng 2.11 it names the process.
	const struct thread *owner = has_field(model->binding, FIELD_FILE_TABLE)
					     ? id_map_get(&model->host->file_tables,
							  number_of(model, FIELD_FILE_TABLE, 0))
					     : thread_in_field(model, FIELD_PID);
	if (owner)
		set_descriptor(owner->process, number_of(model, FIELD_FD, -1),
			       file_new(NULL, text_of(model, FIELD_FILENAME)),
			       number_of(model, FIELD_FLAGS, 0) & O_CLOEXEC);
}
