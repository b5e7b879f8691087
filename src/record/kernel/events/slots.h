/*
 * The layouts of the records that BPF writes. A record's "slots" are its fields of fixed size.
 * Those of system calls are in kernel/shared.h.
 */
#pragma once

#include "record/kernel/shared.h"

/* Each has a program of its own, on a raw tracepoint, or comes from the state dump. */
enum builtin_class {
	CLASS_SWITCH = SYSCALL_CLASS_LIMIT,
	CLASS_WAKING,
	CLASS_WAKEUP,
	CLASS_WAKEUP_NEW,
	CLASS_MIGRATE,
	CLASS_SET_PRIO,
	CLASS_FORK,
	CLASS_EXEC,
	CLASS_EXIT,
	CLASS_FREE,
	CLASS_IRQ_ENTRY,
	CLASS_IRQ_EXIT,
	CLASS_SOFTIRQ_ENTRY,
	CLASS_SOFTIRQ_EXIT,
	CLASS_SOFTIRQ_RAISE,
	CLASS_PAGE_FAULT, /* these three share a program, on perf's software events */
	CLASS_MINOR_FAULT,
	CLASS_MAJOR_FAULT,

	CLASS_INTERRUPT_WAKING, /* no rule names it: it comes with CLASS_WAKING */

	CLASS_DUMP_START,
	CLASS_DUMP_THREAD,
	CLASS_DUMP_PID_NS,
	CLASS_DUMP_FILE,
	CLASS_DUMP_DISK,
	CLASS_DUMP_END,

	CLASS_FIRST_DYNAMIC, /* other tracepoints and probes, numbered as they are enabled */
};

#define DYNAMIC_CLASS_LIMIT 8192
#define KERNEL_CLASS_LIMIT (CLASS_FIRST_DYNAMIC + DYNAMIC_CLASS_LIMIT)

struct switch_slots {
	char prev_comm[16];
	int32_t prev_tid, prev_prio;
	int64_t prev_state;
	char next_comm[16];
	int32_t next_tid, next_prio;
};

/* Of an event about one thread. */
struct thread_slots {
	char comm[16];
	int32_t tid, prio;
	int32_t details[2];
};

#define PID_LEVEL_LIMIT 33

struct fork_slots {
	char parent_comm[16];
	int32_t parent_tid, parent_pid;
	uint32_t parent_ns_inum;
	uint32_t vtids_length;
	char child_comm[16];
	int32_t child_tid, child_pid;
	uint32_t child_ns_inum;
	uint32_t vtids_size;
};

struct exec_slots {
	uint32_t filename_size;
	int32_t tid, old_tid;
};

#define IRQ_NAME_LIMIT 64

struct irq_slots {
	int32_t number;
	union {
		int32_t result;
		uint32_t name_size;
	};
};

/* Of a kprobe, uprobe or static probe. */
struct probe_slots {
	uint64_t ip;
	union {
		uint64_t args[6];
		struct {
			uint64_t parent_ip;
			int64_t result;
		};
	};
};

/* The `status` of lttng_statedump_process_state. */
enum dumped_status {
	DUMPED_NEW = 1,
	DUMPED_RUNNABLE = 2,
	DUMPED_ZOMBIE = 4,
	DUMPED_ASLEEP = 5,
};

#define DUMPED_MODE_UNKNOWN 5

struct dumped_thread {
	struct kernel_identity identity; /* up to IDENTITY_USUAL */
	int32_t is_kernel_thread, mode, submode, status;
	uint32_t cpu;
	int32_t ns_level;
	uint64_t file_table;
	int32_t local_tid;    /* as the recorder names it */
	uint32_t awaits_exec; /* it is the recorder's child, about to become the command */
};

/* Of an open file or a disk. The name follows. */
struct dumped_file {
	uint64_t file_table;
	int32_t number;
	uint32_t flags, mode;
	uint32_t name_size;
};

/*
 * Any other tracepoint is copied as the kernel formats it, less the fields common to all. A recipe
 * says how much to copy, and what to make of the fields that are not plain values.
 */
#define COMMON_FIELDS_SIZE 8
#define RECIPE_SLOTS_LIMIT 2048
#define RECIPE_STEP_LIMIT 16

enum recipe_action {
	TAKE_PIECE,	     /* `from` locates data; put its size there, and its length in `to` */
	TAKE_RELATIVE_PIECE, /* the same, counting from the end of the field */
	PUT_TID,
	PUT_PAGE, /* of the frame number in `from` */
	PUT_RWBS, /* LTTng's bits for the letters in `from` */
	PUT_PRIO, /* LTTng's, for the kernel's in `from` */
};

struct recipe_step {
	uint8_t action;
	uint8_t element_size;
	uint16_t from, to; /* among the slots; `to` has 8 bytes */
};

struct recipe {
	uint16_t copied_size, slots_size;
	uint16_t step_count;
	uint16_t is_enabled;
	struct recipe_step steps[RECIPE_STEP_LIMIT];
};
