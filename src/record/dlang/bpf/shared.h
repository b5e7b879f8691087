/*
 * The structures that the compiler, the BPF runtime and the reader of its records share. The
 * "runtime" is the C code in this folder, which generated code calls. ../script.h defines the other
 * terms.
 */
#pragma once

#include "arch/instruction.h"
#include "arch/registers.h"
#include "record/kernel/shared.h"

#define CLAUSE_LIMIT 512
#define ARGUMENT_LIMIT 12
#define BUFSIZE_LIMIT (1UL << 30)
#define STRSIZE_LIMIT (16 << 10)
#define SCRATCH_SIZE (16 << 10)
#define RECORD_LIMIT (48 << 10)
#define STACK_COPY_LIMIT (32 << 10)
#define KERNEL_FRAME_LIMIT 127
#define PSARGS_SIZE 80
#define PATH_LIMIT 4096
#define NAME_LIMIT 256
#define STRSIZE_LEAST 64
#define HASH_ENTRY_OVERHEAD 64

/* A place where the kernel runs us. Each is a program of hooks.h, with the clauses linked in. */
enum hook {
	HOOK_BEGIN,
	HOOK_END,
	HOOK_ERROR, /* no program: the others call it */
	HOOK_TICK,
	HOOK_PROFILE,
	HOOK_SYSCALL_ENTRY,
	HOOK_SYSCALL_RETURN,
	HOOK_TRACEPOINT,
	HOOK_USER,
	HOOK_CREATE,
	HOOK_LWP_CREATE,
	HOOK_START,
	HOOK_LWP_START,
	HOOK_EXEC,
	HOOK_EXEC_SUCCESS,
	HOOK_EXEC_FAILURE,
	HOOK_LWP_EXIT,
	HOOK_EXIT,
	HOOK_SIGNAL_SEND,
	HOOK_SIGNAL_DISCARD,
	HOOK_SIGNAL_HANDLE,
	/* Programs on one tracepoint run in this order. */
	HOOK_SLEEP,
	HOOK_PREEMPT,
	HOOK_OFF_CPU,
	HOOK_THREAD_CLOCK, /* no probe: keeps vtimestamp */
	HOOK_ON_CPU,
	HOOK_WAKEUP,
	HOOK_WAKEUP_AUDIT, /* no probe: counts the wake-ups that the kernel leaves out */
	/* These have no probes. They report newly mapped code, which may need some. */
	HOOK_NEW_PROGRAM,
	HOOK_NEW_LIBRARY,
	HOOK_COUNT,
};

enum argument_kind {
	ARGUMENT_CONSTANT,
	ARGUMENT_UNKNOWN,
	ARGUMENT_IN_CONTEXT,	 /* a register, or a tracepoint's field, at `base` */
	ARGUMENT_IN_MEMORY,	 /* of the process, at base + index * scale + number */
	ARGUMENT_ARRAY,		 /* the address of a tracepoint's field */
	ARGUMENT_PIECE,		 /* the address that a __data_loc field gives */
	ARGUMENT_RELATIVE_PIECE, /* the same for __rel_loc */
};

struct argument_place {
	uint8_t kind, size, is_signed, scale;
	uint16_t base, index; /* offsets in the context */
	int64_t number;
};

struct probe_names {
	char provider[64], module[64], function[128], name[64];
};

/* In the map `probes`, whose first entry is unused. */
struct probe_entry {
	uint32_t index, id;
	uint64_t unseen_returns; /* of calls that ended in a tail call */
	uint64_t clauses[CLAUSE_LIMIT / 64];
	struct probe_names names;
	struct argument_place arguments[ARGUMENT_LIMIT];
};

enum site_exit {
	EXIT_NONE,
	EXIT_RETURN,
	EXIT_JUMP,
};

#define FUNCTION_PARTS 2

struct site_part {
	int32_t start; /* from the site */
	uint32_t size;
};

/* In the map `sites`: an instruction of a process that has our breakpoint. */
struct site_entry {
	uint32_t probe;	       /* an entry or a static probe, or 0 */
	uint32_t return_probe; /* of the function that this is an exit of, or 0 */
	uint8_t begins_call;   /* one that ustackdepth counts */
	uint8_t exit;
	struct site_part parts[FUNCTION_PARTS]; /* of that function */

	/* Of a jump. */
	uint8_t condition;	/* as its opcode numbers them */
	uint8_t is_followed;	/* all the exits of its target have sites */
	uint8_t is_target_slot; /* the target is a word that the dynamic loader may yet fill in */
	struct jump_target target;
};

/*
 * The map `open_calls` holds stacks. Entry 0 of each is its head, and its items are numbered from
 * 1. A process has a stack for the tail calls at each stack pointer. For ustackdepth, a thread has
 * one whose `sp` is 0.
 */
struct call_key {
	uint64_t owner, sp, number;
};

struct open_call {
	uint64_t return_address;
	union {
		uint64_t target; /* in the head of tail calls: where the last one went */
		uint64_t sp;	 /* in a thread's item */
	};
	uint32_t count; /* in a head */
	uint32_t probe; /* in an item */
	uint32_t is_followed, is_target_slot;
};

/* In the map `new_targets`: where a tail call went that may not have been followed. */
struct seen_target {
	uint64_t probe, address;
};

/* DTrace's numbers, which ERROR gives as arg4. */
enum fault {
	FAULT_NONE,
	FAULT_BAD_ADDRESS = 1,
	FAULT_ILLEGAL_OPERATION = 3,
	FAULT_DIVIDE_BY_ZERO = 4,
	FAULT_NO_SCRATCH = 5,
};

/*
 * The start of a clause's record. After it come a byte for each action, which is set if the action
 * was taken; then the actions' slots; then the slots' pieces.
 */
struct firing_header {
	uint64_t time_ns;
	uint32_t probe;
	uint16_t clause;
	uint16_t fault; /* if set, a struct fault_site follows instead */
	int32_t pid, tid;
	char name[16];
	struct own_ids other_thread; /* if the firing is not that of the record's writer */
};

struct fault_site {
	uint64_t value;
	uint32_t statement; /* from 1; 0 is the predicate */
	uint32_t line;
};

/* The slot of a string or a stack, which says where in the record its bytes are. */
struct piece {
	uint32_t offset, size;
};

#define STACK_CHUNK 256
#define KEPT_CHUNKS 1024

/*
 * The piece of a user stack. Whole copies would fill a ring in milliseconds, though each is much
 * like the last. So the memory is cut into aligned chunks, from the one that `sp` is in, and both
 * the kernel and the reader keep the last KEPT_CHUNKS that each CPU has sent. Only the chunks that
 * differ from those follow this header.
 */
struct user_stack {
	struct registers registers;
	uint32_t size;	  /* from `sp` upwards */
	uint32_t is_kept; /* if not, every chunk follows, and neither side keeps any */
	uint64_t is_sent[STACK_COPY_LIMIT / STACK_CHUNK / 64]; /* a bit for each chunk */
};

/* Threads' stacks lie at multiples of a large size, so the higher bits must count too. */
static inline uint64_t kept_chunk_index(uint64_t address)
{
	uint64_t number = address / STACK_CHUNK;
	return (number + (number / KEPT_CHUNKS * 0x9e3779b97f4a7c15 >> 32)) % KEPT_CHUNKS;
}

/*
 * A workspace is the memory of one firing. Clause-local variables and temporaries follow it. Then
 * come STRSIZE_LIMIT spare bytes, so that the verifier accepts any of them as a struct string.
 */
struct workspace {
	uint64_t sequence; /* odd while in use */
	uint64_t scratch_address;
	uint64_t context, task;
	uint64_t thread;  /* never that of an earlier thread */
	uint64_t time_ns; /* 0 until it is asked for */
	uint64_t arguments[ARGUMENT_LIMIT], error_arguments[ARGUMENT_LIMIT];
	char name[16];
	int32_t pid, tid;
	uint32_t cpu;
	int32_t error_number;
	uint32_t is_other_thread; /* `task` is not the one whose memory is mapped */
	struct own_ids other_thread;
	uint32_t has_exited;
	uint32_t is_preempted;
	uint32_t call_depth;
	uint32_t has_ended_epoch, ended_epoch; /* and has updated no aggregation since */
	uint32_t next_token;		       /* where strtok() goes on */
	uint32_t scratch_used, record_size;
	uint32_t fault, cursor;
	struct fault_site site;
	uint64_t keeps_chunks; /* it is its CPU's first, which alone uses that CPU's kept chunks */
	uint64_t lost_records; /* that the reader never saw, nor so the chunks in them */
	char path[PATH_LIMIT + NAME_LIMIT]; /* filled backwards from PATH_LIMIT */
	uint8_t scratch[SCRATCH_SIZE];
	uint8_t record[RECORD_LIMIT];
};

/*
 * Interrupts and preemption make firings overlap, so each looks for a free workspace, starting at
 * those of its CPU.
 */
#define WORKSPACES_PER_CPU 2
#define WORKSPACE_TRIES 32

struct string {
	char bytes[STRSIZE_LIMIT];
};

enum drop_kind {
	DROP_RECORD,
	DROP_AGGREGATION,
	DROP_VARIABLE,
	DROP_KIND_COUNT,
};

struct drop_counts {
	uint64_t of[DROP_KIND_COUNT];
};

/* The script's own keys follow. An update goes to the entry for its CPU and the present epoch. */
struct aggregation_key {
	uint32_t epoch, cpu;
	uint32_t aggregation, bucket;
};

struct aggregation_value {
	uint64_t count;
	uint64_t total; /* for min and max, ranked so that the greatest wins and 0 never does */
};

#define RANK_OF_MAX(value) ((uint64_t)(value) ^ 1ULL << 63)
#define RANK_OF_MIN(value) ((uint64_t)(value) ^ ~(1ULL << 63))

/* Fixed when the programs are loaded. */
struct script_constants {
	uint32_t strsize, counts_call_depth, probes_io;
	uint32_t home_count; /* of the CPUs that have workspaces of their own */
	uint64_t wall_clock_offset_ns;
};

/* What the loader and the programs tell each other. */
struct script_state {
	uint32_t epoch; /* moved on by printa() and the like, which see only earlier updates */
	uint32_t has_exited;
	int32_t exit_status;
	uint32_t awaits_exec, watches_code;
	int32_t watched_pid;	  /* whose new code is of interest: one process, or 0 for all */
	uint32_t holds_processes; /* stop them until their new code has its probes */
	uint32_t new_code_count, new_target_count;
	uint32_t missed_wakeups;
	uint64_t aggregated_bytes; /* of aggsize that new entries have taken, since the start */
	uint32_t hook_probes[HOOK_COUNT];
	uint32_t syscall_probes[2][SYSCALL_SLOTS];
};

/* What detail_of() can read of a thread or a file, for the members of psinfo_t and its kin. */
enum detail {
	DETAIL_PID,
	DETAIL_TID,
	DETAIL_PPID,
	DETAIL_PGID,
	DETAIL_SID,
	DETAIL_UID,
	DETAIL_EUID,
	DETAIL_GID,
	DETAIL_EGID,
	DETAIL_THREAD_COUNT,
	DETAIL_ARGC,
	DETAIL_ARGV,
	DETAIL_ENVP,
	DETAIL_PRIORITY,
	DETAIL_NICE,
	DETAIL_STATE,
	DETAIL_STATE_LETTER,
	DETAIL_CPU,
	DETAIL_OFFSET,
	DETAIL_OPEN_FLAGS,
};

/* Solaris's numbers. */
enum lwp_state {
	LWP_SLEEP = 1,
	LWP_RUN,
	LWP_ZOMBIE,
	LWP_STOP,
	LWP_ONPROC = 6
};
