/*
 * Follows what each process's descriptors refer to, through the state dump and the system calls
 * that open, duplicate and close them.
 */
#include "analysis/model/state.h"
#include "trace/gaps.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>

#define GUESS_MARK " (guessed)"

enum effect_kind {
	OPENS_PATH,
	OPENS,
	OPENS_PAIR,
	DUPLICATES,
	CONTROLS,
	CONTROLS_DEVICE,
	CLOSES,
	CLOSES_RANGE,
};

struct file_effect {
	const char *call;
	enum effect_kind kind;
	const char *name; /* what to call a descriptor that has no path */
};

static const struct file_effect effects[] = {
	{ "open", OPENS_PATH, NULL },
	{ "openat", OPENS_PATH, NULL },
	{ "openat2", OPENS_PATH, NULL },
	{ "creat", OPENS_PATH, NULL },
	{ "open_by_handle_at", OPENS, NULL },
	{ "pidfd_getfd", OPENS, NULL },
	{ "socket", OPENS, "socket" },
	{ "accept", OPENS, "socket" },
	{ "accept4", OPENS, "socket" },
	{ "epoll_create", OPENS, "epoll" },
	{ "epoll_create1", OPENS, "epoll" },
	{ "eventfd", OPENS, "eventfd" },
	{ "eventfd2", OPENS, "eventfd" },
	{ "fanotify_init", OPENS, "fanotify" },
	{ "inotify_init", OPENS, "inotify" },
	{ "inotify_init1", OPENS, "inotify" },
	{ "io_uring_setup", OPENS, "io_uring" },
	{ "memfd_create", OPENS, "memfd" },
	{ "mq_open", OPENS, "mqueue" },
	{ "perf_event_open", OPENS, "perf_event" },
	{ "pidfd_open", OPENS, "pidfd" },
	{ "signalfd", OPENS, "signalfd" },
	{ "signalfd4", OPENS, "signalfd" },
	{ "timerfd_create", OPENS, "timerfd" },
	{ "userfaultfd", OPENS, "userfaultfd" },
	{ "pipe", OPENS_PAIR, "pipe" },
	{ "pipe2", OPENS_PAIR, "pipe" },
	{ "socketpair", OPENS_PAIR, "socket" },
	{ "dup", DUPLICATES, NULL },
	{ "dup2", DUPLICATES, NULL },
	{ "dup3", DUPLICATES, NULL },
	{ "fcntl", CONTROLS, NULL },
	{ "fcntl64", CONTROLS, NULL },
	{ "ioctl", CONTROLS_DEVICE, NULL },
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

static size_t length_without_mark(const char *name, size_t length)
{
	size_t mark_length = strlen(GUESS_MARK);
	bool has_mark = length > mark_length &&
			memcmp(name + length - mark_length, GUESS_MARK, mark_length) == 0;
	return has_mark ? length - mark_length : length;
}

bool is_file_path(const char *name)
{
	size_t length = *name == '/' ? 0 : length_without_mark(name, strlen(name));
	for (size_t i = 0; length && i < ARRAY_SIZE(effects); i++)
		if (effects[i].name && strlen(effects[i].name) == length &&
		    memcmp(effects[i].name, name, length) == 0)
			return false;
	// The kernel's own are like "socket:[7]" and "anon_inode:inotify".
	return *name == '/' || (*name && !strpbrk(name, ":[<"));
}

struct open_file *file_new(struct model *model, const char *folder, struct ctf_value name,
			   int64_t since_ns)
{
	if (!name.length)
		return NULL;
	size_t folder_length =
		folder && name.text[0] != '/' ? length_without_mark(folder, strlen(folder)) : 0;
	if (folder_length > PATH_MAX)
		folder_length = 0;
	const char *mark =
		model->binding->input->naming == NAMING_GUESSED &&
				length_without_mark(name.text, name.length) == name.length
			? GUESS_MARK
			: "";
	struct open_file *file =
		xmalloc(sizeof(*file) + folder_length + name.length + strlen(mark) + 2);
	char *end = file->name;
	if (folder_length)
		end = stpcpy(mempcpy(end, folder, folder_length),
			     folder[folder_length - 1] == '/' ? "" : "/");
	memcpy(mempcpy(end, name.text, name.length), mark, strlen(mark) + 1);
	file->refs = 1;
	file->serial = ++model->file_serial;
	file->since_ns = since_ns;
	return file;
}

static enum file_naming naming_in(const struct coverage_period *period)
{
	static const char *const closers[] = { "close", "close_range", "dup2", "dup3", "execve" };
	bool has_calls = false;
	vector_foreach(rule, &period->rules)
		has_calls |= strcmp(rule->source, SOURCE_SYSCALLS) == 0;
	for (size_t i = 0; has_calls && i < ARRAY_SIZE(closers); i++)
		if (!coverage_period_has_all(period, SOURCE_SYSCALLS, closers[i]))
			return NAMING_GUESSED;
	return has_calls ? NAMING_SURE : NAMING_OFF;
}

void files_read_coverage(struct model_input *input, const struct coverage *coverage)
{
	input->naming_changes.count = 0;
	// The state dump can come just before the first period.
	for (size_t i = coverage->periods.count; i-- > 0;)
		vector_push(
			&input->naming_changes,
			(struct naming_change){ i ? coverage->periods.items[i].begin_ns : INT64_MIN,
						naming_in(&coverage->periods.items[i]) });
}

void files_follow_coverage(struct model *model)
{
	struct model_input *input = model->binding->input;
	for (; input->naming_changes.count; input->naming_changes.count--) {
		const struct naming_change *next =
			&input->naming_changes.items[input->naming_changes.count - 1];
		if (next->time_ns > model->now_ns)
			return;
		if (next->naming > input->naming)
			input->host->files_stale_before_ns =
				MAX(input->host->files_stale_before_ns, next->time_ns);
		input->naming = next->naming;
	}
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
		descriptor_set(process, result, file_ref(process, fd), command == F_DUPFD_CLOEXEC);
	else if (command == F_SETFD)
		descriptor_set(process, fd, file_ref(process, fd),
			       argument(call, FIELD_ARGUMENT, 0) & FD_CLOEXEC);
}

/* Python and libuv set the flag in this way. */
static void control_device(struct process *process, const struct open_call *call)
{
	int64_t command = argument(call, FIELD_COMMAND, -1), fd = fd_argument(call, FIELD_FD);
	if (command == FIOCLEX || command == FIONCLEX)
		descriptor_set(process, fd, file_ref(process, fd), command == FIOCLEX);
}

static void close_range_of(struct process *process, const struct open_call *call)
{
	bool is_deferred = argument(call, FIELD_FLAGS, 0) & CLOSE_RANGE_CLOEXEC;
	uint32_t last = fd_argument(call, FIELD_LAST_FD);
	for (uint32_t fd = fd_argument(call, FIELD_FD);
	     fd <= last && fd < process_fd_limit(process); fd++)
		descriptor_set(process, fd, is_deferred ? file_ref(process, fd) : NULL, true);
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
		descriptor_set(
			process, result,
			file_new(model,
				 process_file_name(process, fd_argument(call, FIELD_FOLDER_FD)),
				 name, call->begin_ns),
			closes_on_exec);
		break;
	case OPENS_PAIR:
		for (uint64_t i = 0; i < MIN(count_of(model, FIELD_FD_PAIR), 2); i++)
			descriptor_set(process, element_of(model, FIELD_FD_PAIR, i),
				       file_new(model, NULL, name, call->begin_ns), closes_on_exec);
		break;
	case DUPLICATES:
		descriptor_set(process, result, file_ref(process, fd_argument(call, FIELD_OLD_FD)),
			       closes_on_exec);
		break;
	case CONTROLS:
		control(process, call, result);
		break;
	case CONTROLS_DEVICE:
		control_device(process, call);
		break;
	case CLOSES:
		// Another thread may have been given the number before this one returned.
		if (call->file &&
		    process_file_name(process, fd_argument(call, FIELD_FD)) == call->file->name)
			descriptor_set(process, fd_argument(call, FIELD_FD), NULL, false);
		break;
	case CLOSES_RANGE:
		close_range_of(process, call);
	}
}

void on_descriptor_dump(struct model *model)
{
	files_follow_coverage(model);
	// Up to LTTng 2.11 it names the process.
	const struct thread *owner = has_field(model->binding, FIELD_FILE_TABLE)
					     ? id_map_get(&model->host->file_tables,
							  number_of(model, FIELD_FILE_TABLE, 0))
					     : thread_in_field(model, FIELD_PID);
	if (owner)
		descriptor_set(owner->process, number_of(model, FIELD_FD, -1),
			       file_new(model, NULL, text_of(model, FIELD_FILENAME), model->now_ns),
			       number_of(model, FIELD_FLAGS, 0) & O_CLOEXEC);
}
