/* Processes, threads and files as Solaris describes them, and the actions on a process. */
#include "record/dlang/builtins/builtin.h"

#include <signal.h>
#include <string.h>

/* What DLight's scripts raise to ask for a stack. */
#define COLLECTOR_SIGNAL 29
#define TASK_NAME_SIZE 16

#define DETAIL(name, type, detail)             \
	{                                      \
		name, type, .offset = (detail) \
	}
#define TEXT(name, function, ...)                                   \
	{                                                           \
		name, &type_string, .reader = function, __VA_ARGS__ \
	}
#define VIEW(name, list)                           \
	{                                          \
		TYPE_VIEW, name, .members = (list) \
	}
#define POINTER_TO(type, name)                                    \
	{                                                         \
		TYPE_POINTER, name " *", 8, 8, .element = &(type) \
	}

static const struct member process_members[] = {
	DETAIL("pr_pid", &type_int, DETAIL_PID),
	DETAIL("pr_ppid", &type_int, DETAIL_PPID),
	DETAIL("pr_pgid", &type_int, DETAIL_PGID),
	DETAIL("pr_sid", &type_int, DETAIL_SID),
	DETAIL("pr_uid", &type_uint, DETAIL_UID),
	DETAIL("pr_euid", &type_uint, DETAIL_EUID),
	DETAIL("pr_gid", &type_uint, DETAIL_GID),
	DETAIL("pr_egid", &type_uint, DETAIL_EGID),
	DETAIL("pr_nlwp", &type_int, DETAIL_THREAD_COUNT),
	DETAIL("pr_argc", &type_int, DETAIL_ARGC),
	DETAIL("pr_argv", &type_ulong, DETAIL_ARGV),
	DETAIL("pr_envp", &type_ulong, DETAIL_ENVP),
	TEXT("pr_fname", "process_name", .capacity = TASK_NAME_SIZE),
	TEXT("pr_psargs", "task_arguments", .capacity = PSARGS_SIZE),
	{ 0 },
};

static const struct member thread_members[] = {
	DETAIL("pr_lwpid", &type_int, DETAIL_TID),
	DETAIL("pr_pri", &type_int, DETAIL_PRIORITY),
	DETAIL("pr_nice", &type_char, DETAIL_NICE),
	DETAIL("pr_state", &type_char, DETAIL_STATE),
	DETAIL("pr_sname", &type_char, DETAIL_STATE_LETTER),
	DETAIL("pr_onpro", &type_int, DETAIL_CPU),
	TEXT("pr_name", "task_name", .capacity = TASK_NAME_SIZE),
	TEXT("pr_clname", "task_class", .capacity = sizeof("SYS")),
	{ 0 },
};

static const struct member processor_members[] = {
	DETAIL("cpu_id", &type_int, DETAIL_CPU),
	{ 0 },
};

static const struct member file_members[] = {
	TEXT("fi_pathname", "file_path", .part = WHOLE_TEXT),
	TEXT("fi_name", "file_path", .part = LAST_NAME),
	TEXT("fi_dirname", "file_path", .part = FOLDER_NAME),
	TEXT("fi_fs", "file_system", .capacity = STRSIZE_LEAST),
	DETAIL("fi_offset", &type_long, DETAIL_OFFSET),
	DETAIL("fi_oflags", &type_int, DETAIL_OPEN_FLAGS),
	{ 0 },
};

static const struct member signal_members[] = {
	{ "si_signo", &type_int, .offset = offsetof(siginfo_t, si_signo) },
	{ "si_errno", &type_int, .offset = offsetof(siginfo_t, si_errno) },
	{ "si_code", &type_int, .offset = offsetof(siginfo_t, si_code) },
	{ "si_pid", &type_int, .offset = offsetof(siginfo_t, si_pid) },
	{ "si_uid", &type_uint, .offset = offsetof(siginfo_t, si_uid) },
	{ 0 },
};

static const struct type type_psinfo = VIEW("psinfo_t", process_members);
static const struct type type_lwpsinfo = VIEW("lwpsinfo_t", thread_members);
static const struct type type_cpuinfo = VIEW("cpuinfo_t", processor_members);
static const struct type type_fileinfo = VIEW("fileinfo_t", file_members);
static const struct type type_siginfo = { TYPE_STRUCT, "siginfo_t", .members = signal_members };
static const struct type type_cpuinfo_pointer = POINTER_TO(type_cpuinfo, "cpuinfo_t");
const struct type type_psinfo_pointer = POINTER_TO(type_psinfo, "psinfo_t");
const struct type type_lwpsinfo_pointer = POINTER_TO(type_lwpsinfo, "lwpsinfo_t");
const struct type type_siginfo_pointer = POINTER_TO(type_siginfo, "siginfo_t");

void declare_views(struct script *script)
{
	const struct type *const types[] = { &type_psinfo, &type_lwpsinfo, &type_cpuinfo,
					     &type_fileinfo, &type_siginfo };
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		map_put(&script->types, types[i]->name, strlen(types[i]->name), (void *)types[i]);
}

void generate_view_member(struct generator *generator, const struct node *node, struct place to)
{
	const struct member *member = node->member;
	struct operand object = number_operand(generator, node->operands[0]);
	if (!member->reader) {
		CALL(generator, "detail_of", THE_WORKSPACE, object, NUMBER(member->offset));
		return;
	}
	struct place whole = member->part == WHOLE_TEXT ? to : temporary(generator, node->capacity);
	CALL(generator, member->reader, THE_WORKSPACE, ADDRESS_OF(whole), object);
	if (member->part != WHOLE_TEXT)
		CALL(generator, "path_part", THE_WORKSPACE, ADDRESS_OF(to), ADDRESS_OF(whole),
		     NUMBER(member->part == FOLDER_NAME));
}

static void generate_task(struct generator *generator, const struct node *node, struct place to)
{
	if (node->type->kind == TYPE_STRING)
		CALL(generator, "task_folder", THE_WORKSPACE, ADDRESS_OF(to),
		     VALUE_AT(IN_WORKSPACE(task)));
	else if (node->type->kind == TYPE_INTEGER)
		CALL(generator, "detail_of", THE_WORKSPACE, VALUE_AT(IN_WORKSPACE(task)),
		     NUMBER(node->builtin->detail));
	else
		emit_load(generator->code, R0, IN_WORKSPACE(task), sizeof(uint64_t));
}

static void generate_lookup(struct generator *generator, const struct node *node, struct place to)
{
	(void)to;
	struct operand number = number_operand(generator, node->operands[0]);
	CALL(generator, node->builtin->runtime, THE_WORKSPACE, number);
}

static struct error *check_raise(struct checker *checker, struct node *node)
{
	const struct node *signal = node->operands[0];
	if (!checker->script->has_collector || !signal->is_constant ||
	    signal->number != COLLECTOR_SIGNAL)
		return check_destructive(checker, node);
	struct action *action = action_new(checker, node, ACTION_ATTACH_STACK, 1);
	action->slots[action->slot_count++].type = &type_user_stack;
	checker->script->names_user_code = true;
	return NULL;
}

static void generate_signal(struct generator *generator, const struct node *node, struct place to)
{
	if (node->action) {
		generate_action(generator, node, to);
		return;
	}
	struct operand signal =
		node->count ? number_operand(generator, node->operands[0]) : NUMBER(SIGSTOP);
	CALL_OR_FAULT(generator, "send_signal", signal);
}

const struct builtin process_variables[] = {
	{ "ppid", "", &type_int, generate_task, .detail = DETAIL_PPID },
	{ "uid", "", &type_uint, generate_task, .detail = DETAIL_UID },
	{ "gid", "", &type_uint, generate_task, .detail = DETAIL_GID },
	{ "cwd", "", &type_string, .generate = generate_task },
	{ "curpsinfo", "", &type_psinfo_pointer, .generate = generate_task },
	{ "curlwpsinfo", "", &type_lwpsinfo_pointer, .generate = generate_task },
	{ "curcpu", "", &type_cpuinfo_pointer, .generate = generate_task },
	{ "fds", "n", &type_fileinfo, generate_lookup, .runtime = "file_of" },
	{ 0 },
};

const struct builtin process_functions[] = {
	{ "progenyof", "n", &type_int, generate_lookup, .runtime = "descends_from" },
	{ "raise", "n", &type_void, generate_signal, .check = check_raise },
	{ "stop", "", &type_void, generate_signal, .check = check_destructive },
	{ 0 },
};
