#include "record/kernel/events/builtin_events.h"
#include "trace/interrupt_mark.h"

#define FIELD_LIMIT 10

struct builtin_field {
	struct schema_field field;
	struct field_place place;
};

struct builtin {
	const char *name;
	struct builtin_origin origin;
	uint32_t slots_size;
	struct builtin_field fields[FIELD_LIMIT];
	const char *model_uri;
};

// clang-format off
#define SLOT(slots, member, ...) { { __VA_ARGS__ }, { offsetof(struct slots, member), false } }
#define PIECE(slots, member, ...) { { __VA_ARGS__ }, { offsetof(struct slots, member), true } }
#define S32(slots, member, label) SLOT(slots, member, .name = (label), .size = 4, .is_signed = true)
#define S64(slots, member, label) SLOT(slots, member, .name = (label), .size = 8, .is_signed = true)
#define U32(slots, member, label) SLOT(slots, member, .name = (label), .size = 4)
#define HEX(slots, member, label) SLOT(slots, member, .name = (label), .size = 8, .base = 16)
#define COMM(slots, member, label) \
	SLOT(slots, member, .name = (label), .shape = SCHEMA_ARRAY, .size = 1, .count = 16, .is_text = true)
#define STRING(slots, member, label) PIECE(slots, member, .name = (label), .shape = SCHEMA_STRING, .size = 1)

#define SCHED(name, slots, ...) { name, { "sched", name }, sizeof(struct slots), .fields = { __VA_ARGS__ } }
#define IRQ(name, own_name, ...) { name, { "irq", own_name }, sizeof(struct irq_slots), .fields = { __VA_ARGS__ } }
#define SOFTWARE(own_name) { .name = "software_" own_name, .origin = { "software", own_name } }
#define DUMP(name, size, ...) { "lttng_statedump_" name, { 0 }, size, .fields = { __VA_ARGS__ } }
#define THREAD COMM(thread_slots, comm, "comm"), S32(thread_slots, tid, "tid")
#define THREAD_AND_PRIO THREAD, S32(thread_slots, prio, "prio")
#define DETAIL(index, label) S32(thread_slots, details[index], label)
#define WAKE_UP THREAD_AND_PRIO, DETAIL(0, "target_cpu")
#define CLASS(id) [(id) - CLASS_SWITCH]

static const struct builtin builtins[] = {
	CLASS(CLASS_SWITCH) = SCHED("sched_switch", switch_slots,
		COMM(switch_slots, prev_comm, "prev_comm"), S32(switch_slots, prev_tid, "prev_tid"),
		S32(switch_slots, prev_prio, "prev_prio"), S64(switch_slots, prev_state, "prev_state"),
		COMM(switch_slots, next_comm, "next_comm"), S32(switch_slots, next_tid, "next_tid"),
		S32(switch_slots, next_prio, "next_prio")),
	CLASS(CLASS_WAKING) = SCHED("sched_waking", thread_slots, WAKE_UP),
	CLASS(CLASS_WAKEUP) = SCHED("sched_wakeup", thread_slots, WAKE_UP),
	CLASS(CLASS_WAKEUP_NEW) = SCHED("sched_wakeup_new", thread_slots, WAKE_UP),
	CLASS(CLASS_MIGRATE) = SCHED("sched_migrate_task", thread_slots,
		THREAD_AND_PRIO, DETAIL(0, "orig_cpu"), DETAIL(1, "dest_cpu")),
	CLASS(CLASS_SET_PRIO) = SCHED("sched_pi_setprio", thread_slots,
		THREAD, S32(thread_slots, prio, "oldprio"), DETAIL(0, "newprio")),
	CLASS(CLASS_FORK) = SCHED("sched_process_fork", fork_slots,
		COMM(fork_slots, parent_comm, "parent_comm"), S32(fork_slots, parent_tid, "parent_tid"),
		S32(fork_slots, parent_pid, "parent_pid"), U32(fork_slots, parent_ns_inum, "parent_ns_inum"),
		COMM(fork_slots, child_comm, "child_comm"), S32(fork_slots, child_tid, "child_tid"),
		SLOT(fork_slots, vtids_length, .name = "_vtids_length", .size = 1),
		PIECE(fork_slots, vtids_size, .name = "vtids", .shape = SCHEMA_SEQUENCE, .size = 4, .is_signed = true),
		S32(fork_slots, child_pid, "child_pid"), U32(fork_slots, child_ns_inum, "child_ns_inum")),
	CLASS(CLASS_EXEC) = SCHED("sched_process_exec", exec_slots,
		STRING(exec_slots, filename_size, "filename"), S32(exec_slots, tid, "tid"),
		S32(exec_slots, old_tid, "old_tid")),
	CLASS(CLASS_EXIT) = SCHED("sched_process_exit", thread_slots, THREAD_AND_PRIO),
	CLASS(CLASS_FREE) = SCHED("sched_process_free", thread_slots, THREAD_AND_PRIO),

	CLASS(CLASS_IRQ_ENTRY) = IRQ("irq_handler_entry", "irq_handler_entry",
		S32(irq_slots, number, "irq"), STRING(irq_slots, name_size, "name")),
	CLASS(CLASS_IRQ_EXIT) = IRQ("irq_handler_exit", "irq_handler_exit",
		S32(irq_slots, number, "irq"), S32(irq_slots, result, "ret")),
	CLASS(CLASS_SOFTIRQ_ENTRY) = IRQ("irq_softirq_entry", "softirq_entry", U32(irq_slots, number, "vec")),
	CLASS(CLASS_SOFTIRQ_EXIT) = IRQ("irq_softirq_exit", "softirq_exit", U32(irq_slots, number, "vec")),
	CLASS(CLASS_SOFTIRQ_RAISE) = IRQ("irq_softirq_raise", "softirq_raise", U32(irq_slots, number, "vec")),

	CLASS(CLASS_PAGE_FAULT) = SOFTWARE("page_fault"),
	CLASS(CLASS_MINOR_FAULT) = SOFTWARE("minor_fault"),
	CLASS(CLASS_MAJOR_FAULT) = SOFTWARE("major_fault"),

	CLASS(CLASS_INTERRUPT_WAKING) = { .name = "sched_waking", .slots_size = sizeof(struct thread_slots),
		.fields = { WAKE_UP }, .model_uri = INTERRUPT_MODEL_URI },

	CLASS(CLASS_DUMP_START) = { .name = "lttng_statedump_start" },
	CLASS(CLASS_DUMP_THREAD) = DUMP("process_state", sizeof(struct dumped_thread),
		S32(dumped_thread, identity.tid, "tid"), S32(dumped_thread, identity.pid, "pid"),
		S32(dumped_thread, identity.ppid, "ppid"), COMM(dumped_thread, identity.name, "name"),
		S32(dumped_thread, is_kernel_thread, "type"), S32(dumped_thread, mode, "mode"),
		S32(dumped_thread, submode, "submode"), S32(dumped_thread, status, "status"),
		U32(dumped_thread, cpu, "cpu"), HEX(dumped_thread, file_table, "file_table_address")),
	CLASS(CLASS_DUMP_PID_NS) = DUMP("process_pid_ns", sizeof(struct dumped_thread),
		S32(dumped_thread, identity.tid, "tid"), S32(dumped_thread, identity.vtid, "vtid"),
		S32(dumped_thread, identity.vpid, "vpid"), S32(dumped_thread, identity.vppid, "vppid"),
		S32(dumped_thread, ns_level, "ns_level"), U32(dumped_thread, identity.pid_ns, "ns_inum")),
	CLASS(CLASS_DUMP_FILE) = DUMP("file_descriptor", sizeof(struct dumped_file),
		HEX(dumped_file, file_table, "file_table_address"), S32(dumped_file, number, "fd"),
		SLOT(dumped_file, flags, .name = "flags", .size = 4, .base = 8),
		SLOT(dumped_file, mode, .name = "fmode", .size = 4, .base = 16),
		STRING(dumped_file, name_size, "filename")),
	CLASS(CLASS_DUMP_DISK) = DUMP("block_device", sizeof(struct dumped_file),
		U32(dumped_file, number, "dev"), STRING(dumped_file, name_size, "diskname")),
	CLASS(CLASS_DUMP_END) = { .name = "lttng_statedump_end" },
};

static const struct builtin probe_hit = { .slots_size = sizeof(struct probe_slots), .fields = {
	HEX(probe_slots, ip, "ip"),
	SLOT(probe_slots, args, .name = "args", .shape = SCHEMA_ARRAY, .size = 8, .count = 6, .base = 16),
} };

static const struct builtin probe_return = { .slots_size = sizeof(struct probe_slots), .fields = {
	HEX(probe_slots, ip, "ip"), HEX(probe_slots, parent_ip, "parent_ip"), S64(probe_slots, result, "ret"),
} };
// clang-format on

static struct event_type type_of(struct arena *arena, const struct builtin *builtin,
				 const char *name)
{
	struct event_type_builder builder = event_type_begin(arena, name, FIELD_LIMIT);
	builder.type.slots_size = builtin->slots_size;
	builder.type.schema.model_uri = builtin->model_uri;
	for (size_t i = 0; i < FIELD_LIMIT && builtin->fields[i].field.name; i++)
		event_type_add(&builder, builtin->fields[i].field, builtin->fields[i].place);
	return builder.type;
}

struct builtin_origin builtin_origin(enum builtin_class class_id)
{
	return builtins[class_id - CLASS_SWITCH].origin;
}

struct event_type builtin_event_type(struct arena *arena, enum builtin_class class_id)
{
	const struct builtin *builtin = &builtins[class_id - CLASS_SWITCH];
	return type_of(arena, builtin, builtin->name);
}

struct event_type probe_event_type(struct arena *arena, const char *name, bool is_return)
{
	return type_of(arena, is_return ? &probe_return : &probe_hit, name);
}
