/*
 * The model's private state, and the functions that its files share.
 *
 * model_take() handles each event in three steps. It looks up the "binding" of the event's class,
 * which says once and for all where the known fields are and which handler to call (binding.c). It
 * finds the thread that made the event (threads/identity.c). Then it calls the handler, an on_*()
 * function, which reads the "current event" through the helpers here, changes the state, and emits
 * whatever has ended.
 */
#pragma once

#include "analysis/model/model.h"
#include "arch/byte_block.h"
#include "base/id_map.h"
#include "ctf/metadata/handle.h"
#include "trace/coverage.h"
#include "trace/instruments/definitions.h"

#include <string.h>

/** Every context and field that the model reads. binding.c has their names and types. */
enum field {
	CONTEXT_TID,
	CONTEXT_PID,
	CONTEXT_PPID,
	CONTEXT_VTID,
	CONTEXT_VPID,
	CONTEXT_VPPID,
	CONTEXT_PID_NS,
	ID_CONTEXT_COUNT,
	CONTEXT_PROCNAME = ID_CONTEXT_COUNT,
	CONTEXT_CPU,

	FIELD_RET,
	FIRST_PAYLOAD_FIELD = FIELD_RET,
	FIELD_FD,
	FIELD_OLD_FD,
	FIELD_LAST_FD,
	FIELD_FOLDER_FD,
	FIELD_FD_PAIR,
	FIELD_FILENAME,
	FIELD_FLAGS,
	FIELD_COMMAND,
	FIELD_ARGUMENT,
	FIELD_FILE_TABLE,
	FIELD_AWAITED,

	FIELD_TID,
	FIELD_PID,
	FIELD_PPID,
	FIELD_VTID,
	FIELD_VPID,
	FIELD_VPPID,
	FIELD_PID_NS,
	FIELD_NS_LEVEL,
	FIELD_OLD_TID,
	FIELD_NAME,
	FIELD_STATUS,
	FIELD_TYPE,
	FIELD_PARENT_TID,
	FIELD_PARENT_PID,
	FIELD_CHILD_TID,
	FIELD_CHILD_PID,
	FIELD_CHILD_VTIDS,
	FIELD_PREV_TID,
	FIELD_PREV_NAME,
	FIELD_PREV_STATE,
	FIELD_NEXT_TID,
	FIELD_NEXT_NAME,
	FIELD_VECTOR,

	FIELD_FUNCTION,
	FIELD_BASE_ADDRESS,
	FIELD_MEMORY_SIZE,
	FIELD_HAS_BUILD_ID,
	FIELD_BUILD_ID,
	FIELD_OFFSET,
	FIELD_IS_RETURN_ADDRESS,
	FIELD_FUNCTION_OFFSET,
	FIELD_SOURCE_FILE,
	FIELD_LINE,
	FIELD_STACK_ID,
	FIELD_PERIOD,

	FIELD_POINTER,
	FIELD_OLD_POINTER,
	FIELD_SIZE,
	FIELD_OLD_SIZE,
	FIELD_ELEMENTS,
	FIELD_RESULT,
	FIELD_LOCK,
	FIELD_KIND,
	FIELD_NAME_ID,
	FIELD_HOLDER,
	FIELD_DURATION,
	FIELD_OPERATION,
	FIELD_EXPECTED_VALUE,
	FIELD_SINCE,
	FIELD_PERCENTAGES, /* one for each microstate */
	FIELD_COUNT = FIELD_PERCENTAGES + MICROSTATE_COUNT,
};

enum domain_index {
	IN_USER_SPACE,
	IN_KERNEL,
	DOMAIN_COUNT,
};

struct interrupt {
	enum thread_mode mode;
	int64_t vector;
	char name[THREAD_NAME_BYTES];
};

/** The last event with thread ids: see thread_of_event(). */
struct latest_thread {
	struct thread *thread;
	uint32_t contexts;
	uint64_t ids[ID_CONTEXT_COUNT];
};

struct cpu {
	struct host *host;
	uint16_t number;
	uint32_t serial;	/* from 1, across all hosts */
	struct thread *current; /* by the last context switch; NULL if unknown */
	/* The placeholder gets the CPU's events until a context switch says which thread runs. */
	struct thread *idle, *placeholder;

	/* The two domains take turns, and have different contexts. */
	struct latest_thread latest[DOMAIN_COUNT];

	int64_t switched_ns;
	struct interrupt interrupts[2]; /* at most an IRQ inside a softirq */
	unsigned interrupt_depth;
};

/** One boot of one machine: the space in which ids mean something. */
struct host {
	const char *name; /* NULL if unknown */
	uint32_t number;
	const struct ctf_trace *first_trace;
	struct id_map cpus;
	struct id_map by_kernel_id;
	struct id_map by_own_id;   /* the first of a list: each container has a thread 1 */
	struct id_map file_tables; /* from a state dump's file table to a thread using it */
	/* Threads in fork or exec, which return in another thread. */
	VECTOR(struct thread *) spawning;
	/*
	 * The end of the latest loss. The reader reports a loss at its start, so whatever began at
	 * or before this time, and ends now, overlaps a loss.
	 */
	int64_t lost_until_ns[DOMAIN_COUNT];
	int64_t files_stale_before_ns; /* when descriptors last ceased to be followed */
	bool has_switches, has_calls, has_io_instrument;
	bool has_nested_ids; /* some thread's own id is not the kernel's */
	bool has_missing_switch, has_dump, has_dumped_kernel_thread;
};

/** A moment at which something was switched off. */
struct pause {
	int64_t time_ns;
	const struct ctf_trace *trace;
};

/** How well a recording's system calls tell what each descriptor refers to. */
enum file_naming {
	NAMING_SURE,
	NAMING_GUESSED, /* some calls that close or replace a descriptor are left out */
	NAMING_OFF,
};

struct naming_change {
	int64_t time_ns;
	enum file_naming naming;
};

/** What the model keeps for each of its inputs, which are CTF traces. */
struct model_input {
	const struct ctf_trace *trace;
	struct host *host;
	enum domain_index domain;
	int32_t pid;		    /* if the trace is of one process, its own id; else NO_ID */
	struct map classes_by_name; /* all that are declared */
	size_t indexed_classes;
	span_rule_vector rules; /* the user's, then those stored with it */
	struct thread *placeholder;
	enum file_naming naming;
	VECTOR(struct naming_change) naming_changes; /* still to come, the next one last */
};

/** A class such as X_begin, whose partner is not declared so far. */
struct lone_edge {
	const struct ctf_event_class *class;
	const char *const *suffixes;
	bool is_end;
};

/** An edge says that a class's events begin, end or mention one kind of span. */
struct span_edge {
	struct paired_kind *kind;    /* NULL if the event only mentions the key */
	const struct ctf_field *key; /* NULL if they nest by thread */
	bool is_end;
	bool is_local; /* its key means something only in its own process, as a descriptor does */
};

#define NO_SLOT UINT32_MAX

typedef void event_handler(struct model *model);

/** What an event class means to the model, worked out once when the class is first met. */
struct binding {
	event_handler *handle; /* may be NULL */
	struct model_input *input;
	bool has_thread_ids;
	bool is_trap, is_dump;
	bool defines_stacks;
	bool is_own_code; /* a tracepoint or a system call, which only a live thread makes */
	const struct call_kind *call;
	const struct record_binding *record; /* set if its events have durations of their own */
	VECTOR(struct span_edge) edges;	     /* ends first */
	enum domain_index domain;
	uint32_t id_contexts; /* a bit for each id context that it has */
	/* Where it lacks one, another stands in, so that all can be compared with no branch. */
	uint32_t id_slots[ID_CONTEXT_COUNT];
	uint32_t slots[FIELD_COUNT]; /* NO_SLOT for a field that it lacks */
	const struct ctf_field *fields[FIELD_COUNT];
};

struct model {
	/* The current event. */
	const struct ctf_event *event;
	const struct ctf_value *values;
	const struct binding *binding;
	struct host *host;
	struct cpu *cpu;
	struct thread *thread;
	int64_t now_ns;
	uint32_t ties;

	/* The greatest time so far, and the ties of the last event that had it. */
	int64_t latest_ns;
	uint32_t latest_ties;
	int64_t first_ns; /* of the first event */

	struct model_options options;
	struct model_totals totals;
	fact_set kinds; /* that are observed */
	bool pairs_spans, has_ended_all;
	observer_vector observers[FACT_KIND_COUNT];
	struct arena *arena;
	VECTOR(struct binding *) bindings; /* by class index */
	VECTOR(struct cpu *) cpus_by_stream;
	struct map hosts, warnings;
	struct id_map inputs;
	VECTOR(const struct ctf_stream *) broken_streams; /* damaged, and silent since */
	VECTOR(struct lone_edge) lone_edges;
	VECTOR(struct pause) pauses; /* those still to come, the next one last */

	VECTOR(struct thread *) threads;
	uint64_t thread_serial, file_serial;
	uint32_t cpu_serial;
	uint64_t sweep_at_serial;
	int64_t swept_ns;

	struct map call_kinds, paired_kinds;
	VECTOR(struct paired_kind *) used_kinds;
	uint32_t kind_count;
	struct open_span *oldest_span, *newest_span;
	struct open_span *spare_spans;
	size_t open_span_bytes, spare_span_count;
	bool has_dropped_spans, has_warned_of_no_threads;

	struct definitions definitions;
	struct map image_files;
	struct stack_table *stacks;
	size_t emitted_stacks; /* a position in the table */
	struct heaps *heaps;   /* NULL unless heap blocks are observed */
	struct id_map lock_names;
	struct id_map lock_waits; /* by address, the first of a list of open ones */
};

static inline bool has_field(const struct binding *binding, enum field field)
{
	return binding->slots[field] != NO_SLOT;
}

static inline int64_t number_in(const struct binding *binding, const struct ctf_value *values,
				enum field field, int64_t otherwise)
{
	return has_field(binding, field) ? values[binding->slots[field]].i : otherwise;
}

/** Returns an empty text if there is no such field. */
static inline struct ctf_value text_in(const struct binding *binding,
				       const struct ctf_value *values, enum field field)
{
	return has_field(binding, field) ? values[binding->slots[field]]
					 : (struct ctf_value){ .text = "" };
}

/* These read a field of the current event. */
static inline int64_t number_of(const struct model *model, enum field field, int64_t otherwise)
{
	return number_in(model->binding, model->values, field, otherwise);
}

static inline double real_of(const struct model *model, enum field field)
{
	return has_field(model->binding, field) ? model->values[model->binding->slots[field]].f : 0;
}

static inline int64_t model_time_before(const struct model *model, uint64_t duration_ns)
{
	int64_t time_ns;
	return __builtin_sub_overflow(model->now_ns, duration_ns, &time_ns) ? INT64_MIN : time_ns;
}

static inline struct ctf_value text_of(const struct model *model, enum field field)
{
	return text_in(model->binding, model->values, field);
}

/** Returns NO_ID for 0 too, which is what an exiting task or one outside the namespace has. */
static inline int32_t id_of(const struct model *model, enum field field)
{
	int64_t number = number_of(model, field, 0);
	return number > 0 && number <= INT32_MAX ? (int32_t)number : NO_ID;
}

/** The length of an array of integers, or 0 if there is no such field. */
static inline uint64_t count_of(const struct model *model, enum field field)
{
	return text_of(model, field).length;
}

static inline int64_t element_of(const struct model *model, enum field field, uint64_t index)
{
	const struct ctf_field *array = model->binding->fields[field];
	return ctf_element(array, ctf_event_value(model->event, array), index)[array->members->slot]
		.i;
}

static inline bool is_lost_since(const struct host *host, enum domain_index domain,
				 int64_t since_ns)
{
	return since_ns <= host->lost_until_ns[domain];
}

static inline bool model_emits(const struct model *model, enum fact_kind kind)
{
	return model->kinds & FACT_BIT(kind);
}

static ALWAYS_INLINE void model_emit(struct model *model, enum fact_kind kind, const void *fact)
{
	vector_foreach(observer, &model->observers[kind]) {
		model->totals.kinds |= FACT_BIT(kind);
		observer_take(observer, kind, fact);
	}
}

#define EMIT(model, KIND, fact) model_emit(model, FACT_##KIND, fact)

/* model.c */
event_handler on_sample, on_java_sample;
void model_warn(struct model *model, fact_set kinds, const char *format, ...) PRINTF_LIKE(3, 4);

/* binding.c */
struct model_input *input_of(struct model *model, const struct ctf_trace *trace);
const struct ctf_event_class *input_find_class(struct model_input *input, const char *name);
/** Learn from its classes whether its host has context switches, and the read-write instrument. */
void input_look_for_sources(struct model_input *input);
void bindings_fini(struct model *model);

/* identity.c: which thread an id or an event means. Threads are freed only between events. */
struct thread *thread_find(struct model *model, struct task_id id, uint64_t pid_ns);
/** NULL if there is none. */
struct thread *thread_with_own_id(const struct host *host, int32_t id, uint64_t pid_ns);
struct thread *thread_identify(struct model *model);
/** The thread that a field of the event names by the kernel's id; NULL if it has no such field. */
struct thread *thread_in_field(struct model *model, enum field field);
void thread_set_own_id(struct model *model, struct thread *thread, int32_t id, uint64_t pid_ns);
void thread_set_process(struct model *model, struct thread *thread, struct task_id id);

/**
 * This runs for every event, so it copies whole blocks, and masks off what follows the name. The
 * reader leaves readable bytes after any text.
 */
static ALWAYS_INLINE void thread_set_name(struct thread *thread, struct ctf_value name)
{
	_Static_assert(sizeof(thread->name) == 2 * sizeof(byte_block), "the margin after a text");
	static const uint8_t masks[2 * THREAD_NAME_BYTES] = { [0 ... THREAD_NAME_BYTES - 1] =
								      0xff };
	if (!name.length)
		return;
	const uint8_t *mask = masks + THREAD_NAME_BYTES - MIN(name.length, THREAD_NAME_BYTES - 1);
	for (size_t at = 0; at < THREAD_NAME_BYTES; at += sizeof(byte_block)) {
		byte_block part = byte_block_load(name.bytes + at) & byte_block_load(mask + at);
		memcpy(thread->name + at, &part, sizeof(part));
	}
}

/** Find the current event's thread. It is usually that of the last like event on the same CPU. */
static ALWAYS_INLINE struct thread *thread_of_event(struct model *model)
{
	const struct binding *binding = model->binding;
	const struct latest_thread *latest = &model->cpu->latest[binding->domain];
	struct thread *thread = latest->thread;
	uint64_t differences = 1;
	if (likely(thread && latest->contexts == binding->id_contexts)) {
		differences = thread->is_retired | thread->has_called_exit;
#pragma GCC unroll 8
		for (size_t i = 0; i < ID_CONTEXT_COUNT; i++)
			differences |= model->values[binding->id_slots[i]].u ^ latest->ids[i];
	}
	thread = likely(!differences) ? thread : thread_identify(model);
	// A sample from /proc can come after the exit, with a name from before an exec.
	if (likely(!thread->is_exiting || !thread->name[0]))
		thread_set_name(thread, text_of(model, CONTEXT_PROCNAME));
	return thread;
}

/* threads.c: the lifetime of threads */
struct thread *thread_new(struct model *model);
/** Point *holder at a thread, or at NULL. A retired thread is not freed while any points to it. */
static inline void thread_set_ref(struct thread **holder, struct thread *thread)
{
	if (*holder)
		(*holder)->refs--;
	if (thread)
		thread->refs++;
	*holder = thread;
}

void thread_join(struct thread *thread, struct process *process);
/** Mark a thread as gone, or as back. When its last thread is gone, a process ends. */
void thread_set_gone(struct model *model, struct thread *thread, bool is_gone);
/** End its call, its functions and the spans that nest in it, as unfinished. */
void thread_abandon_work(struct model *model, struct thread *thread);
/** End all that a thread has open, and free its ids for other threads. A sweep frees it later. */
void thread_retire(struct model *model, struct thread *thread);
void thread_emit_end(struct model *model, const struct thread *thread);
void threads_sweep(struct model *model);
void threads_fini(struct model *model);

/* lifecycle.c */
event_handler on_fork, on_exec, on_exit_begun, on_freed, on_brand, on_thread_dump,
	on_namespace_dump;
void thread_inherit(struct model *model, struct thread *child, struct thread *parent,
		    bool is_process);
void thread_exec(struct model *model, struct thread *thread, struct ctf_value filename);

/* scheduling.c */
/** The current event's thread was not thought to be running, and the event may show that it is. */
void thread_seen_off_cpu(struct model *model, struct thread *thread);
event_handler on_switch, on_waking, on_wakeup, on_sleep, on_irq, on_softirq, on_interrupt_end;
void thread_set_state(struct model *model, struct thread *thread, enum thread_state state);
/** Emit its present interval and microstate, up to now. */
void thread_emit_state(struct model *model, const struct thread *thread, bool is_cut);

/* calls.c */
struct call_kind {
	struct span_kind public;
	const struct file_effect *effect; /* NULL if it leaves descriptors alone */
	const struct io_call *io;	  /* NULL if it is no read, write or sync */
	bool forks, execs, exits, polls, is_unnamed;
};

event_handler on_call_file_dump;
/** False if the class is no system call's. */
bool calls_bind(struct model *model, struct binding *binding, const char *name);
/** Emit the call that a thread is in, as ending now. */
void call_emit(struct model *model, const struct thread *thread, enum span_outcome outcome);
void call_abandon(struct model *model, struct thread *thread);
void call_move(struct model *model, struct thread *from, struct thread *to);

/* files.c */
struct open_file {
	int64_t since_ns; /* when it was opened or dumped */
	uint64_t serial;
	uint32_t refs;
	char name[];
};

event_handler on_descriptor_dump;
const struct file_effect *file_effect_of(const char *call);
void files_apply_call(struct model *model, const struct open_call *call, int64_t result);
/** Learn from the coverage when the input's descriptors were followed. */
void files_read_coverage(struct model_input *input, const struct coverage *coverage);
/** Bring the input's `naming` up to date, before a system call or a dump uses descriptors. */
void files_follow_coverage(struct model *model);
/** `folder` may be NULL. Gives NULL for an empty name. */
struct open_file *file_new(struct model *model, const char *folder, struct ctf_value name,
			   int64_t since_ns);

/* descriptors.c */
/** NULL if the descriptor is closed or unknown. */
struct open_file *file_ref(const struct process *process, int64_t fd);
void file_unref(struct open_file *file);
/** Takes over the reference to `file`, which may be NULL. */
void descriptor_set(struct process *process, int64_t fd, struct open_file *file,
		    bool closes_on_exec);
void descriptors_inherit(struct process *child, const struct process *parent);
void descriptors_close_on_exec(struct process *process);
void descriptors_clear(struct process *process);

/* io.c */
#define IO_EVENT "read_write:io"
event_handler on_io;
const struct io_call *io_call_of(const char *name);
void io_take_call(struct model *model, const struct io_call *kind, const struct span *call);

/* span_total.c */
struct span_tally {
	struct distribution durations;
	VECTOR(struct id_range) id_ranges;
	uint64_t room; /* for more spans in the last range */
	unsigned doublings;
};

void span_tally_add(struct span_tally *tally, const struct span *span);
void span_tally_fini(struct span_tally *tally);
void span_totals_emit(struct model *model);

/* spans.c */
struct paired_kind {
	struct span_kind public;
	struct id_map open_by_key; /* the newest of a list, since processes can share an id */
	uint64_t ended;		   /* how many have, of those with a beginning */
	const char *id_field;
	bool is_used, has_begun, has_text_ids;
	struct span_tally tally; /* only if totals are observed */
};

event_handler on_function_entry, on_function_exit, on_exact_function_exit;
struct paired_kind *paired_kind_named(struct model *model, const char *name);
/** Number and emit a span that was never open. */
void span_emit_whole(struct model *model, struct paired_kind *kind, struct span *span);
void spans_take_edges(struct model *model);
void spans_abandon_nested(struct model *model, struct thread *thread);
void spans_abandon_at_exec(struct model *model, struct thread *thread);
void spans_emit_open(struct model *model);
void spans_abandon_all(struct model *model);
void functions_inherit(struct model *model, struct thread *child, const struct thread *parent);

/* records.c */
event_handler on_record;
void records_bind(struct model *model, struct binding *binding,
		  const struct ctf_event_class *class);
bool records_are_spans(const struct binding *binding);

/* span_binding.c */
void span_rules_load(struct model *model, struct model_input *input);
void spans_bind(struct model *model, struct binding *binding, const struct ctf_event_class *class);

/* instrument_events.c */
event_handler on_unobserved;
void instrument_events_bind(struct model *model, struct binding *binding, const char *name);

/* allocations.c */
event_handler on_malloc, on_realloc, on_free, on_mmap, on_mremap, on_munmap, on_heap_edge,
	on_child_killed;
/** Emit the abrupt end of the heap of a thread's process. */
void heap_end_with(struct model *model, const struct thread *thread);

/* heap_blocks.c */
void heap_blocks_begin(struct model *model);
/** After the last event: emit one of the blocks that are left. False if there is none. */
bool heap_blocks_emit_last(struct heaps *heaps);

/* lock_waits.c */
event_handler on_lock_block, on_lock_wait, on_lock_idle, on_lock_hold, on_lock_name, on_locks_edge;
void lock_waits_emit_open(struct model *model);
void lock_wait_abandon(struct model *model, struct thread *thread);
/** End the open waits of a process as unfinished; or all of them, if `process` is NULL. */
void lock_waits_abandon(struct model *model, const struct process *process);

/* microstates.c: call the first two before the change, and only if they are observed */
void thread_emit_microstate(struct model *model, const struct thread *thread);
void thread_change_mode(struct model *model, struct thread *thread);
event_handler on_page_fault, on_page_fault_end, on_microstate_sample;

/* images.c */
event_handler on_images_reset, on_image_load, on_image_build_id, on_image_unload, on_symbol;
void images_fini(struct model *model);

/* pauses.c */
static inline bool pause_is_due(const struct model *model)
{
	return model->pauses.count &&
	       model->pauses.items[model->pauses.count - 1].time_ns < model->now_ns;
}

void pauses_apply_due(struct model *model);
